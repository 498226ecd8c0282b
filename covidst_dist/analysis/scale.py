"""What a difference in the linear predictor means under each likelihood."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.model.likelihoods import LIKELIHOODS


@dataclass(frozen=True)
class Scale:
    #: The name of a contrast, and of the quantity that it compares.
    measure: str
    quantity: str
    is_ratio: bool

    def contrast(self, difference: Array) -> Array:
        """A difference in the predictor, as this scale's measure."""
        return np.exp(difference) if self.is_ratio else difference


RELATIVE_RISK = Scale("relative risk", "risk", is_ratio=True)
ODDS_RATIO = Scale("odds ratio", "odds", is_ratio=True)
DIFFERENCE = Scale("difference", "level", is_ratio=False)

_BY_MEASURE = {scale.measure: scale for scale in (RELATIVE_RISK, ODDS_RATIO, DIFFERENCE)}


def scale_of(fit: Fit) -> Scale:
    return _BY_MEASURE[LIKELIHOODS[fit.model["likelihood"]].measure]
