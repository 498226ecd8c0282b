"""The table of coefficients that every fit stores."""

from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.model.covariates import Regression


def coefficient_table(
    regression: Regression, mean: Array, sd: Array, quantiles: Array, measure: str, is_ratio: bool
) -> dict[str, list[Any]]:
    """`quantiles` has a row each for the median and the ends of the 95% interval."""
    median, low, high = quantiles
    table = {
        "term": regression.terms,
        **{"mean": mean.tolist(), "sd": sd.tolist(), "q025": low.tolist(), "q975": high.tolist()},
        "increment": regression.increments,
        "measure": [measure] * len(mean),
    }
    for suffix, values in {"": median, "_q025": low, "_q975": high}.items():
        table[f"relative_risk{suffix}"] = (
            np.exp(values).tolist() if is_ratio else [None] * len(mean)
        )
    return table
