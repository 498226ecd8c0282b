"""Correlations among columns, and screening by the variance inflation factor (VIF)."""

import numpy as np
import pandas as pd

from covidst_dist.analysis.candidates import standardised
from covidst_dist.core.arrays import Array

HIGHEST_VIF = 5.0


def correlations(columns: pd.DataFrame) -> pd.DataFrame:
    """Every pair, over the rows in which both are known."""
    first, second = np.triu_indices(columns.shape[1], 1)
    known = columns.notna().to_numpy(float)
    pairs = {"first": columns.columns[first], "second": columns.columns[second]}
    for method in ("pearson", "spearman"):
        pairs[method] = columns.corr(method, min_periods=3).to_numpy()[first, second]
    return pd.DataFrame(pairs | {"rows": (known.T @ known).astype(int)[first, second]})


def vif_screening(columns: pd.DataFrame, highest: float = HIGHEST_VIF) -> pd.DataFrame:
    """Drops the most inflated column, the later of equals, until none is above `highest`."""
    rows = columns.dropna()
    rows = rows.loc[:, rows.nunique() > 1]
    table = pd.DataFrame({"column": rows.columns, "rows": len(rows)})
    kept = list(range(rows.shape[1]))
    if not kept:
        return table.assign(vif=np.nan, kept=False, vif_after=np.nan)
    unit = standardised(rows.to_numpy())
    correlation = unit.T @ unit
    table["vif"] = after = _factors(correlation)
    while after.max() > highest:
        kept.pop(np.flatnonzero(after >= after.max() * (1 - 1e-9))[-1])
        after = _factors(correlation[np.ix_(kept, kept)])
    return table.assign(kept=table.index.isin(kept), vif_after=pd.Series(after, kept))


def _factors(correlation: Array) -> Array:
    """The diagonal of the inverse, and infinity for a column that others determine."""
    values, vectors = np.linalg.eigh(correlation)
    is_null = values < 1e-12 * values.max()
    factors = np.square(vectors[:, ~is_null]) @ (1 / values[~is_null])
    return np.where(np.square(vectors[:, is_null]).sum(axis=1) > 1e-12, np.inf, factors)
