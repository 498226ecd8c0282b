"""Expectation propagation at one value of the hyperparameters.

Each likelihood term is replaced by a Gaussian site exp(b eta - w eta^2 / 2), chosen so that the
marginal of eta has the mean and variance that the true term would give it. At that fixed point the
evidence is stationary in the sites, so its gradient needs only the variances already at hand.
"""

from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import FitError
from covidst_dist.core.posterior import Cavities
from covidst_dist.inference.quadrature import tilt
from covidst_dist.inference.solvers.base import Factor, Solver, Variances
from covidst_dist.model.latent import LatentModel

#: Sweeps end when the next would move the posterior by less than this many squared sds in all.
TOLERANCE = 0.01
_MOST_SWEEPS = 60
_STEP = 1e-4


class Point(NamedTuple):
    """The conditional posterior at theta. It holds arrays only, so that it can be checkpointed."""

    theta: Array
    #: Theta in the coordinates to which the gradient and the information refer.
    position: Array
    log_density: float
    gradient: Array
    #: A cheap overestimate of the curvature, from which the search starts.
    information: Array
    #: w and b, by observation.
    sites: Array
    #: The mean and the variance, by observation.
    cavities: Array
    #: The mean, the variance and the third central moment, by cell.
    predictor: Array
    #: The mean and the variance of the reported terms and the coefficients.
    effects: Array
    #: How far the sites are from their fixed point, in the units of the tolerance.
    residual: float
    sweeps: int


class _Sweep(NamedTuple):
    mean: Array
    variances: Variances
    #: All of the log evidence but the prior's determinant.
    log_evidence: float
    cavities: Array
    predictor: Array
    spread_scores: Array
    next_sites: Array
    residual: float


class Propagation:
    def __init__(self, latent: LatentModel, solver: Solver) -> None:
        self.latent, self.solver = latent, solver
        self._batches = list(latent.observations.batches())

    def first_sites(self, theta: Array) -> Array:
        peak, precision = self.latent.observations.peak(
            self.latent.spread(self.latent.values(theta))
        )
        return np.stack([precision, precision * peak])

    def factorise(self, theta: Array, sites: Array) -> Factor:
        weights = self.latent.weights(self.latent.values(theta))
        return self.solver.factorise(weights, self.latent.observations.on_cells(sites[0], 0.0))

    def settle(self, theta: Array, sites: Array, tolerance: float = TOLERANCE) -> Point:
        """Update all sites together until they stop moving, more gently if they swing."""
        if not self.latent.observations.likelihood.discrete:
            sites = self.first_sites(theta)
        damping, last_residual, sweeps = 1.0, np.inf, 0
        while sweeps < _MOST_SWEEPS:
            sweep = self._sweep(theta, sites)
            sweeps += 1
            if not np.isfinite(sweep.residual + sweep.log_evidence):
                raise FitError(
                    "The fit broke down numerically. Check the counts and expected counts for "
                    "extreme values, or try a simpler model or `engine: nuts`."
                )
            if sweep.residual < tolerance:
                break
            swinging = sweep.residual > last_residual
            damping = max(damping / 2, 0.1) if swinging else min(damping * 1.2, 1.0)
            last_residual = sweep.residual
            sites = sites + damping * (sweep.next_sites - sites)
        effects = np.concatenate(list(self.latent.effects(sweep.mean).values()))
        return Point(
            theta,
            theta,
            *self._log_density(theta, sweep),
            sweep.next_sites,
            sweep.cavities,
            sweep.predictor,
            np.stack([effects, sweep.variances.effects]),
            sweep.residual,
            sweeps,
        )

    def cavities(self, point: Point, weight: float) -> Cavities:
        mean, variance = by_cell = point.predictor[:2].copy()
        by_cell[:, self.latent.observations.cells] = point.cavities
        return Cavities(weight, mean, variance, self.latent.spread(self.latent.values(point.theta)))

    def _sweep(self, theta: Array, sites: Array) -> _Sweep:
        latent, observations = self.latent, self.latent.observations
        values, cells = latent.values(theta), observations.cells
        factor = self.factorise(theta, sites)
        variances = factor.variances()
        w, b = sites
        mean = factor.solve(latent.gather(observations.on_cells(b, 0.0)))
        m, v = latent.predictor(mean)[cells], variances.predictor[cells]
        kept = np.maximum(1 - w * v, 1e-12)
        cavities = np.stack([m - v / kept * (b - w * m), v / kept])
        *moments, log_evidence, scores = self._tilt(cavities, latent.spread(values))
        log_evidence += ((m - cavities[0]) ** 2 / cavities[1] - np.log(kept)) / 2
        penalty = latent.weights(values) @ self._squares(mean)

        next_w = np.maximum(1 / moments[1] - 1 / cavities[1], 0.0)
        next_b = next_w * moments[0] + (moments[0] - cavities[0]) / cavities[1]
        # Small pulls on many cells add up, so the move of the mean is solved for, not summed.
        pull = latent.gather(observations.on_cells(next_b - b - (next_w - w) * m, 0.0))
        move = factor.solve(pull)
        predictor = np.stack(
            [latent.predictor(mean + move), variances.predictor, 0 * variances.predictor]
        )
        predictor[1:, cells] = moments[1:]
        return _Sweep(
            mean + move,
            variances,
            log_evidence.sum() - (penalty + factor.log_det) / 2,
            cavities,
            predictor,
            scores,
            np.stack([next_w, next_b]),
            pull @ move + (((next_w - w) * v) ** 2).sum() / 2,
        )

    def _tilt(self, cavities: Array, spread: float) -> Array:
        """By observation: three moments, the log evidence, and its slope in log spread."""
        found = np.zeros((5, cavities.shape[1]))
        for batch in self._batches:
            tilted = tilt(batch, cavities[0, batch.rows], cavities[1, batch.rows], spread)
            found[:4, batch.rows] = *tilted.moments(), tilted.log_evidence
            if spread:
                up, down = (
                    batch.log_density(tilted.eta, spread * np.exp(h)) for h in (_STEP, -_STEP)
                )
                found[4, batch.rows] = tilted.expect(up - down) / (2 * _STEP)
        return found

    def _squares(self, mean: Array) -> Array:
        """|B_k x|^2, by piece."""
        latent = self.latent
        return np.bincount(latent.piece_of_row, (latent.root @ mean) ** 2)

    def _log_density(self, theta: Array, sweep: _Sweep) -> tuple[float, Array, Array]:
        """The log posterior density of theta, its gradient and the information."""
        latent, fields = self.latent, self.latent.fields

        def parts(at: Array) -> Array:
            values = latent.values(at)
            log_dets = [field.log_det(values) for field in fields]
            log_spread = np.log(latent.spread(values) or 1.0)
            return np.array([latent.log_prior(at), log_spread, *log_dets, *latent.weights(values)])

        here, cuts = parts(theta), [1, 2, 2 + len(fields)]
        steps = _STEP * np.eye(len(theta))
        slopes = np.array([parts(theta + h) - parts(theta - h) for h in steps]) / (2 * _STEP)
        log_prior, _, log_dets, weights = np.split(here, cuts)
        d_prior, d_spread, d_log_dets, d_weights = np.split(slopes.reshape(-1, len(here)), cuts, 1)
        squares, traces, scores = (
            self._squares(sweep.mean),
            sweep.variances.traces,
            sweep.spread_scores,
        )
        gradient = (d_prior + d_spread * scores.sum()).ravel()
        gradient += (d_log_dets.sum(axis=1) - d_weights @ (squares + traces)) / 2

        ranks = np.array([field.rank for field in fields])
        # A field's degrees of freedom plus its penalty: each is half the curvature at the mode.
        used = ranks + np.bincount(latent.field_of_piece, weights * (squares - traces))[:-1]
        used = np.maximum(used, 0)
        information = (d_log_dets * used / (4 * ranks**2)) @ d_log_dets.T + np.eye(len(theta)) / 2
        information += (
            min(scores @ scores, 2 * len(scores) + abs(scores.sum())) * d_spread @ d_spread.T
        )
        for field, amount in zip(fields, used, strict=True):
            for name in filter(None, (field.shape, field.across_shape)):
                shape = list(latent.priors).index(name)
                information[shape, shape] += amount / 200
        return sweep.log_evidence + log_prior[0] + log_dets.sum() / 2, gradient, information
