"""The areas' outlines, simplified to what a screen shows and stored once for every map."""

from typing import Any

import numpy as np
import shapely

from covidst_dist.core.arrays import Array
from covidst_dist.report.packing import STEPS, packed

#: Detail below this share of the map's longer side is dropped.
TOLERANCE = 1 / 10_000


def outlines(polygons: Array, in_degrees: bool) -> dict[str, Any] | None:
    """Rings on a 16-bit grid with y downwards, each with its size and the position of its area."""
    parts, area_of_part = shapely.get_parts(polygons, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    if not len(rings):
        return None
    if in_degrees:
        rings = shapely.transform(rings, _flattened)
    left, bottom, right, top = shapely.total_bounds(rings)
    extent = max(right - left, top - bottom)
    simple = shapely.simplify(rings, extent * TOLERANCE, preserve_topology=False)
    # A ring smaller than the tolerance may be a whole area, so it stays.
    collapsed = shapely.get_num_coordinates(simple) < 4
    simple[collapsed] = shapely.get_exterior_ring(shapely.envelope(rings[collapsed]))
    points = (shapely.get_coordinates(simple) - [left, top]) * [1, -1] * (STEPS / extent)
    return {
        "width": round((right - left) * STEPS / extent),
        "height": round((top - bottom) * STEPS / extent),
        "points": packed(points.round(), "<u2"),
        "ringSizes": packed(shapely.get_num_coordinates(simple), "<u4"),
        "ringAreas": packed(area_of_part[part_of_ring], "<u4"),
    }


def _flattened(points: Array) -> Array:
    """Degrees in their true proportions at the middle latitude, whole across the date line."""
    longitude, latitude = points.T
    if np.ptp(longitude % 360) < min(180, np.ptp(longitude)):
        longitude = longitude % 360
    middle = np.radians((latitude.min() + latitude.max()) / 2)
    return np.column_stack([longitude * np.cos(middle), latitude])
