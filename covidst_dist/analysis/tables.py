"""The columns that the tables of several analyses share."""

from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel


def by_area(panel: Panel, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"area": panel.areas, **columns})


def by_week(panel: Panel, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"week": panel.weeks, **columns})


def by_area_and_week(panel: Panel, **columns: Any) -> pd.DataFrame:
    """Grids as a long table. A single period has no `week` column."""
    areas, weeks = panel.shape
    # There may be millions of rows: text that repeats is coded, and no grid is copied needlessly.
    keys: dict[str, Any] = {"area": pd.Categorical(panel.areas).repeat(weeks)}
    if weeks > 1:
        keys["week"] = np.tile(panel.weeks, areas)
    flat = {
        name: np.ravel(value) if np.ndim(value) else pd.Categorical([value]).repeat(areas * weeks)
        for name, value in columns.items()
    }
    return pd.DataFrame(keys | flat, copy=False)


def summary(draws: Array, prefix: str = "") -> dict[str, Array]:
    """The mean and 95% interval over the first axis."""
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return {f"{prefix}mean": draws.mean(axis=0), f"{prefix}q025": lower, f"{prefix}q975": upper}
