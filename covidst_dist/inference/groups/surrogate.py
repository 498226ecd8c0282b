"""The Gaussian model that proposes every move, and the error by which the move is then judged."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.triangular import cholesky, half_log_det
from covidst_dist.model.groups import path_effects
from covidst_dist.model.maths import Number

_LEAST_PRECISION = 1e-6


class Sites(NamedTuple):
    """By area and week: a predictor, and the log likelihood's slope and curvature about it."""

    centre: Number
    slope: Number
    precision: Number

    @classmethod
    def at(cls, design: Design, data: Data, eta: Array, theta: Array) -> "Sites":
        slope_at = jax.grad(lambda eta: design.log_likelihood(data, eta, theta).sum())
        slope, bend = jax.jvp(slope_at, (eta,), (jnp.ones_like(eta),))
        return cls(eta, slope, -bend)


class Surrogate:
    """Each count stands in as a measurement `target` of the predictor, with a fixed precision.

    While annealing, `heat` is the sd of extra noise in every cell, and the error is ignored. On a
    ladder's higher rungs the error, and the evidence with the paths integrated out, are raised to
    a `power` below 1.
    """

    def __init__(
        self, design: Design, data: Data, sites: Sites, heat: Number = 0.0, power: Number = 1.0
    ) -> None:
        self.design, self.data, self._heat, self.power = design, data, heat, power
        # Uncorrected, a Newton step from far below a count would overshoot it.
        reach = 1 + jnp.abs(data.peak - sites.centre)
        least = jnp.where(heat == 0, 0.0, jnp.abs(sites.slope) / reach) + _LEAST_PRECISION
        precision = jnp.maximum(sites.precision, least)
        self.target = sites.centre + sites.slope / precision
        self._precision = precision * data.observed

    def noise_variance(self, theta: Array) -> Array:
        return self.design.values(theta).get("interaction_sd", 0.0) ** 2 + self._heat**2

    def weights(self, theta: Array) -> Array:
        """The targets' precisions once the type I term is integrated out."""
        return self._precision / (1 + self._precision * self.noise_variance(theta))

    def noise_evidence(self, theta: Array, residual: Array) -> Array:
        """The log density of these residuals of the targets, as noise alone."""
        weights = self.weights(theta)
        by_cell = jnp.log(jnp.where(self.data.observed, weights, 1)) - weights * residual**2
        return by_cell.sum() / 2

    def smooth(self, state: State) -> Array:
        """The predictor without the type I term."""
        return state.level + path_effects(self.data.covariates, state.group, state.coefficients)

    def predictor(self, smooth: Array, noise: Array, theta: Array) -> Array:
        variance = self.noise_variance(theta)
        kept = 1 / (1 + self._precision * variance)
        return smooth + (1 - kept) * (self.target - smooth) + jnp.sqrt(variance * kept) * noise

    def error(self, smooth: Array, noise: Array, theta: Array) -> Array:
        """By area: the true log likelihood less the surrogate's."""
        eta = self.predictor(smooth, noise, theta)
        true = self.design.log_likelihood(self.data, eta, theta)
        by_cell = true + self._precision * (self.target - eta) ** 2 / 2
        # A product, so that a proposal that is not finite is refused even while annealing.
        return by_cell.sum(axis=1) * jnp.where(self._heat == 0, self.power, 1e-100)


class Evidence(NamedTuple):
    """What the areas of each group say about its coefficients, given the other terms."""

    #: By group, covariate, week and covariate.
    information: Array
    #: By group, covariate and week.
    score: Array

    @classmethod
    def of(cls, surrogate: Surrogate, group: Array, weights: Array, residual: Array) -> "Evidence":
        x, members = surrogate.data.covariates, jax.nn.one_hot(group, surrogate.design.groups)
        weighted = weights[:, None] * x
        return cls(
            jnp.tensordot(members.T, weighted[..., None] * x.swapaxes(1, 2)[:, None], 1),
            jnp.tensordot(members.T, weighted * residual[:, None], 1),
        )

    def factor(self, design: Design, included: Array, piece_weights: Array) -> Array:
        """By group, the Cholesky factor of the precision of its paths laid end to end."""
        same_week, same_column = jnp.eye(design.weeks), jnp.eye(design.columns)
        prior = jnp.tensordot(piece_weights, design.path_pieces, 1)
        prior = jnp.where(included[..., None, None] > 0, prior, same_week)
        information = self.information * included[:, :, None, None] * included[:, None, None, :]
        precision = (
            information[..., None] * same_week[:, None, :]
            + prior[:, :, :, None, :] * same_column[:, None, :, None]
        )
        size = design.columns * design.weeks
        return cholesky(precision.reshape(design.groups, size, size))

    def included_score(self, included: Array) -> Array:
        return (self.score * included[..., None]).reshape(len(included), -1)


def path_evidence(included: Array, log_dets: Array, factor: Array, centre: Array) -> Array:
    """By group, what its paths add to the log density of the targets, once integrated out."""
    of_priors = jnp.where(included > 0, log_dets, 0.0).sum(axis=1)
    return of_priors + (centre**2).sum(axis=1) / 2 - half_log_det(factor)
