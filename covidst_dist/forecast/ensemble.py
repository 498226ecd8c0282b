"""A weighted mean of the forecasters, with weights from forecasts whose outcomes are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, PLACES, Forecast
from covidst_dist.forecast.scores import quantile_losses

#: The weights rest on this many of the latest weeks, and are equal until there are the fewest.
MEMORY_WEEKS = 16
_FEWEST_WEEKS = 4
#: What the squared distance from equal weights costs, in units of one week's loss.
_PULL_TO_EQUAL = 0.1


class Members(NamedTuple):
    """Every forecaster's forecast of one week."""

    #: That week's position.
    week: int
    #: By forecaster and area, and then level.
    means: Array
    quantiles: Array


def combine(
    names: Sequence[str], now: Members, past: Sequence[Members], history: History
) -> Forecast:
    """The same weights serve the mean and each quantile."""
    weights = _weights(len(names), past, history)
    # Rounding must not part equal quantiles, which decide whether an interval covers a count.
    lowest, highest = now.quantiles.min(axis=0), now.quantiles.max(axis=0)
    return Forecast(
        np.clip(weights @ now.means, 0, history.largest),
        np.clip(np.tensordot(weights, now.quantiles, 1), lowest, highest),
        details=dict(zip(names, weights.tolist(), strict=True)),
    )


def _weights(size: int, past: Sequence[Members], history: History) -> Array:
    """Not negative and adding up to 1, they minimise the weighted interval score of past weeks.

    Each week's score is taken relative to the root of its size and of the usual size, so that a
    peak counts for more than a lull, and not for everything.
    """
    # Every sweep imports this file, and only an ensemble need wait for this.
    from scipy.optimize import minimize

    equal = np.full(size, 1 / size)
    weeks = []
    for members in past:
        observed = history.values[:, members.week]
        if (known := np.isfinite(observed)).any():
            weeks.append((observed[known], members.quantiles[:, known][:, :, PLACES]))
    sizes = np.array([quantile_losses(y, np.tensordot(equal, q, 1)).sum() for y, q in weeks])
    if len(weeks) < _FEWEST_WEEKS or size == 1 or not sizes.any():
        return equal
    scales = np.sqrt(np.maximum(sizes, 1e-3 * sizes.mean()) * sizes.mean())
    errors = np.concatenate(
        [(y[:, None] - q) / scale for (y, q), scale in zip(weeks, scales, strict=True)], axis=1
    ).reshape(size, -1)
    levels = np.resize(LEVELS[PLACES], errors.shape[1])

    def loss(weights: Array) -> tuple[float, Array]:
        slope = errors @ (2 * (levels - (weights @ errors < 0)) / len(PLACES))
        away = weights - equal
        return slope @ weights + _PULL_TO_EQUAL * away @ away, slope + 2 * _PULL_TO_EQUAL * away

    found = minimize(
        loss,
        equal,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * size,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
    )
    weights = np.where(found.x > 1e-6, found.x, 0.0)
    return weights / weights.sum()
