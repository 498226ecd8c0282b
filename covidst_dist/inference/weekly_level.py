"""Each week's overall level, and how far each area lies above it.

The level is linearised. Much of a cell's error is then seen to be shared with it, and cancels.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.perturbation import centred_draws
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.quadrature import normal_rule
from covidst_dist.inference.solvers.base import Factor
from covidst_dist.model.latent import LatentModel

_MOST_ENTRIES_AT_ONCE = 4_000_000
_DRAWS = 16
_NODES, _WEIGHTS = normal_rule(3)


class WeeklyLevel:
    """The average over the areas with a count, by their size; over all if the week has none."""

    def __init__(self, latent: LatentModel) -> None:
        self._latent, observations = latent, latent.observations
        self._likelihood = observations.likelihood
        self._grid = latent.shape[::-1]
        size = np.nan_to_num(observations.size_by_cell).reshape(self._grid)
        counted = observations.on_cells(observations.size, 0.0).reshape(self._grid)
        for fallback in (size, 1.0):
            counted = np.where(counted.any(axis=1, keepdims=True), counted, fallback)
        self._sizes = counted / counted.sum(axis=1, keepdims=True)

    def subtract(self, predictor: Array) -> Array:
        """For predictors with the cells on the last axis."""
        grid = predictor.reshape(*predictor.shape[:-1], *self._grid)
        return (grid - self._level(self._likelihood.inverse_link(grid))).reshape(predictor.shape)

    def gap(self, predictor_mean: Array, variance: Array, third: Array) -> Array:
        """The gap's three moments, given the last two."""
        mean, sd = predictor_mean.reshape(self._grid), np.sqrt(variance).reshape(self._grid)
        risk = np.tensordot(
            _WEIGHTS, self._likelihood.inverse_link(mean + sd * _NODES[..., None]), 1
        )
        return np.stack([(mean - self._level(risk)).ravel(), variance, third])

    def shares(self, factor: Factor, point: Point) -> Array:
        """By cell, how much of the predictor's variance and third moment is left in the gap."""
        latent, pull, covariance = self._latent, self._pull(point), np.empty(self._grid)
        at_once = max(1, _MOST_ENTRIES_AT_ONCE // pull.size)
        for first in range(0, len(pull), at_once):
            weeks = np.arange(first, min(first + at_once, len(pull)))
            right = np.zeros((*self._grid, len(weeks)))
            right[weeks, :, weeks - first] = pull[weeks]
            solved = factor.solve(latent.gather(right.reshape(pull.size, -1)))
            covariance[weeks] = latent.predictor(solved).reshape(right.shape)[
                weeks, :, weeks - first
            ]
        # The differences can be tiny, so the variance must be this very factor's.
        return self._shares(factor.variances().predictor.reshape(self._grid), covariance, pull)

    def shares_from_draws(self, factor: Factor, point: Point) -> Array:
        """The same where a solve for every week would take too long."""
        latent, pull = self._latent, self._pull(point)
        variance, covariance = np.zeros((2, *self._grid))
        for draws in centred_draws(
            latent, factor, point.theta, point.sites, _DRAWS, np.random.default_rng(1)
        ):
            grid = latent.predictor(draws).T.reshape(-1, *self._grid)
            variance += (grid * grid).sum(axis=0)
            covariance += (grid * (pull * grid).sum(axis=-1, keepdims=True)).sum(axis=0)
        return self._shares(variance, covariance, pull)

    def _shares(self, variance: Array, covariance: Array, pull: Array) -> Array:
        of_level = (pull * covariance).sum(axis=1, keepdims=True)
        left = np.maximum(1 + (of_level - 2 * covariance) / variance, 1e-12)
        return np.stack([left, (1 - covariance / variance) ** 3]).reshape(2, -1)

    def _pull(self, point: Point) -> Array:
        """The slope of each week's level in each of its predictors."""
        mean, inverse_link = point.predictor[0].reshape(self._grid), self._likelihood.inverse_link
        pull = self._sizes * (inverse_link(mean + 0.01) - inverse_link(mean - 0.01)) + 1e-300
        return pull / pull.sum(axis=1, keepdims=True)

    def _level(self, risk: Array) -> Array:
        weighted = np.where(self._sizes > 0, risk, 0) * self._sizes
        return self._likelihood.link(weighted.sum(axis=-1, keepdims=True))
