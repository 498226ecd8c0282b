"""What an engine hands to scoring. Arrays run over cells, through the areas week by week."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from covidst_dist.core.arrays import Array

#: The median and the ends of the 95% interval.
LEVELS = (0.5, 0.025, 0.975)


class Marginals(NamedTuple):
    mean: Array
    sd: Array
    skew: Array | float = 0.0


class Cavities(NamedTuple):
    """At one value of the hyperparameters, each cell's predictor given all other cells' counts."""

    weight: float
    mean: Array
    variance: Array
    #: The likelihood's own hyperparameter.
    spread: float


class Draws(NamedTuple):
    #: By draw and observation.
    predictor: Array
    spread: Array


@dataclass(frozen=True)
class Posterior:
    predictor: Marginals
    #: The predictor less that week's overall level.
    in_week: Marginals
    #: The probability of a risk above 1, and of one above that week's level.
    exceedance: Array
    exceedance_in_week: Array
    #: Each latent term, and `coefficient`.
    effects: dict[str, Marginals]
    #: By level and term.
    coefficient_quantiles: Array
    #: The coefficients of restricted regression.
    restricted: Marginals
    #: By name, at each level.
    hyperparameters: dict[str, Array]
    cavities: list[Cavities]
    #: How each observed predictor is distributed: a sampler's draws, or else three coefficients by
    #: observation, which reshape its cavity times its likelihood.
    observed: Draws | Array
    diagnostics: dict[str, Any]
    #: What joint draws are later made from: variables of the stored fit, with their dimensions.
    state: dict[str, tuple[tuple[str, ...], Array]]
    #: Where variances come from draws, the cavities at one point from all, and from each half.
    halves: Sequence[Cavities] = ()
