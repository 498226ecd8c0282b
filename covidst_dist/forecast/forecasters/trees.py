"""What the tree forecasters share: their examples, their tuning and their intervals.

An example is an area and a week, with the count that came `lead` weeks later. Trees cannot follow
a line beyond what they have seen, so they correct a small regression on the area's excesses, given
the overall level of the week ahead. That level comes from `trend`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from covidst_dist.core.arrays import Array
from covidst_dist.forecast import features
from covidst_dist.forecast.history import History
from covidst_dist.forecast.levels import overall_level
from covidst_dist.forecast.predictive import Forecast, Predictor, through_likelihood
from covidst_dist.forecast.trend import forecast_level

#: Settings, and what predicts the correction with them.
Candidate = tuple[dict[str, Any], Callable[[Array], Array]]
#: From x, y, weights and a seed. Given settings too, it yields only that candidate, at full size.
Learner = Callable[[Array, Array, Array, int, dict[str, Any] | None], Iterable[Candidate]]

_MOST_EXAMPLES = 12_000
_MOST_SHUFFLED = 500
#: The latest quarter of the examples' weeks judges the settings, but no more than this many.
_MOST_JUDGING_WEEKS = 26
#: No example counts as more precise than this, on the link scale.
_LEAST_SD = 0.2
_RIDGE = 20.0
_FARTHEST_ERROR = 4.0
_DISPERSION_HALF_LIFE = 13


@dataclass(frozen=True)
class _Examples:
    x: Array
    #: Of the week ahead.
    level: Array
    count: Array
    size: Array
    week: Array
    #: How many examples each stands for, where only some are kept.
    multiple: Array

    def where(self, chosen: Array) -> "_Examples":
        return _Examples(*(getattr(self, each.name)[chosen] for each in fields(self)))


class _Baseline:
    """A ridge regression by quasi-likelihood on the first `excesses` columns."""

    def __init__(self, history: History, examples: _Examples, excesses: int) -> None:
        self._history, self._slopes = history, np.full(excesses, 0.5 / excesses)
        x = examples.x[:, :excesses]
        for _ in range(6):
            errors, weights = self.errors(examples)
            weighted = x.T * weights
            self._slopes += np.linalg.solve(
                weighted @ x + _RIDGE * np.eye(excesses), weighted @ errors - _RIDGE * self._slopes
            )

    def rate(self, x: Array, level: Array | float, correction: Array | float = 0.0) -> Array:
        """A correction is a step on the link scale, taken along the tangent as errors are."""
        rate = self._history.likelihood.inverse_link(
            level + x[:, : len(self._slopes)] @ self._slopes
        )
        highest = 1 - (1 - rate) / 10 if self._history.is_share else np.inf
        return np.clip(rate + _variance(self._history, rate) * correction, rate / 10, highest)

    def errors(self, examples: _Examples) -> tuple[Array, Array]:
        """On the link scale, with outliers drawn in, and their weights."""
        rate = self.rate(examples.x, examples.level)
        variance = _variance(self._history, rate)
        errors = (examples.count / examples.size - rate) / variance
        precision = _precision(examples.size * variance)
        typical = np.minimum(errors**2 * precision, 25).mean() ** 0.5
        # A lone case where next to none was expected is no outlier.
        reach = _FARTHEST_ERROR * max(typical, 1) * np.maximum(precision**-0.5, 1 / precision)
        return np.clip(errors, -reach, reach), precision * examples.multiple


def forecast_with(
    learner: Learner, history: History, lead: int, rng: np.random.Generator
) -> Forecast:
    level = overall_level(history)
    trend = forecast_level(history, level, lead)
    ahead = trend.ahead(level, lead)
    excesses = features.excesses(history, level)
    columns = excesses | _other_columns(history, level, ahead)
    examples = _examples(history, columns, ahead, lead, rng)
    # A column with one value or none among the examples has nothing to teach.
    is_used = np.fmax.reduce(examples.x) > np.fmin.reduce(examples.x)
    is_used[: len(excesses)] = True
    names = [name for name, used in zip(columns, is_used, strict=True) if used]
    examples = _Examples(**vars(examples) | {"x": examples.x[:, is_used]})
    seed = int(rng.integers(2**31))

    weeks = np.unique(examples.week)
    is_latest = examples.week >= weeks[-np.clip(len(weeks) // 4, 1, _MOST_JUDGING_WEEKS)]
    earlier, latest = examples.where(~is_latest), examples.where(is_latest)
    trial = _Baseline(history, earlier, len(excesses))
    errors, weights = trial.errors(latest)
    settings, predict = min(
        learner(earlier.x, *trial.errors(earlier), seed, None),
        key=lambda candidate: weights @ (errors - candidate[1](latest.x)) ** 2,
    )
    rates = trial.rate(examples.x, examples.level)
    rates[is_latest] = trial.rate(latest.x, latest.level, predict(latest.x))
    spread = _dispersion(history, examples, rates)
    importance = _importance(history, trial, predict, latest, rng)

    baseline = _Baseline(history, examples, len(excesses))
    ((_, predict),) = learner(examples.x, *baseline.errors(examples), seed, settings)
    now = np.column_stack([columns[name][:, -1] for name in names])
    eta = history.likelihood.link(baseline.rate(now, trend.level, predict(now)))
    return Forecast(
        *through_likelihood(history, lead, Predictor(eta, 0 * eta, spread), trend.sd, rng),
        importance=dict(zip(names, importance.tolist(), strict=True)),
        details=settings | {"dispersion_sd": spread},
    )


def _other_columns(history: History, level: Array, ahead: Array) -> features.Features:
    columns = features.latest_values(history) | features.testing(history)
    if not history.is_share:
        columns["log size"] = np.log(history.latest_size)
    columns["overall level ahead"] = np.broadcast_to(ahead, history.size.shape)
    columns["overall growth ahead"] = np.broadcast_to(ahead - level, history.size.shape)
    for name, values in features.user_columns(history).items():
        # What tells areas apart is how they stand among the others that week.
        standing = features.within_week(values)
        columns[name] = standing if standing.any() else values
    return columns


def _examples(
    history: History, columns: features.Features, ahead: Array, lead: int, rng: np.random.Generator
) -> _Examples:
    """Of too many, a sample in which the informative ones are the likeliest."""
    count, size = history.count[:, lead:], history.size[:, lead:]
    area, week = np.nonzero(np.isfinite(count))
    chance = np.ones(len(area))
    if len(area) > _MOST_EXAMPLES:
        rate = history.likelihood.inverse_link(ahead[week])
        precision = _precision(size[area, week] * _variance(history, rate))
        chance = np.minimum(_MOST_EXAMPLES * precision / precision.sum(), 1)
        # The judging weeks must not be lost, however few cases they have.
        chance = np.maximum(chance, _MOST_EXAMPLES / 10 / len(area))
        kept = rng.random(len(area)) < chance
        area, week, chance = area[kept], week[kept], chance[kept]
    x = np.column_stack([values[area, week] for values in columns.values()])
    return _Examples(x, ahead[week], count[area, week], size[area, week], week, 1 / chance)


def _dispersion(history: History, examples: _Examples, rates: Array) -> float:
    """The most probable one, with recent weeks counting most."""
    likelihood, eta = history.likelihood, history.likelihood.link(rates)
    age = examples.week.max() - examples.week
    weights = examples.multiple * 0.5 ** (age / _DISPERSION_HALF_LIFE)

    def loss(log_spread: float) -> float:
        spread = float(np.exp(log_spread))
        density = likelihood.log_density(examples.count, examples.size, eta, spread)
        # An exponential prior keeps it from 0 where there are too few cases to tell.
        return -(weights @ density) - log_spread + 4 * spread

    found = minimize_scalar(loss, bounds=(-6, 1.5), method="bounded", options={"xatol": 0.01})
    return float(np.exp(found.x))


def _importance(
    history: History,
    baseline: _Baseline,
    predict: Callable[[Array], Array],
    examples: _Examples,
    rng: np.random.Generator,
) -> Array:
    """By column: the relative rise in squared error when its values are shuffled."""
    some = examples.where(rng.permutation(len(examples.x))[:_MOST_SHUFFLED])
    rows, columns = some.x.shape
    shuffled = np.tile(some.x, (columns + 1, 1, 1))
    for column in range(columns):
        shuffled[column, :, column] = rng.permutation(some.x[:, column])
    x = shuffled.reshape(-1, columns)
    rates = baseline.rate(x, np.tile(some.level, columns + 1), predict(x)).reshape(-1, rows)
    weights = baseline.errors(some)[1] / _variance(history, baseline.rate(some.x, some.level)) ** 2
    losses = (some.count / some.size - rates) ** 2 @ weights
    return losses[:-1] / losses[-1] - 1 if losses[-1] > 0 else np.zeros(columns)


def _variance(history: History, rate: Array) -> Array:
    """Of one trial or one person, and so the slope of the rate in the predictor."""
    return np.maximum(rate * (1 - rate) if history.is_share else rate, 1e-30)


def _precision(information: Array) -> Array:
    return 1 / (1 / information + _LEAST_SD**2)
