"""The latent terms, by the names that sweep files use."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field
from covidst_dist.model.mesh import Mesh
from covidst_dist.model.terms import ar1, bym, icar, iid, leroux, matern, random_walk


class Support(NamedTuple):
    """What terms are built on."""

    graph: Graph
    weeks: int
    mesh: Mesh | None = None


class Term(NamedTuple):
    #: From its part of the support, and the prefix of its hyperparameters.
    fields: Callable[[Any, str], list[Field]]
    on: Literal["graph", "weeks", "mesh"]
    #: The hyperparameters, without the prefix.
    parameters: tuple[str, ...] = ("sd",)
    #: Whether it ties an area to those near it, or a week to the last.
    structured: bool = True
    fewest_weeks: int = 1

    def build(self, support: Support, prefix: str) -> list[Field]:
        return self.fields(getattr(support, self.on), prefix)


SPACE = {
    "iid": Term(iid.by_area, "graph", structured=False),
    "icar": Term(icar.fields, "graph"),
    "leroux": Term(leroux.fields, "graph", ("sd", "lambda")),
    "bym": Term(bym.classic, "graph", ("sd", "iid_sd")),
    "bym2": Term(bym.scaled, "graph", ("sd", "phi")),
    "matern": Term(matern.fields, "mesh", ("sd", "range")),
}

TIME = {
    "iid": Term(iid.by_week, "weeks", structured=False, fewest_weeks=2),
    "rw1": Term(random_walk.first_order, "weeks", fewest_weeks=2),
    "rw2": Term(random_walk.second_order, "weeks", fewest_weeks=3),
    "ar1": Term(ar1.fields, "weeks", ("sd", "rho"), fewest_weeks=2),
}
