"""Neighbours from polygons."""

import numpy as np
import shapely

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import listed
from covidst_dist.core.graph import Graph
from covidst_dist.data.maps import Map

#: A gap below this share of a typical area's width is more likely rounding than a strait.
_SLIVER = 1e-4


def contiguity(area_map: Map, rule: str, snap: float, notes: list[str]) -> Graph:
    """Queen neighbours share any point; rook neighbours share a stretch of border, or overlap."""
    shapes = area_map.shapes
    sliver = _SLIVER * float(np.sqrt(np.median(shapely.area(shapes))))
    reach = max(sliver, snap) * np.array([-1, -1, 1, 1])
    tree = shapely.STRtree(shapes)
    pairs = tree.query(shapely.box(*(shapely.bounds(shapes) + reach).T)).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    shapely.prepare(shapes)
    touch = shapely.intersects(*shapes[pairs.T])
    linked, apart = pairs[touch], pairs[~touch]
    near = apart[shapely.dwithin(*shapes[apart.T], snap or sliver)]
    holder, held = tree.query(shapely.point_on_surface(shapes), predicate="within")[::-1]
    shapely.destroy_prepared(shapes)

    def note(found: Array, text: str) -> None:
        ends = area_map.areas.to_numpy()[Graph(len(shapes), found).edges]
        if len(ends):
            named = listed((f"{one} and {other}" for one, other in ends), 5)
            notes.append(f"{area_map.table.label}: {text.format(named)}")

    note(np.column_stack([holder, held]), "polygons overlap widely, and are neighbours: {}.")
    if snap:
        linked = np.concatenate([linked, near])
        note(near, f"`snap` links polygons that lie within {snap:g} map units: {{}}.")
    else:
        note(
            near,
            "polygons nearly touch, and are not neighbours: {}. "
            f"`snap: {sliver:.2g}` would link them.",
        )
    if rule == "rook":
        relations = shapely.relate(*shapes[linked.T])
        linked = linked[
            [inside == "2" or border == "1" for inside, _, _, _, border, *_ in relations]
        ]
    return Graph(len(shapes), linked)
