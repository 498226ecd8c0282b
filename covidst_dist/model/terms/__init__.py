"""The latent terms, by the names that sweep files use.

A term is built from the graph or the number of weeks, and from the prefix of its hyperparameters.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from covidst_dist.model.field import Field
from covidst_dist.model.terms import ar1, bym, icar, iid, leroux, random_walk


class Term(NamedTuple):
    fields: Callable[[Any, str], list[Field]]
    #: The hyperparameters, without the prefix.
    parameters: tuple[str, ...] = ("sd",)
    #: Whether it ties an area to its neighbours, or a week to the last.
    structured: bool = True
    fewest_weeks: int = 1


SPACE = {
    "iid": Term(iid.by_area, structured=False),
    "icar": Term(icar.fields),
    "leroux": Term(leroux.fields, ("sd", "lambda")),
    "bym": Term(bym.classic, ("sd", "iid_sd")),
    "bym2": Term(bym.scaled, ("sd", "phi")),
}

TIME = {
    "iid": Term(iid.by_week, structured=False, fewest_weeks=2),
    "rw1": Term(random_walk.first_order, fewest_weeks=2),
    "rw2": Term(random_walk.second_order, fewest_weeks=3),
    "ar1": Term(ar1.fields, ("sd", "rho"), fewest_weeks=2),
}
