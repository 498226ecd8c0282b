"""Independent effects."""

from operator import itemgetter

from scipy import sparse

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field, Structure, fixed_shape, no_sums


def structure(size: int) -> Structure:
    return fixed_shape(sparse.eye_array(size, format="csr"), no_sums(size))


def by_area(graph: Graph, prefix: str) -> list[Field]:
    return [Field("space", "area", structure(graph.size), itemgetter(f"{prefix}_sd"))]


def by_week(weeks: int, prefix: str) -> list[Field]:
    return [Field("time", "week", structure(weeks), itemgetter(f"{prefix}_sd"))]
