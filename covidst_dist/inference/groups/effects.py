"""Moves of all Gaussian effects at once, and of the space and time terms' hyperparameters.

The shared effects are the intercept, the spatial term in its eigenvectors, and the time terms' sum.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import block_diag

from covidst_dist.inference.groups.metropolis import chance, choose, log_uniform, normals
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.surrogate import Evidence, Surrogate, path_evidence
from covidst_dist.inference.groups.triangular import cholesky, half_log_det, solve
from covidst_dist.model.maths import Number

_THETA_STEPS = 16
LEAPS = 3


class _Shared(NamedTuple):
    """The shared effects at one theta, with the paths integrated out."""

    theta: Array
    #: The root of their prior covariance: these sds, and then this block.
    sds: Array
    week_root: Array
    #: Of their precision in units of that root.
    factor: Array
    centre: Array
    log_density: Array

    def effects(self, white: Array) -> Array:
        scaled = solve(self.factor, self.centre + white, transposed=True)
        first = len(self.sds)
        return jnp.concatenate([self.sds * scaled[:first], self.week_root @ scaled[first:]])

    def white(self, effects: Array) -> Array:
        first = len(self.sds)
        scaled = [effects[:first] / self.sds, solve(self.week_root, effects[first:])]
        return jnp.concatenate(scaled) @ self.factor - self.centre

    def weigh(self, rows: Array) -> Array:
        """The root's transpose times a matrix."""
        first = len(self.sds)
        return jnp.vstack([self.sds[:, None] * rows[:first], self.week_root.T @ rows[first:]])


class Joint:
    """The surrogate's posterior of all effects, given the groups and their paths' priors."""

    def __init__(self, surrogate: Surrogate, state: State) -> None:
        self._surrogate, self._state, design = surrogate, state, surrogate.design
        self._weights = weights = surrogate.weights(state.theta)
        evidence = Evidence.of(surrogate, state.group, weights, surrogate.target)
        piece_weights, _, self._log_dets = design.path_prior(state.path_theta)
        self._factor = evidence.factor(design, state.included, piece_weights)
        size = design.columns * design.weeks
        self._inverse = solve(self._factor, jnp.broadcast_to(jnp.eye(size), self._factor.shape))
        self._centre = jnp.matvec(self._inverse, evidence.included_score(state.included))

        # The levels are an effect by area, with the intercept, and then an effect by week.
        self._members = jax.nn.one_hot(state.group, design.groups).T
        self._x = surrogate.data.covariates * state.included[state.group][..., None]
        weighted = weights[:, None] * self._x
        by_area = self._inverse @ weighted.reshape(-1, size).T * self._members[:, None]
        by_week = (
            self._by_column(self._inverse) * jnp.tensordot(self._members, weighted, 1)[:, None]
        )
        self._cross = jnp.concatenate([by_area, by_week.sum(axis=2)], axis=2)
        cross = self._cross.reshape(design.groups * size, -1)
        information = jnp.block(
            [[jnp.diag(weights.sum(axis=1)), weights], [weights.T, jnp.diag(weights.sum(axis=0))]]
        )
        pull = weights * surrogate.target
        score = jnp.concatenate([pull.sum(axis=1), pull.sum(axis=0)]) - self._centre.ravel() @ cross
        with_intercept = np.column_stack([np.ones(design.areas), design.area_basis])
        self._to_levels = block_diag(with_intercept, np.eye(design.weeks))
        self._information = self._to_levels.T @ (information - cross.T @ cross) @ self._to_levels
        self._score = score @ self._to_levels

    def shared(self, theta: Array, power: Number = 1.0) -> _Shared:
        design = self._surrogate.design
        sds = jnp.append(self._surrogate.data.intercept_sd, design.area_sds(theta))
        root = _Shared(theta, sds, design.week_root(theta), *jnp.zeros(3))
        precision = power * root.weigh(root.weigh(self._information).T) + jnp.eye(len(self._score))
        factor = cholesky(precision)
        centre = solve(factor, power * root.weigh(self._score[:, None])[:, 0])
        log_density = centre @ centre / 2 - half_log_det(factor) + design.log_prior(theta)
        return root._replace(factor=factor, centre=centre, log_density=log_density)

    def log_evidence_without_shared(self) -> Array:
        """Of the targets if the shared effects were zero, with the paths integrated out."""
        surrogate, state = self._surrogate, self._state
        of_paths = path_evidence(state.included, self._log_dets, self._factor, self._centre)
        return of_paths.sum() + surrogate.noise_evidence(state.theta, surrogate.target)

    def whitened(self, shared: _Shared, state: State) -> tuple[Array, Array, Array]:
        """The shared effects, the paths and the type I term as white noise."""
        spatial = state.area_effect @ self._surrogate.design.area_basis
        effects = jnp.concatenate([state.intercept[None], spatial, state.week_effect])
        scaled = jnp.vecmat(state.paths.reshape(self._centre.shape), self._factor)
        return shared.white(effects), scaled - self._given(self._to_levels @ effects), state.noise

    def coloured(self, shared: _Shared, white: tuple[Array, Array, Array]) -> State:
        design, effects = self._surrogate.design, shared.effects(white[0])
        paths = jnp.vecmat(self._given(self._to_levels @ effects) + white[1], self._inverse)
        return self._state._replace(
            theta=shared.theta,
            intercept=effects[0],
            area_effect=design.area_basis @ effects[1 : design.areas + 1],
            week_effect=effects[design.areas + 1 :],
            paths=paths.reshape(self._state.paths.shape),
            noise=white[2],
        )

    def path_moments(self, state: State) -> tuple[Array, Array]:
        """By group, the mean and covariance of its coefficients given the shared effects."""
        levels = jnp.concatenate([state.intercept + state.area_effect, state.week_effect])
        root = self._inverse * jnp.repeat(state.included, len(state.week_effect), axis=1)[:, None]
        return jnp.vecmat(self._given(levels), root), root.mT @ root

    def cavities(self) -> tuple[Array, Array]:
        """By area and week, the predictor's mean and variance without the cell's own site."""
        surrogate, state, areas = self._surrogate, self._state, self._surrogate.design.areas
        shared = self.shared(state.theta)
        zeros = jax.tree.map(jnp.zeros_like, self.whitened(shared, state))
        mean = surrogate.smooth(self.coloured(shared, zeros))
        spread = solve(shared.factor, shared.weigh(self._to_levels.T)).T
        through_paths = self._cross @ spread

        def of_area(area: Array) -> Array:
            group = state.group[area]
            own = (self._by_column(self._inverse)[group] * self._x[area]).sum(axis=1)
            rest = spread[area] + spread[areas:] - own.T @ through_paths[group]
            return (own**2).sum(axis=0) + (rest**2).sum(axis=1)

        variance = jax.lax.map(of_area, jnp.arange(areas))
        left = jnp.maximum(1 - self._weights * variance, 1e-12)
        centre = surrogate.target + (mean - surrogate.target) / left
        return centre, variance / left + surrogate.noise_variance(state.theta)

    def _given(self, levels: Array) -> Array:
        return self._centre - self._cross @ levels

    def _by_column(self, matrices: Array) -> Array:
        return matrices.reshape(*matrices.shape[:2], *self._state.paths.shape[1:])


def move_effects(
    surrogate: Surrogate, joint: Joint, state: State, scales: Array, angle: Array, key: Array
) -> tuple[State, Array, Array]:
    """Also gives the chances of acceptance, of a step of theta and of the effects' move."""
    design = surrogate.design
    shapes = (1 + design.areas + design.weeks,), (design.groups, state.paths[0].size)
    steps, thresholds, (jitter, accept_theta, accept), *momentum = normals(
        key, (3, _THETA_STEPS, len(scales)), (_THETA_STEPS,), (3,), *shapes, state.noise.shape
    )

    def error(shared: _Shared, white: tuple[Array, Array, Array]) -> Array:
        moved = joint.coloured(shared, white)
        return surrogate.error(surrogate.smooth(moved), moved.noise, moved.theta).sum()

    def step(now: _Shared, random: tuple[Array, Array]) -> tuple[_Shared, Array]:
        new = joint.shared(now.theta + random[0], surrogate.power)
        log_ratio = new.log_density - now.log_density
        return choose(random[1] < log_ratio, new, now), chance(log_ratio)

    shared, theta_chance = joint.shared(state.theta, surrogate.power), jnp.zeros(())
    white = joint.whitened(shared, state)
    if design.mask("space", "time").any():
        # One hyperparameter a step, by steps of very different lengths: an sd that is near zero
        # can move far more than the one that then carries the variation.
        normal, length, pick = steps
        chosen = jnp.argmax(jnp.where(design.mask("space", "time"), pick, -jnp.inf), axis=1)
        steps = jax.nn.one_hot(chosen, len(scales)) * scales * normal * jnp.exp(0.7 * length)
        # The walk is reversible under the surrogate, so one correction serves for all its steps.
        walked, chances = jax.lax.scan(step, shared, (steps, log_uniform(thresholds)))
        log_ratio = error(walked, white) - error(shared, white)
        shared = choose(log_uniform(accept_theta) < log_ratio, walked, shared)
        theta_chance = chances.mean()

    # Hamiltonian dynamics: exact rotations under the surrogate, and kicks from its error.
    angle *= jnp.exp(0.2 * jitter)

    def leap(now: tuple, shares: Number) -> tuple[tuple, tuple]:
        (position, speed), (kick, turn) = now, angle * shares
        value, slope = jax.value_and_grad(error, 1)(shared, position)
        pushed = jax.tree.map(lambda v, g: v + kick * g, speed, slope)
        cos, sin = jnp.cos(turn), jnp.sin(turn)
        turned = jax.tree.map(lambda q, v: cos * q + sin * v, position, pushed)
        onward = jax.tree.map(lambda q, v: cos * v - sin * q, position, pushed)
        work = sum(((a - b) * (a + b)).sum() for a, b in zip(pushed, speed, strict=True)) / 2
        return (turned, onward), (value, work)

    shares = np.array([[0.5, 1], *[[1, 1]] * (LEAPS - 1), [0.5, 0]])
    (end, _), (values, works) = jax.lax.scan(leap, (white, tuple(momentum)), shares)
    log_ratio = values[-1] - values[0] - works.sum()
    white = choose(log_uniform(accept) < log_ratio, end, white)
    return joint.coloured(shared, white), theta_chance, chance(log_ratio)


def move_spread(
    surrogate: Surrogate, state: State, scale: Array, key: Array
) -> tuple[State, Array]:
    """The likelihood's own hyperparameter, given the predictor."""
    design, (step, accept) = surrogate.design, normals(key, (), ())
    eta = surrogate.predictor(surrogate.smooth(state), state.noise, state.theta)
    proposed = state.theta + scale * step * design.mask("dispersion")
    old, new = jax.lax.map(
        lambda theta: (
            surrogate.power * design.log_likelihood(surrogate.data, eta, theta).sum()
            + design.log_prior(theta)
        ),
        jnp.stack([state.theta, proposed]),
    )
    theta = choose(log_uniform(accept) < new - old, proposed, state.theta)
    return state._replace(theta=theta), chance(new - old)
