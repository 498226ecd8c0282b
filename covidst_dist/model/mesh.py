"""A triangular mesh around the areas' locations, in kilometres, and its finite elements."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, unknown
from covidst_dist.model.field import Loadings
from covidst_dist.model.spectrum import Spectrum, fit_spectrum

MOST_NODES = 100_000
#: With fewer areas, most nodes of the default mesh would lie far from any count.
_FEWEST_FOR_FINE_EDGES = 2500


class Lengths(NamedTuple):
    """In km. The defaults are the shares of the map's reach that Yin et al. (2023) use."""

    #: The longest edge within the inner margin, and beyond it.
    inner_edge: float = 1 / 8
    outer_edge: float = 1 / 4
    #: The inner margin surrounds the locations' convex hull, and the outer one surrounds that.
    inner_margin: float = 1 / 4
    outer_margin: float = 1.0
    #: Locations nearer than this share a node.
    cutoff: float = 1 / 56


def check_settings(settings: Any) -> dict[str, float]:
    if not isinstance(settings, Mapping):
        raise InputError("`mesh` takes lengths in km by name, such as {inner_edge: 20}.")
    for name, length in settings.items():
        if name not in Lengths._fields:
            raise unknown("mesh length", name, Lengths._fields)
        if isinstance(length, bool) or not isinstance(length, int | float) or not 0 < length < 1e5:
            raise InputError(f"`mesh: {name}` takes a positive length in km, not {length!r}.")
    return dict(settings)


def reach_of(locations: Array) -> float:
    """A fifth of the east-west extent, or a tenth of the north-south one on a narrow map."""
    east_west, north_south = np.ptp(locations, axis=0)
    return float(max(east_west / 5, north_south / 10))


def lengths_for(locations: Array, settings: Mapping[str, float], weekly: bool = False) -> Lengths:
    """Refuses an empty or an enormous mesh. A `weekly` one holds a field for each week."""
    from scipy.spatial import KDTree

    if not (reach := reach_of(locations)) > 0:
        raise InputError("All areas lie at one point, so there are no distances for a Matern term.")
    lengths = Lengths(*(reach * share for share in Lengths()))
    # Detail far finer than the gaps between the areas costs time and tells nothing.
    distinct = np.unique(locations, axis=0)
    gap = float(np.median(KDTree(distinct).query(distinct, [2])[0]))
    stretch = float(np.clip((_FEWEST_FOR_FINE_EDGES / len(distinct)) ** 0.5, 1, 2)) if weekly else 1
    edges = {
        "inner_edge": max(stretch * lengths.inner_edge, gap / 2),
        "outer_edge": max(stretch * lengths.outer_edge, gap),
    }
    lengths = lengths._replace(**(edges | dict(settings)))
    nodes = expected_nodes(locations, lengths)
    if nodes > MOST_NODES:
        raise InputError(
            f"This mesh would have about {nodes:,.0f} nodes, and the limit is {MOST_NODES:,}. Its "
            f"lengths are in km, and the map is {np.ptp(locations, axis=0).max():,.0f} km across: "
            "lengthen the edges."
        )
    return lengths


def expected_nodes(locations: Array, lengths: Lengths) -> float:
    """Roughly, without building the mesh."""
    inner = np.ptp(locations, axis=0) + 2 * lengths.inner_margin
    outer = inner + 2 * lengths.outer_margin
    fill = (
        inner.prod() / lengths.inner_edge**2 + (outer.prod() - inner.prod()) / lengths.outer_edge**2
    )
    return float(1.4 * fill + min(0.6 * len(locations), inner.prod() / lengths.cutoff**2))


class Mesh:
    def __init__(self, locations: Array, lengths: Lengths) -> None:
        from scipy.spatial import Delaunay

        self.locations, self.lengths, self.reach = locations, lengths, reach_of(locations)
        self._triangulation = Delaunay(_nodes(locations, lengths))
        self.nodes, self.triangles = self._triangulation.points, self._triangulation.simplices

    def loadings(self, places: Array) -> Loadings:
        """Barycentric weights. A place outside the mesh is refused, never given a zero."""
        triangle = self._triangulation.find_simplex(places)
        if (outside := triangle < 0).any():
            low, high = self.nodes.min(axis=0), self.nodes.max(axis=0)
            x, y = places[outside][0]
            in_metres = (self._triangulation.find_simplex(places[outside] / 1000) >= 0).all()
            raise InputError(
                f"The place ({x:g}, {y:g}) is outside the mesh, which spans {low[0]:.0f} to "
                f"{high[0]:.0f} km by {low[1]:.0f} to {high[1]:.0f} km."
                + (" It looks like metres: divide by 1,000." if in_metres else "")
            )
        transform = self._triangulation.transform[triangle]
        two = np.einsum("ijk,ik->ij", transform[:, :2], places - transform[:, 2])
        return Loadings(self.triangles[triangle], np.column_stack([two, 1 - two.sum(axis=1)]))

    @cached_property
    def elements(self) -> tuple[Array, sparse.csr_array]:
        return finite_elements(self.nodes, self.triangles)

    @cached_property
    def spectrum(self) -> Spectrum:
        """That of the stiffness over the mass, less its one zero."""
        from covidst_dist.core.ldl import Pattern

        mass, gradients = self.elements
        scaled = gradients @ sparse.diags_array(mass**-0.5)
        matrix = scaled.T @ scaled
        lower = sparse.tril(matrix, format="coo")
        pattern, on_diagonal = Pattern(len(mass), lower.row, lower.col), lower.row == lower.col
        return fit_spectrum(
            lambda s: pattern.factorise(lower.data + s * on_diagonal).log_abs_det - np.log(s),
            1 / (np.ptp(self.nodes, axis=0) ** 2).sum(),
            abs(matrix).sum(axis=1).max(),
            [(np.ones_like, len(mass) - 1)],
        )


def mesh_for(locations: Array, settings: Mapping[str, float], weekly: bool = False) -> Mesh:
    """Shared by every model with the same locations and lengths."""
    lengths = lengths_for(locations, settings, weekly)
    return _cached_mesh(locations.astype(float).tobytes(), lengths)


@lru_cache(maxsize=2)
def _cached_mesh(locations: bytes, lengths: Lengths) -> Mesh:
    return Mesh(np.frombuffer(locations).reshape(-1, 2), lengths)


def finite_elements(nodes: Array, triangles: Array) -> tuple[Array, sparse.csr_array]:
    """The lumped mass C, and a root of the stiffness G with two rows for each triangle."""
    corners = nodes[triangles]
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    area = abs(np.linalg.det(opposite[:, :2])) / 2
    values = (opposite / np.sqrt(4 * area)[:, None, None]).transpose(0, 2, 1)
    columns = np.repeat(triangles, 2, axis=0).ravel()
    gradients = sparse.csr_array(
        (values.ravel(), columns, 3 * np.arange(2 * len(area) + 1)), (2 * len(area), len(nodes))
    )
    return np.bincount(triangles.ravel(), np.repeat(area / 3, 3), len(nodes)), gradients


def _nodes(locations: Array, lengths: Lengths) -> Array:
    """The thinned locations, the border, lattices between them, and long edges split."""
    from scipy.spatial import ConvexHull, Delaunay, KDTree

    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    inner, outer = (
        ConvexHull((locations[:, None] + margin * circle).reshape(-1, 2))
        for margin in (lengths.inner_margin, lengths.inner_margin + lengths.outer_margin)
    )

    def depth(hull: Any, points: Array) -> Array:
        return -(points @ hull.equations[:, :2].T + hull.equations[:, 2]).max(axis=1)

    nodes = np.vstack(
        [
            _thinned(locations, lengths.cutoff),
            _border(outer.points[outer.vertices], lengths.outer_edge),
        ]
    )
    for hull, edge in (inner, lengths.inner_edge), (outer, lengths.outer_edge):
        lattice = _lattice(hull.min_bound, hull.max_bound, 0.85 * edge)
        is_free = (KDTree(nodes).query(lattice)[0] > 0.45 * edge) & (
            depth(outer, lattice) > 0.4 * edge
        )
        nodes = np.vstack([nodes, lattice[is_free & (depth(hull, lattice) > 0)]])
    while True:
        triangles = Delaunay(nodes).simplices
        edges = np.unique(
            np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], -1).reshape(-1, 2)), axis=0
        )
        ends = nodes[edges]
        middles, length = ends.mean(axis=1), np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        too_long = length > np.where(
            depth(inner, middles) > 0, lengths.inner_edge, lengths.outer_edge
        )
        if not too_long.any():
            return nodes
        nodes = np.vstack([nodes, _thinned(middles[too_long], 0.4 * min(lengths[:2]))])


def _thinned(points: Array, distance: float) -> Array:
    from scipy.spatial import KDTree

    tree, kept = KDTree(points), np.ones(len(points), bool)
    for index, point in enumerate(points):
        if kept[index]:
            kept[tree.query_ball_point(point, distance)] = False
            kept[index] = True
    return points[kept]


def _border(corners: Array, edge: float) -> Array:
    """Even steps around a convex polygon, bulging a little so that no three lie on a line."""
    closed = np.vstack([corners, corners[:1]])
    along = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    steps = np.linspace(0, along[-1], max(8, int(along[-1] / (0.85 * edge)) + 1), endpoint=False)
    offsets = np.column_stack([np.interp(steps, along, side) for side in closed.T]) - corners.mean(
        axis=0
    )
    radius = np.linalg.norm(offsets, axis=1, keepdims=True)
    return corners.mean(axis=0) + offsets * (1 + 0.01 * (1 - radius / radius.max()))


def _lattice(low: Array, high: Array, spacing: float) -> Array:
    x, y = np.meshgrid(
        np.arange(low[0], high[0], spacing), np.arange(low[1], high[1], spacing * 0.75**0.5)
    )
    x[1::2] += spacing / 2
    return np.column_stack([x.ravel(), y.ravel()])
