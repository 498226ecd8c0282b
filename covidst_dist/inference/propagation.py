"""Expectation propagation at one value of the hyperparameters.

Each likelihood term is replaced by a Gaussian site exp(b eta - w eta^2 / 2), chosen so that the
marginal of eta has the mean and variance that the true term would give it. At that fixed point the
evidence is stationary in the sites, so its gradient needs only the variances already at hand.
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import FitError
from covidst_dist.core.posterior import Cavities
from covidst_dist.core.threads import side_by_side
from covidst_dist.inference.gradient import prior_terms_and_slopes
from covidst_dist.inference.quadrature import over_batches, tilt
from covidst_dist.inference.solvers.base import Factor, Solver, Variances
from covidst_dist.inference.solvers.pieces import Pieces
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.observations import Batch

#: Sweeps end when the next would move the posterior by less than this many squared sds in all.
TOLERANCE = 0.01
_MOST_SWEEPS = 60
#: A site is at most this many times as precise as its cavity, which rounding would otherwise swamp.
#: The cell's own marginal still comes from its exact likelihood.
_SHARPEST = 1e5
#: Of a one-sided difference, which moves the mode of the log spread by half of it.
_SPREAD_STEP = 1e-5


class Point(NamedTuple):
    """The conditional posterior at theta. It holds arrays only, so that it can be checkpointed."""

    theta: Array
    #: Theta in the coordinates to which the gradient and the information refer.
    position: Array
    #: NaN from a solver that has no determinant.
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
    #: Where variances come from draws, the cavities from each half of them.
    halves: Array
    #: There too, the latent mean, from which later solves start.
    mean: Array


class _Sweep(NamedTuple):
    mean: Array
    variances: Variances
    #: All of the log evidence but the prior's determinant.
    log_evidence: float
    cavities: Array
    predictor: Array
    spread_scores: Array
    next_sites: Array
    halves: Array
    residual: float


class Propagation:
    def __init__(self, latent: LatentModel, solver: Solver) -> None:
        self.latent, self.solver = latent, solver
        #: Where variances come from draws, finer sites would be lost in their noise.
        self.tolerance = 1.0 if solver.draws else 0.0
        self._batches = list(latent.observations.batches())
        self._squares = self._pieces.squares if solver.draws else latent.squares

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self.latent)

    def first_sites(self, theta: Array) -> Array:
        peak, precision = self.latent.observations.peak(
            self.latent.spread(self.latent.values(theta))
        )
        precision = np.minimum(precision, _SHARPEST / self.latent.observations.unit**2)
        return np.stack([precision, precision * peak])

    def factorise(self, theta: Array, sites: Array) -> Factor:
        weights = self.latent.weights(self.latent.values(theta))
        return self.solver.factorise(weights, self.latent.observations.on_cells(sites[0], 0.0))

    def settle(
        self, theta: Array, sites: Array, tolerance: float = TOLERANCE, mean: Array | None = None
    ) -> Point:
        """Update all sites together until they stop moving, more gently if they swing."""
        if not self.latent.observations.likelihood.discrete:
            sites = self.first_sites(theta)
        damping, last_residual, sweeps = 1.0, np.inf, 0
        while sweeps < _MOST_SWEEPS:
            sweep = self._sweep(theta, sites, mean)
            sweeps, mean = sweeps + 1, sweep.mean
            if not np.isfinite(sweep.residual):
                raise FitError(
                    "The fit broke down numerically. Check the counts and expected counts for "
                    "extreme values, or try a simpler model or `engine: nuts`."
                )
            if sweep.residual < max(tolerance, self.tolerance):
                break
            swinging = sweep.residual > last_residual
            damping = max(damping / 2, 0.1) if swinging else min(damping * 1.2, 1.0)
            last_residual = sweep.residual
            sites = sites + damping * (sweep.next_sites - sites)
        effects = np.concatenate(list(self.latent.effects(sweep.mean).values()))
        of_priors, gradient, information = prior_terms_and_slopes(
            self.latent,
            theta,
            self._squares(sweep.mean),
            sweep.variances,
            sweep.spread_scores,
        )
        return Point(
            theta,
            theta,
            sweep.log_evidence + of_priors,
            gradient,
            information,
            sweep.next_sites,
            sweep.cavities,
            sweep.predictor,
            np.stack([effects, sweep.variances.effects]),
            sweep.residual,
            sweeps,
            sweep.halves,
            sweep.mean if self.solver.draws else np.empty(0),
        )

    def mean(self, factor: Factor, theta: Array, sites: Array, guess: Array | None = None) -> Array:
        """An iterative solver corrects a guess; without one, it corrects its own answer twice."""
        corrections = 1
        if guess is None or not self.solver.draws:
            guess = factor.solve(
                self.latent.gather(self.latent.observations.on_cells(sites[1], 0.0))
            )
            corrections = 2 if self.solver.draws else 0
        for _ in range(corrections):
            guess = guess + factor.solve(self._pull(theta, sites, guess))
        return guess

    def _pull(self, theta: Array, sites: Array, mean: Array) -> Array:
        """The slope of the Gaussian log posterior at a latent vector."""
        latent, observations = self.latent, self.latent.observations
        of_sites = sites[1] - sites[0] * latent.predictor(mean)[observations.cells]
        of_prior = self._pieces.times(latent.weights(latent.values(theta)), mean)
        return latent.gather(observations.on_cells(of_sites, 0.0)) - of_prior

    def cavities(self, point: Point, weight: float) -> Cavities:
        mean, variance = by_cell = point.predictor[:2].copy()
        by_cell[:, self.latent.observations.cells] = point.cavities
        return Cavities(weight, mean, variance, self.latent.spread(self.latent.values(point.theta)))

    def _sweep(self, theta: Array, sites: Array, guess: Array | None) -> _Sweep:
        latent, observations = self.latent, self.latent.observations
        values, cells = latent.values(theta), observations.cells
        factor = self.factorise(theta, sites)
        w, b = sites
        solve = partial(self.mean, factor, theta, sites, guess)
        if self.solver.draws:
            # Iterative solves keep the host and the device busy in turn, so two overlap well.
            variances, mean = side_by_side(factor.variances, solve)
        else:
            variances, mean = factor.variances(), solve()
        m, v = latent.predictor(mean)[cells], variances.predictor[cells]

        def without_sites(variance: Array) -> Array:
            cavity_variance = variance / np.maximum(1 - w * variance, 1e-12)
            return np.stack([m - cavity_variance * (b - w * m), cavity_variance])

        cavities = without_sites(v)
        halves = variances.sampled.halves[:, cells] if variances.sampled else np.empty((0, 0))
        *moments, log_evidence, scores = self._tilt(cavities, latent.spread(values))
        log_evidence += ((m - cavities[0]) ** 2 / cavities[1] - np.log(v / cavities[1])) / 2
        penalty = latent.weights(values) @ self._squares(mean)

        next_w = np.clip(1 / moments[1] - 1 / cavities[1], 0.0, _SHARPEST / cavities[1])
        next_b = next_w * moments[0] + (moments[0] - cavities[0]) / cavities[1]
        # Small pulls on many cells add up, so the move of the mean is solved for, not summed.
        pull = latent.gather(observations.on_cells(next_b - b - (next_w - w) * m, 0.0))
        if self.solver.draws:
            pull += self._pull(theta, sites, mean)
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
            np.array([without_sites(halves[k]) for k in range(len(halves))]),
            pull @ move + (((next_w - w) * v) ** 2).sum() / 2,
        )

    def _tilt(self, cavities: Array, spread: float) -> Array:
        """By observation: three moments, the log evidence, and its slope in log spread."""

        def of_batch(batch: Batch) -> Array:
            tilted = tilt(batch, cavities[0, batch.rows], cavities[1, batch.rows], spread)
            score = np.zeros(len(batch.y))
            if spread:
                wider = batch.log_density(tilted.eta, spread * np.exp(_SPREAD_STEP))
                score = tilted.expect(wider - tilted.log_likelihood) / _SPREAD_STEP
            return np.array([*tilted.moments(), tilted.log_evidence, score])

        return np.hstack(list(over_batches(of_batch, self._batches)))
