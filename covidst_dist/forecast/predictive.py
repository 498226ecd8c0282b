"""A forecast of one week, and how a model of the predictor becomes one."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.history import History, carried_forward
from covidst_dist.forecast.levels import silence_sd
from covidst_dist.inference.quadrature import NODES, WEIGHTS

#: Those of the forecast hubs.
LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
#: The places among them of those that are tabulated and scored, by column.
REPORTED = {"q025": 1, "q25": 6, "q50": 11, "q75": 16, "q975": 21}
PLACES = list(REPORTED.values())
_DRAWS = 2000
_AREAS_AT_ONCE = 500
_WEEKS_OF_TRIALS = 12
#: NumPy cannot draw a Poisson count much beyond this.
_LARGEST_MEAN = 1e14


@dataclass(frozen=True)
class Forecast:
    mean: Array
    #: By area and level.
    quantiles: Array
    #: By feature: how much worse the latest weeks are forecast with its values shuffled.
    importance: dict[str, float] = field(default_factory=dict)
    #: What was tuned or estimated.
    details: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class Predictor(NamedTuple):
    """By area: a normal predictor for the week ahead, given the central overall level."""

    mean: Array
    sd: Array
    #: The likelihood's dispersion about it.
    spread: float


def suppression_errors(history: History) -> Array:
    """By area and level: what the middle of a range hides, if the last count was suppressed."""
    width = history.upper - history.lower
    # Each whole count in the range takes up 1.
    width = (width + (width > 0)) / (history.size if history.is_share else 1)
    return np.nan_to_num(carried_forward(width)[:, -1:]) * (LEVELS - 0.5)


def through_likelihood(
    history: History, lead: int, predictor: Predictor, level_sd: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The mean and the quantiles of the target.

    Doubt about the overall level, and about an area that has fallen silent, widens the quantiles
    alone: on a log scale its far tail would decide the mean. The trials ahead are unknown, so they
    vary as they lately have over this lead.
    """
    likelihood, size = history.likelihood, history.latest_size
    standard = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)[:, None]
    changes = np.log(size[:, lead:] / size[:, :-lead])[:, -_WEEKS_OF_TRIALS:].ravel()
    sd = np.hypot(np.hypot(predictor.sd, level_sd), silence_sd(history))
    quantiles = []
    for first in range(0, len(size), _AREAS_AT_ONCE):
        some = slice(first, first + _AREAS_AT_ONCE)
        eta = predictor.mean[some] + sd[some] * standard
        sizes = size[some, -1]
        if history.is_share:
            sizes = sizes * np.exp(rng.choice(np.r_[changes, -changes], eta.shape))
            sizes = np.maximum(sizes.round(), 1)
        else:
            eta = np.minimum(eta, np.log(_LARGEST_MEAN / sizes))
        draws = likelihood.sample(sizes, eta, predictor.spread, rng)
        values = draws / sizes if history.is_share else draws
        quantiles.append(np.quantile(values, LEVELS, axis=0, method="inverted_cdf").T)
    rate = WEIGHTS @ likelihood.inverse_link(predictor.mean + predictor.sd * NODES)
    return rate if history.is_share else rate * size[:, -1], np.concatenate(quantiles)
