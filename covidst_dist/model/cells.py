"""The engine's order of cells: through the areas, week by week."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import listed
from covidst_dist.core.panel import Panel


def by_cell(grid: Array) -> Array:
    """An array by area and week, flattened."""
    return grid.T.ravel()


def by_area_and_week(values: Array, areas: int) -> Array:
    """Unflatten the last axis."""
    return values.reshape(*values.shape[:-1], -1, areas).swapaxes(-1, -2)


def labelled(
    axis: str, values: Array, panel: Panel, *leading: str
) -> tuple[tuple[str, ...], Array]:
    """An xarray variable from values whose last axis is `area`, `week` or `cell`."""
    if axis == "cell":
        return (*leading, "area", "week"), by_area_and_week(values, panel.shape[0])
    return (*leading, axis), values


def name_cells(panel: Panel, chosen: Array) -> str:
    """The areas among the chosen cells, and their weeks unless that is all of them."""
    grid = by_area_and_week(chosen, panel.shape[0])
    text = f"area {listed(panel.areas[grid.any(axis=1)])}"
    weeks = np.flatnonzero(grid.any(axis=0))
    if len(weeks) < panel.shape[1]:
        text += f" in week {listed(panel.weeks[weeks].strftime('%Y-%m-%d'), 4)}"
    return text
