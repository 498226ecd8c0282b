"""Observed and expected counts, summed over sets of areas."""

from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.analysis.crude import counts_and_sizes, weekly_rates
from covidst_dist.analysis.study import Study
from covidst_dist.model.likelihoods import LIKELIHOODS


def summands(study: Study) -> pd.DataFrame:
    """What each area and week adds to a total. A missing count adds to neither side of the SMR.

    The counts are set against the level that the classes are: in weekly data, that week's.
    """
    panel, likelihood = study.panel, LIKELIHOODS[study.likelihood]
    columns = {"areas": np.ones(panel.shape, int)}
    if likelihood.discrete:
        count, expected = counts_and_sizes(panel, likelihood)
        if panel.shape[1] > 1 or likelihood.size_column != "expected":
            expected = expected * weekly_rates(count, expected)
        columns |= {"count": count if (count % 1).any() else count.astype(int)}
        columns |= {"expected": expected}
    gaps = {
        "suppressed": panel.is_suppressed,
        "missing": ~panel.is_observed,
    }
    columns |= {name: where.astype(int) for name, where in gaps.items() if where.any()}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def with_smr(totals: pd.DataFrame) -> pd.DataFrame:
    if "expected" not in totals:
        return totals
    place: Any = totals.columns.get_loc("expected")
    totals = totals.copy()
    totals.insert(place + 1, "smr", totals["count"] / totals["expected"])
    return totals
