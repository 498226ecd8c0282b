"""An iCAR plus independent effects: with an sd each (BYM), or one sd and a share (BYM2)."""

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field
from covidst_dist.model.terms import icar, iid


def classic(graph: Graph, prefix: str) -> list[Field]:
    return icar.fields(graph, prefix) + iid.by_area(graph, f"{prefix}_iid")


def scaled(graph: Graph, prefix: str) -> list[Field]:
    sd, phi = f"{prefix}_sd", f"{prefix}_phi"
    return [
        Field("space", "area", icar.structure(graph), lambda v: v[sd] * v[phi] ** 0.5),
        Field("space", "area", iid.structure(graph.size), lambda v: v[sd] * (1 - v[phi]) ** 0.5),
    ]
