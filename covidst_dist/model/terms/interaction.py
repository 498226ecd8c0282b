"""Interactions: a structure over weeks times a structure over areas."""

from dataclasses import replace
from typing import NamedTuple

from covidst_dist.model.field import Field
from covidst_dist.model.terms import SPACE, Support, Term


class Interaction(NamedTuple):
    #: A time term's name, or None for the model's own structured one.
    in_time: str | None
    in_space: str

    def field(self, support: Support, in_time: Term) -> Field:
        (over_weeks,) = in_time.build(support, "interaction")
        (over_areas,) = SPACE[self.in_space].build(support, "interaction")
        return replace(
            over_weeks,
            term="interaction",
            axis="cell",
            across=over_areas.structure,
            across_shape=over_areas.shape,
            loadings=over_areas.loadings,
            sums_to_zero=self == ("iid", "iid"),
        )


#: The first four are Knorr-Held's.
INTERACTIONS = {
    "I": Interaction("iid", "iid"),
    "II": Interaction(None, "iid"),
    "III": Interaction("iid", "icar"),
    "IV": Interaction(None, "icar"),
    "matern_ar1": Interaction("ar1", "matern"),
}
