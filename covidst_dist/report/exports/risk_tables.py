"""A fit's map as flat tables, with the values that the report shows."""

import numpy as np
import pandas as pd

from covidst_dist.analysis.risk_map import RiskMap, on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.core.skew import quantile

_OF_THE_DATA = ("count", "count_lower", "count_upper", "expected", "trials", "population")


def by_area_and_week(panel: Panel, fit: Fit) -> pd.DataFrame:
    """Against a risk of 1, and for weekly data also against the week's overall level."""
    columns = {name: panel.grid(name) for name in _OF_THE_DATA if name in panel.columns}
    columns["observed"] = on_grid(fit, "observed")
    columns |= _estimates(fit, "", fit.baseline)
    if panel.shape[1] > 1:
        columns |= _estimates(fit, "_in_week", 0.0)
    index = pd.MultiIndex.from_product([panel.areas, panel.weeks], names=["area", "week"])
    table = pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index)
    return table.reset_index().drop(columns=[] if panel.shape[1] > 1 else "week")


def by_area(panel: Panel, fit: Fit | None) -> pd.DataFrame:
    """Each area's id and name; with a fit, its risk, which for weekly data is the average."""
    table = pd.DataFrame({"area": panel.areas})
    if "name" in panel.columns:
        table["name"] = panel.names
    if fit is None:
        return table
    if panel.shape[1] == 1:
        table = table.merge(by_area_and_week(panel, fit), on="area")
    else:
        risk = RiskMap.of(fit)
        table["observed"] = risk.observed.any(axis=1)
        table[f"{_measure(fit)}_average"] = scale_of(fit).contrast(risk.average)
        table["exceedance_in_last_week"] = risk.exceedance[:, -1]
    if "cluster" in fit.dataset:
        table["cluster"] = fit.dataset["cluster"].values
    return table


def _estimates(fit: Fit, suffix: str, neutral: float) -> dict[str, Array]:
    mean, sd, skew = (on_grid(fit, f"log_risk{suffix}_{part}") for part in ("mean", "sd", "skew"))
    name, contrast = _measure(fit) + suffix, scale_of(fit).contrast
    return {
        name: contrast(mean - neutral),
        f"{name}_q025": contrast(quantile(mean - neutral, sd, skew, 0.025)),
        f"{name}_q975": contrast(quantile(mean - neutral, sd, skew, 0.975)),
        f"exceedance{suffix}": on_grid(fit, f"exceedance{suffix}"),
    }


def _measure(fit: Fit) -> str:
    return scale_of(fit).measure.replace(" ", "_")
