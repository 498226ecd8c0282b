"""One image on a regular grid, read a window at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.data import limits

Window = tuple[slice, slice]
#: Of a cell. Coordinates in single precision are even to about this.
_UNEVEN = 0.02


@dataclass(frozen=True)
class Lattice:
    """Rows run from north to south, and columns from west to east."""

    west: float
    north: float
    width: float
    height: float
    rows: int
    columns: int
    #: As well-known text.
    crs: str | None

    def centres(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        return self.west + (columns + 0.5) * self.width, self.north - (rows + 0.5) * self.height

    def cell_of(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The row and column of each point, which may lie outside."""
        rows, columns = (self.north - y) / self.height, (x - self.west) / self.width
        return np.floor(rows).astype(np.int64), np.floor(columns).astype(np.int64)

    def bounds(self, window: Window) -> tuple[float, float, float, float]:
        rows, columns = window
        west, east = (self.west + at * self.width for at in (columns.start, columns.stop))
        north, south = (self.north - at * self.height for at in (rows.start, rows.stop))
        return west, south, east, north


@dataclass(frozen=True, eq=False)
class Layer:
    label: str
    #: NaT for an image that holds at all times.
    day: np.datetime64
    lattice: Lattice
    #: Floats in the covariate's unit, with NaN for no data.
    read: Callable[[Window], Array]


def lattice_of(x: Array, y: Array, crs: str | None, label: str) -> Lattice:
    """The lattice with these centres, which are in ascending order."""
    if min(len(x), len(y)) < 2:
        raise InputError(f"{label} needs two rows and two columns, to show the size of a cell.")
    width, height = (float(axis[-1] - axis[0]) / (len(axis) - 1) for axis in (x, y))
    for axis, step in ((x, width), (y, height)):
        if not (np.abs(np.diff(axis) - step) < _UNEVEN * step).all():
            raise InputError(f"{label} is not an even grid. Resample it to one.")
    limits.check_limit(label, len(x) * len(y), limits.MOST_RASTER_CELLS, "cells")
    west, north = float(x[0]) - width / 2, float(y[-1]) + height / 2
    return Lattice(west, north, width, height, len(y), len(x), crs)
