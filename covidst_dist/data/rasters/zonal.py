"""Means of images over polygons, a tile at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from exactextract import exact_extract
from exactextract.feature import JSONFeature, JSONFeatureSource
from exactextract.raster import NumPyRasterSource
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.data.rasters.layers import Lattice, Layer, Window

#: The side of a tile, in cells.
TILE = 1500
#: How many cells away the nearest one with data is looked for: for a small area, and for a gap.
_BESIDE, _ACROSS_GAPS = 1, 10


@dataclass(frozen=True, eq=False)
class Sums:
    """By layer and area. A mean is `total / weight`."""

    total: Array
    weight: Array
    #: Where the area's own cells gave nothing, and the nearest cell stands in.
    is_nearest: Array


class _Polygon(JSONFeature):
    def geometry(self) -> bytes:
        return self.feature["wkb"]


class _Polygons(JSONFeatureSource):
    """Well-known binary, which spares exactextract a round through GeoJSON text."""

    def __iter__(self) -> Iterator[_Polygon]:
        return (_Polygon({"wkb": shape}) for shape in self.src)


def zonal_sums(
    shapes: Array, layers: Sequence[Layer], *, by_overlap: bool, fills_gaps: bool, is_degrees: bool
) -> Sums:
    """For layers on one lattice, and polygons in its reference system."""
    lattice, tree = layers[0].lattice, shapely.STRtree(shapes)
    total, weight = np.zeros((2, len(layers), len(shapes)))
    has_cells = np.zeros(len(shapes), bool)
    shapely.prepare(shapes)
    for window in _tiles(lattice, shapely.total_bounds(shapes)):
        areas = tree.query(shapely.box(*lattice.bounds(window)))
        if not len(areas):
            continue
        weights = _weights(shapes[areas], lattice, window, by_overlap)
        has_cells[areas] |= np.diff(weights.indptr) > 0
        for at, layer in enumerate(layers):
            values = layer.read(window).ravel()
            is_known = np.isfinite(values)
            total[at, areas] += weights @ np.where(is_known, values, 0)
            weight[at, areas] += weights @ is_known.astype(float)
    shapely.destroy_prepared(shapes)

    needy = (weight == 0) & (fills_gaps | ~has_cells)
    areas = np.flatnonzero(needy.any(axis=0))
    reach = _ACROSS_GAPS if fills_gaps else _BESIDE
    rows, columns = _cells_around(shapes[areas], lattice, reach, is_degrees)
    for at, layer in enumerate(layers):
        wanted = needy[at, areas]
        nearest = _first_known(layer, rows[wanted], columns[wanted])
        total[at, areas[wanted]] = np.nan_to_num(nearest)
        weight[at, areas[wanted]] = np.isfinite(nearest)
    return Sums(total, weight, needy & (weight > 0))


def _tiles(lattice: Lattice, bounds: Array) -> Iterator[Window]:
    (bottom, top), (left, right) = lattice.cell_of(bounds[[0, 2]], bounds[[1, 3]])
    bottom, right = min(bottom + 1, lattice.rows), min(right + 1, lattice.columns)
    for row in range(max(top, 0), bottom, TILE):
        for column in range(max(left, 0), right, TILE):
            yield slice(row, min(row + TILE, bottom)), slice(column, min(column + TILE, right))


def _weights(shapes: Array, lattice: Lattice, window: Window, by_overlap: bool) -> sparse.csr_array:
    """By polygon and cell of the window: the share that it covers, or 1 if it holds the centre."""
    height, width = (part.stop - part.start for part in window)
    blank = NumPyRasterSource(np.zeros((height, width), np.uint8), *lattice.bounds(window))
    found = exact_extract(blank, _Polygons(list(shapely.to_wkb(shapes))), ["cell_id", "coverage"])
    cells, shares = (
        np.concatenate([feature["properties"][name] for feature in found])
        for name in ("cell_id", "coverage")
    )
    area = np.repeat(np.arange(len(found)), [len(it["properties"]["cell_id"]) for it in found])
    if not by_overlap:
        cut = np.flatnonzero(shares < 1)
        rows, columns = np.divmod(cells[cut], width)
        x, y = lattice.centres(rows + window[0].start, columns + window[1].start)
        shares[cut] = shapely.intersects_xy(shapes[area[cut]], x, y)
    kept = shares > 0
    return sparse.csr_array(
        (shares[kept], (area[kept], cells[kept])), (len(shapes), height * width)
    )


def _cells_around(
    shapes: Array, lattice: Lattice, reach: int, is_degrees: bool
) -> tuple[Array, Array]:
    """The rows and columns about each centroid, the nearest first."""
    x, y = shapely.get_coordinates(shapely.centroid(shapes)).T[..., None]
    steps = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
    rows, columns = (own + step for own, step in zip(lattice.cell_of(x, y), steps, strict=True))
    cell_x, cell_y = lattice.centres(rows, columns)
    distance = np.hypot((cell_x - x) * (np.cos(np.radians(y)) if is_degrees else 1), cell_y - y)
    order = np.argsort(distance, axis=1, kind="stable")
    return np.take_along_axis(rows, order, 1), np.take_along_axis(columns, order, 1)


def _first_known(layer: Layer, rows: Array, columns: Array) -> Array:
    lattice, values = layer.lattice, np.full(rows.shape, np.nan)
    inside = (rows >= 0) & (rows < lattice.rows) & (columns >= 0) & (columns < lattice.columns)
    tile = np.where(inside, rows // TILE * lattice.columns + columns // TILE, -1)
    for number in np.unique(tile[inside]):
        here = tile == number
        row, column = rows[here], columns[here]
        window = slice(row.min(), row.max() + 1), slice(column.min(), column.max() + 1)
        values[here] = layer.read(window)[row - row.min(), column - column.min()]
    first = np.isfinite(values).argmax(axis=1)
    found = values[np.arange(len(values)), first]
    return np.where(np.isfinite(found), found, np.nan)
