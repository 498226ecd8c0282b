"""The membership weights: for each group, an iCAR plus independent noise on the log scale."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp

from covidst_dist.inference.groups.design import Design
from covidst_dist.inference.groups.metropolis import chance, choose, gumbel, log_uniform, normals
from covidst_dist.inference.groups.state import State
from covidst_dist.model.maths import Number

_CANDIDATES = 4
_LEAPS = 8


class Candidates(NamedTuple):
    """Each area's own noise and some fresh draws of it, among which it chooses after it has moved.

    Noise that has settled on an area's group would otherwise hold the area there.
    """

    #: By candidate, area and group.
    own: Array
    log_shares: Array
    tilts: Array

    @classmethod
    def draw(cls, design: Design, state: State, key: Array) -> "Candidates":
        fresh, tilts = normals(
            key, (_CANDIDATES - 1, *state.weight_own.shape), (_CANDIDATES, design.areas)
        )
        own = jnp.concatenate([state.weight_own[None], fresh])
        log_shares = _log_shares(design, state.weight_theta, state.weight_spatial, own)
        return cls(own, log_shares, gumbel(tilts))

    @property
    def log_priors(self) -> Array:
        return logsumexp(self.log_shares, axis=0)

    def settle(self, state: State) -> State:
        areas = jnp.arange(len(state.group))
        chosen = jnp.argmax(self.log_shares[:, areas, state.group] + self.tilts, axis=0)
        return state._replace(weight_own=self.own[chosen, areas])


def move_weights(design: Design, state: State, step: Array, key: Array) -> tuple[State, Array]:
    """Hamiltonian Monte Carlo on the white noise and the sds, given the groups."""
    start = state.weight_theta, state.weight_spatial, state.weight_own
    (jitter, accept), *momentum = normals(key, (2,), *(part.shape for part in start))
    members = jax.nn.one_hot(state.group, design.groups)
    # The groups say most about the sds and the smoothest patterns, which so get shorter steps.
    per_group = design.areas / design.groups
    variances = (design.membership_root**2).sum(axis=0)[:, None]
    scales = (0.5 + per_group / 4) ** -0.5, (1 + 4 * variances / design.groups) ** -0.5, 1.0
    step *= jnp.exp(0.2 * jitter)

    def log_density(position: tuple[Array, Array, Array]) -> Array:
        theta, spatial, own = position
        of_sds = sum(p.log_density(theta[:, i]).sum() for i, p in enumerate(design.weight_priors))
        of_groups = (members * _log_shares(design, *position)).sum()
        return of_groups + of_sds - ((spatial**2).sum() + (own**2).sum()) / 2

    def leap(now: tuple, shares: Number) -> tuple[tuple, Array]:
        (position, speed), (kick, drift) = now, step * shares
        value, slope = jax.value_and_grad(log_density)(position)
        speed = jax.tree.map(lambda v, g, s: v + kick * s * g, speed, slope, scales)
        return (
            jax.tree.map(lambda q, v, s: q + drift * s * v, position, speed, scales),
            speed,
        ), value

    shares = np.array([[0.5, 1], *[[1, 1]] * (_LEAPS - 1), [0.5, 0]])
    (end, speed), values = jax.lax.scan(leap, (start, tuple(momentum)), shares)
    work = sum((a**2 - b**2).sum() for a, b in zip(speed, momentum, strict=True)) / 2
    log_ratio = values[-1] - values[0] - work
    theta, spatial, own = choose(log_uniform(accept) < log_ratio, end, start)
    moved = state._replace(weight_theta=theta, weight_spatial=spatial, weight_own=own)
    return moved, chance(log_ratio)


def _log_shares(design: Design, theta: Array, spatial: Array, own: Array) -> Array:
    spatial_sd, own_sd = (prior.value(theta[:, i]) for i, prior in enumerate(design.weight_priors))
    return jax.nn.log_softmax(spatial_sd * (design.membership_root @ spatial) + own_sd * own)
