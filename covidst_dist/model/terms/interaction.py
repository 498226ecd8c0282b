"""Knorr-Held's interactions: a structure over weeks times a structure over areas."""

from dataclasses import replace
from typing import NamedTuple

from covidst_dist.core.graph import Graph
from covidst_dist.model.field import Field
from covidst_dist.model.terms import Term, icar, iid


class Interaction(NamedTuple):
    structured_in_time: bool
    structured_in_space: bool

    def field(self, graph: Graph, weeks: int, in_time: Term) -> Field:
        (over_weeks,) = in_time.fields(weeks, "interaction")
        return replace(
            over_weeks,
            term="interaction",
            axis="cell",
            across=icar.structure(graph) if self.structured_in_space else iid.structure(graph.size),
            sums_to_zero=not (self.structured_in_time or self.structured_in_space),
        )


INTERACTIONS = {
    "I": Interaction(False, False),
    "II": Interaction(True, False),
    "III": Interaction(False, True),
    "IV": Interaction(True, True),
}
