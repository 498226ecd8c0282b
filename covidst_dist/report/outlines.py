"""The areas' outlines, simplified to what a screen shows and stored once for every map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from covidst_dist.core.arrays import Array
from covidst_dist.report.packing import STEPS, packed

#: Detail below this share of the map's longer side is dropped.
TOLERANCE = 1 / 10_000


@dataclass(frozen=True)
class Outlines:
    #: Rings, end to end, on a 16-bit grid with y downwards. Holes wind the other way.
    points: Array
    ring_sizes: Array
    #: The position of each ring's area.
    ring_areas: Array

    @property
    def payload(self) -> dict[str, Any]:
        width, height = self.points.max(axis=0).tolist()
        return {
            "width": width,
            "height": height,
            "points": packed(self.points, "<u2"),
            "ringSizes": packed(self.ring_sizes, "<u4"),
            "ringAreas": packed(self.ring_areas, "<u4"),
        }


def outlines(polygons: Array, in_degrees: bool) -> Outlines | None:
    parts, area_of_part = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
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
    sizes = shapely.get_num_coordinates(simple)
    return Outlines(points.round().astype(int), sizes, area_of_part[part_of_ring])


def _flattened(points: Array) -> Array:
    """Degrees in their true proportions at the middle latitude, whole across the date line."""
    longitude, latitude = points.T
    if np.ptp(longitude % 360) < min(180, np.ptp(longitude)):
        longitude = longitude % 360
    middle = np.radians((latitude.min() + latitude.max()) / 2)
    return np.column_stack([longitude * np.cos(middle), latitude])
