"""Placing rows on the grid of areas and weeks."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import is_missing
from covidst_dist.data.keyed import Keyed


@dataclass(frozen=True, eq=False)
class Grid:
    areas: pd.Index
    weeks: Array
    #: How many of the weeks only serve lags.
    earlier: int = 0
    period: str = "week"
    _positions: dict[Keyed, tuple[Array, ...]] = field(default_factory=dict, repr=False)

    @property
    def sizes(self) -> dict[str, int]:
        return {"area": len(self.areas), "week": len(self.weeks)}

    def positions(self, keyed: Keyed) -> tuple[Array, ...]:
        if keyed not in self._positions:
            self._positions[keyed] = tuple(
                self.areas.get_indexer(pd.Index(keys, dtype=object)).astype(np.int32)
                if role == "area"
                else np.searchsorted(self.weeks, keys).astype(np.int32)
                for role, keys in keyed.keys.items()
            )
        return self._positions[keyed]

    def place(self, keyed: Keyed, values: Array) -> xr.Variable:
        """One value a row, on the table's own dimensions. Cells without a row are missing."""
        shape = [self.sizes[role] for role in keyed.keys]
        placed = np.full(shape, "" if values.dtype == object else np.nan, dtype=values.dtype)
        if keyed.complete is not None and values.dtype != object:
            first, last = keyed.complete
            is_covered = (self.weeks >= first) & (self.weeks <= last)
            placed[..., is_covered if "week" in keyed.keys else slice(None)] = 0
        placed[self.positions(keyed)] = values
        return xr.Variable(tuple(keyed.keys), placed)

    def spread(self, variable: xr.Variable) -> Array:
        """A variable's values by area and week."""
        return variable.set_dims(self.sizes).values

    def locate(self, at_fault: Array, *shown: Array) -> str:
        """Some cells for a message, like `A in week 2020-03-01 (-3)`."""
        cells = np.argwhere(at_fault)
        names = []
        for area, week in cells[:5]:
            when = "" if pd.isna(self.weeks[week]) else f" in {self.period} {self.weeks[week]}"
            values = " against ".join(_show(grid[area, week]) for grid in shown)
            names.append(f"{self.areas[area]}{when}" + (f" ({values})" if shown else ""))
        return listed(names) + (f" and {len(cells) - 5:,} more" if len(cells) > 5 else "")

    def merge(self, name: str, versions: list[tuple[str, xr.Variable]]) -> xr.Variable:
        """One column from the tables that hold it, which must agree wherever both have a value."""
        (label, merged), *rest = versions
        for other_label, other in rest:
            dims = [dim for dim in self.sizes if dim in {*merged.dims, *other.dims}]
            sizes = {dim: self.sizes[dim] for dim in dims}
            one, two = merged.set_dims(sizes).values, other.set_dims(sizes).values
            # Map formats keep fewer digits than text does.
            are_numbers = one.dtype == two.dtype == float
            same = np.isclose(one, two, rtol=1e-6, atol=0) if are_numbers else one == two
            clash = ~same & ~is_missing(one) & ~is_missing(two)
            if clash.any() or one.dtype != two.dtype:
                at_fault = self.spread(xr.Variable(dims, clash))
                where = self.locate(at_fault, self.spread(merged), self.spread(other))
                raise InputError(
                    f"Column '{name}' differs between {label} and {other_label}: "
                    f"{where or 'one has numbers and one has labels'}. Remove or rename one."
                )
            merged = xr.Variable(dims, np.where(is_missing(one), two, one))
        merged.attrs = {"source": f"{label}, column '{name}'"}
        return merged


def _show(value: float | str) -> str:
    if isinstance(value, str):
        return repr(value)
    return "blank" if np.isnan(value) else f"{value:.12g}"
