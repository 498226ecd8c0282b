"""Moves of each group's selection and path hyperparameters, with its paths integrated out."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jax.scipy.stats import norm

from covidst_dist.inference.groups.design import Design
from covidst_dist.inference.groups.metropolis import chance, choose, gumbel, log_uniform, normals
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.surrogate import Evidence, Surrogate, path_evidence
from covidst_dist.inference.groups.triangular import solve

#: Where a newly included path's theta is proposed, from its priors' starts, and how widely.
_BIRTH_SHIFT, _BIRTH_SD = np.array([-1.0, 0.5]), 1.7
_COLLAPSED_STEP = np.array([0.7, 1.5])
_STEPS_GIVEN_PATHS = 6


class _Groups(NamedTuple):
    """Every array runs over the groups, which are independent given the other terms."""

    included: Array
    path_theta: Array
    paths: Array
    log_density: Array


def move_path_hyperparameters(design: Design, state: State, key: Array) -> State:
    """Given the paths. These steps are cheap, and suffice where the counts pin a path down."""
    shape = (_STEPS_GIVEN_PATHS, *state.path_theta.shape)
    steps, accepts = normals(key, shape, shape[:-1])
    squares = jnp.einsum("spt,ktu,spu->spk", state.paths, design.path_pieces, state.paths)
    scale = np.array([1.5, 4.0]) / design.weeks**0.5

    def step(now: tuple[Array, Array], random: tuple[Array, Array]) -> tuple[tuple, None]:
        theta = now[0] + scale * random[0]
        weights, log_prior, log_det = design.path_prior(theta)
        log_density = log_prior + log_det - (weights * squares).sum(axis=-1) / 2
        return choose(random[1] < log_density - now[1], (theta, log_density), now), None

    # The first step stays put, and so finds the present density.
    start = state.path_theta, jnp.full(state.included.shape, -jnp.inf)
    (theta, _), _ = jax.lax.scan(step, start, (steps.at[0].set(0), log_uniform(accepts)))
    return state._replace(path_theta=choose(state.included > 0, theta, state.path_theta))


def move_selection(surrogate: Surrogate, state: State, key: Array) -> State:
    """For half of the covariates, every group proposes to add each, drop it or change its prior."""
    design = surrogate.design
    by_column = (-(-design.columns // 2), design.groups)
    order, steps, kinds, accepts, for_sd, for_odds = normals(
        key,
        (design.columns,),
        (*by_column, 2),
        by_column,
        by_column,
        design.odds_inclusion.shape[:1],
        (design.columns, design.odds_inclusion.shape[1]),
    )
    log_odds = _log_odds(design, state.included, for_sd, for_odds) * design.select
    weights = surrogate.weights(state.theta)
    evidence = Evidence.of(surrogate, state.group, weights, surrogate.target - state.level)
    white = _whitened(design, evidence, state)
    centre = np.array([prior.start for prior in design.path_priors]) + _BIRTH_SHIFT

    def log_birth(theta: Array) -> Array:
        # A birth is always proposed, and a death half of the time.
        return norm.logpdf(theta, centre, _BIRTH_SD).sum(axis=-1) + np.log(2)

    def step(now: _Groups, random: tuple[Array, ...]) -> tuple[_Groups, None]:
        column, normal, kind, threshold = random
        old = now.path_theta[:, column]
        is_born = now.included[:, column] == 0
        dies = ~is_born & (kind > 0) & design.select
        theta = choose(is_born, centre + _BIRTH_SD * normal, old + _COLLAPSED_STEP * normal)
        is_changed = jnp.arange(design.columns) == column
        proposed = state._replace(
            included=jnp.where(is_changed, 1.0 - dies[:, None], now.included),
            path_theta=jnp.where(
                (is_changed & ~dies[:, None])[..., None], theta[:, None], now.path_theta
            ),
        )
        new = _carried(surrogate, evidence, proposed, white)
        log_ratio = new.log_density - now.log_density
        log_ratio += jnp.where(is_born, log_odds[column] - log_birth(theta), 0.0)
        log_ratio -= jnp.where(dies, log_odds[column] - log_birth(old), 0.0)
        return choose(threshold < log_ratio, new, now), None

    start = _carried(surrogate, evidence, state, white)
    columns = jnp.argsort(order)[: by_column[0]]
    found, _ = jax.lax.scan(step, start, (columns, steps, kinds, log_uniform(accepts)))
    return state._replace(included=found.included, path_theta=found.path_theta, paths=found.paths)


def move_noise_sd(
    surrogate: Surrogate, state: State, scale: Array, key: Array
) -> tuple[State, Array]:
    """The type I term's sd, with that term and the paths integrated out."""
    design, residual = surrogate.design, surrogate.target - state.level
    step, accept = normals(key, (), ())

    def evidence_at(theta: Array) -> Evidence:
        return Evidence.of(surrogate, state.group, surrogate.weights(theta), residual)

    white = _whitened(design, evidence_at(state.theta), state)

    def judge(theta: Array) -> tuple[Array, Array]:
        groups = _carried(surrogate, evidence_at(theta), state._replace(theta=theta), white)
        of_cells = surrogate.power * surrogate.noise_evidence(theta, residual)
        return groups.paths, groups.log_density.sum() + of_cells + design.log_prior(theta)

    proposed = state.theta + scale * step * design.mask("interaction")
    paths, (old, new) = jax.lax.map(judge, jnp.stack([state.theta, proposed]))
    theta, paths = choose(
        log_uniform(accept) < new - old, (proposed, paths[1]), (state.theta, state.paths)
    )
    return state._replace(theta=theta, paths=paths), chance(new - old)


def _whitened(design: Design, evidence: Evidence, state: State) -> Array:
    """The paths as white noise, given all else under the sites."""
    factor = evidence.factor(design, state.included, design.path_prior(state.path_theta)[0])
    scaled = (factor * state.paths.reshape(design.groups, -1, 1)).sum(axis=1)
    return scaled - solve(factor, evidence.included_score(state.included))


def _carried(surrogate: Surrogate, evidence: Evidence, state: State, white: Array) -> _Groups:
    """The paths that this white noise stands for in another state, and that state's density."""
    design = surrogate.design
    piece_weights, log_priors, log_dets = design.path_prior(state.path_theta)
    factor = evidence.factor(design, state.included, piece_weights)
    centre = solve(factor, evidence.included_score(state.included))
    paths = solve(factor, centre + white, transposed=True).reshape(state.paths.shape)
    errors = surrogate.error(
        surrogate.smooth(state._replace(paths=paths)), state.noise, state.theta
    )
    is_member = state.group == jnp.arange(design.groups)[:, None]
    log_density = (
        jnp.where(state.included > 0, log_priors, 0.0).sum(axis=1)
        + surrogate.power * path_evidence(state.included, log_dets, factor, centre)
        + jnp.where(is_member, errors, 0.0).sum(axis=1)
    )
    return _Groups(state.included, state.path_theta, paths, log_density)


def _log_odds(design: Design, included: Array, for_sd: Array, for_odds: Array) -> Array:
    """Each covariate's prior log odds of inclusion, drawn afresh given the present selection."""
    of_sd, of_odds = design.odds_prior
    taken, inclusion = included.sum(axis=0)[:, None, None], design.odds_inclusion
    table = of_odds + taken * np.log(inclusion) + (design.groups - taken) * np.log1p(-inclusion)
    sd = jnp.argmax(of_sd[:, 0] + logsumexp(table, axis=2).sum(axis=0) + gumbel(for_sd))
    odds = jnp.argmax(table[:, sd] + gumbel(for_odds), axis=1)
    return jnp.asarray(np.log(inclusion) - np.log1p(-inclusion))[sd, odds]
