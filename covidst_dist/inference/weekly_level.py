"""Each week's overall level, and how far each area lies above it."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Marginals
from covidst_dist.inference.quadrature import normal_rule
from covidst_dist.inference.solvers.base import Factor
from covidst_dist.model.latent import LatentModel

_MOST_ENTRIES_AT_ONCE = 4_000_000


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
        self._shares = counted / counted.sum(axis=1, keepdims=True)

    def subtract(self, predictor: Array) -> Array:
        """For predictors with the cells on the last axis."""
        grid = predictor.reshape(*predictor.shape[:-1], *self._grid)
        return (grid - self._level(self._likelihood.inverse_link(grid))).reshape(predictor.shape)

    def subtract_from_marginals(
        self, predictor: Marginals, factor: Factor, conditional_variance: Array
    ) -> Marginals:
        """The level is linearised, and its covariance with each cell is solved for.

        The factor holds at one value of the hyperparameters, where the predictor has the given
        variance.
        """
        mean, sd = predictor.mean.reshape(self._grid), predictor.sd.reshape(self._grid)
        inverse_link = self._likelihood.inverse_link
        pull = self._shares * (inverse_link(mean + 0.01) - inverse_link(mean - 0.01)) + 1e-300
        pull /= pull.sum(axis=1, keepdims=True)
        covariance = self._covariance_with_level(factor, pull)
        variance = conditional_variance.reshape(self._grid)
        gap = variance - 2 * covariance + (pull * covariance).sum(axis=1, keepdims=True)
        kept = np.maximum(gap / variance, 1e-12)
        gap_sd = sd * np.sqrt(kept)
        nodes, weights = normal_rule(3)
        risk = np.tensordot(weights, inverse_link(mean + gap_sd * nodes[..., None]), 1)
        skew = predictor.skew * np.minimum(kept, 1).ravel() ** 1.5
        return Marginals((mean - self._level(risk)).ravel(), gap_sd.ravel(), skew)

    def _level(self, risk: Array) -> Array:
        weighted = np.where(self._shares > 0, risk, 0) * self._shares
        return self._likelihood.link(weighted.sum(axis=-1, keepdims=True))

    def _covariance_with_level(self, factor: Factor, pull: Array) -> Array:
        latent, covariance = self._latent, np.empty(self._grid)
        at_once = max(1, _MOST_ENTRIES_AT_ONCE // pull.size)
        for first in range(0, len(pull), at_once):
            weeks = np.arange(first, min(first + at_once, len(pull)))
            right = np.zeros((*self._grid, len(weeks)))
            right[weeks, :, weeks - first] = pull[weeks]
            solved = factor.solve(latent.gather(right.reshape(pull.size, -1)))
            covariance[weeks] = latent.predictor(solved).reshape(right.shape)[
                weeks, :, weeks - first
            ]
        return covariance
