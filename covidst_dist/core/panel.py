"""Counts and everything known about them, by area and week."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, unknown
from covidst_dist.core.graph import Graph

#: The suffix of a weekly column's values before the first week, along `earlier_week`.
EARLIER = "__earlier"


@dataclass(frozen=True, eq=False)
class Panel:
    """A view of an xarray dataset, in memory or over Dask arrays.

    Coordinates are `area` (text) and `week` (consecutive dates; one NaT for a single period).
    `count` is NaN where it is not exactly known; `count_lower` and `count_upper`, if present,
    bound the suppressed cells and are NaN elsewhere. Every other column lies on `area`, `week` or
    both, as floats (NaN is missing) or text ("" is missing). `edges` holds pairs of area positions.
    """

    dataset: xr.Dataset

    @classmethod
    def from_arrays(
        cls,
        graph: Graph,
        count: ArrayLike,
        *,
        areas: Sequence[str] | None = None,
        weeks: Any = None,
        **columns: ArrayLike,
    ) -> "Panel":
        """A panel from arrays in the graph's order, each by area or by area and week."""
        counts = np.asarray(count, dtype=float).reshape(graph.size, -1)
        if weeks is None:
            periods = counts.shape[1]
            weeks = (
                pd.date_range("2020-01-06", periods=periods, freq="7D") if periods > 1 else [None]
            )
        if areas is None:
            areas = [str(area).zfill(len(str(graph.size))) for area in range(graph.size)]
        variables = {
            name: (("area", "week")[: np.ndim(values)], np.asarray(values))
            for name, values in {"count": counts, **columns}.items()
        }
        return cls(
            xr.Dataset(
                {**variables, "edges": (("edge", "end"), graph.edges)},
                coords={
                    "area": np.array(areas, dtype=object),
                    "week": pd.DatetimeIndex(weeks).as_unit("ns"),
                },
            )
        )

    @property
    def areas(self) -> pd.Index:
        return self.dataset.indexes["area"]

    @property
    def weeks(self) -> pd.DatetimeIndex:
        return self.dataset.indexes["week"]

    @property
    def period(self) -> str:
        """The step along `week`: day, week or month."""
        return self.dataset.attrs.get("period", "week")

    def weeks_after(self, count: int) -> pd.DatetimeIndex:
        """The dates of the periods that follow the last one."""
        step = {"day": "D", "week": "7D", "month": "MS"}[self.period]
        return pd.date_range(self.weeks[-1], periods=count + 1, freq=step, unit="ns")[1:]

    @property
    def labels(self) -> dict[str, xr.Variable]:
        """The coordinates of a dataset by area and week."""
        return {name: self.dataset[name].variable for name in ("area", "week")}

    @property
    def shape(self) -> tuple[int, int]:
        return self.dataset.sizes["area"], self.dataset.sizes["week"]

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.shape[0], self.dataset["edges"].values)

    @property
    def locations(self) -> Array:
        """One point an area: kilometres east and north on a plane."""
        if "location_km" not in self.dataset:
            generic = (
                "Distances need a place for each area. Under `data`, give a map as `areas`, or "
                "name two columns, as in `points: {x: lon, y: lat, crs: EPSG:4326}`."
            )
            raise InputError(self.dataset.attrs.get("no_locations", generic))
        return self.dataset["location_km"].values

    @property
    def columns(self) -> list[str]:
        return [
            str(name)
            for name, variable in self.dataset.variables.items()
            if name not in variable.dims and set(variable.dims) <= {"area", "week"}
        ]

    def varies_in_time(self, name: str) -> bool:
        return "week" in self._column(name).dims

    def earlier_weeks(self, name: str) -> int:
        """How many weeks before the first one a lag of this column can reach."""
        if name + EARLIER not in self.dataset:
            return 0
        earlier = self._on_grid(self.dataset[name + EARLIER].variable, "earlier_week")
        known = np.flatnonzero(~is_missing(earlier).all(axis=0))
        return earlier.shape[1] - int(known[0]) if known.size else 0

    def grid(self, name: str, lag: int = 0) -> Array:
        """A column by area and week. A lag shifts a weekly one, leaving gaps where it runs out."""
        values = self._on_grid(self._column(name), "week")
        if lag == 0 or not self.varies_in_time(name):
            return values
        blank = np.nan if values.dtype.kind in "fiub" else ""
        history = [np.full((self.shape[0], lag), blank), values]
        if name + EARLIER in self.dataset:
            history.insert(1, self._on_grid(self.dataset[name + EARLIER].variable, "earlier_week"))
        return np.concatenate(history, axis=1)[:, -lag - self.shape[1] : -lag]

    @property
    def is_observed(self) -> Array:
        """Where a count is known, exactly or as an interval."""
        known = ~np.isnan(self.grid("count"))
        if "count_lower" in self.dataset:
            known |= ~np.isnan(self.grid("count_lower"))
        return known

    @property
    def names(self) -> Array:
        """Each area's latest name, or "" where it has none."""
        if "name" not in self.columns:
            return np.full(self.shape[0], "", object)
        names = self.grid("name")[:, :: -1 if self.varies_in_time("name") else self.shape[1]]
        latest = names[np.arange(len(names)), is_missing(names).argmin(axis=1)]
        texts = latest if latest.dtype.kind not in "fiub" else np.char.mod("%.15g", latest)
        return np.where(is_missing(latest), "", texts).astype(object)

    @property
    def is_suppressed(self) -> Array:
        """Where a count is known as an interval alone."""
        return self.is_observed & np.isnan(self.grid("count"))

    def without_first_weeks(self, weeks: int) -> "Panel":
        """A later start. The weeks cut off stay within reach of lags."""
        if weeks == 0:
            return self
        weekly = [name for name in self.columns if self.varies_in_time(name)]
        history = [name + EARLIER for name in weekly]
        kept = self.dataset.drop_vars([*history, "earlier_week"], errors="ignore")
        kept = kept.isel(week=slice(weeks, None))
        reach = self.dataset.sizes.get("earlier_week", 0)
        earlier_weeks = self.weeks[:weeks].values
        if reach:
            earlier_weeks = np.concatenate([self.dataset["earlier_week"].values, earlier_weeks])
        for name in weekly:
            cut = self._column(name).isel(week=slice(weeks))
            cut = xr.Variable(
                [d.replace("week", "earlier_week") for d in map(str, cut.dims)], cut.data
            )
            if name + EARLIER in self.dataset:
                cut = xr.Variable.concat(
                    [self.dataset[name + EARLIER].variable, cut], "earlier_week"
                )
            elif reach:
                blank: Any = np.nan if cut.dtype.kind in "fiub" else ""
                cut = cut.pad(earlier_week=(reach, 0), constant_values=blank)
            kept[name + EARLIER] = cut
        return Panel(kept.assign_coords(earlier_week=earlier_weeks))

    def _column(self, name: str) -> xr.Variable:
        if name not in self.columns:
            raise unknown("column", name, self.columns)
        return self.dataset[name].variable

    def _on_grid(self, variable: xr.Variable, time: str) -> Array:
        return variable.set_dims({"area": self.shape[0], time: self.dataset.sizes[time]}).values


def is_missing(values: Array) -> Array:
    """Which entries of a column of numbers or of text are blank."""
    return np.isnan(values) if values.dtype.kind in "fiub" else values == ""
