"""Moves each area in turn among the groups, with every path and its own effect integrated out.

Leaving one group and joining another are updates of rank `weeks` to their covariances. The paths
follow by Matheron's rule, so that they change only along the directions that the area informs.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from covidst_dist.inference.groups.metropolis import choose, gumbel, log_uniform, normals
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.surrogate import Surrogate
from covidst_dist.inference.groups.triangular import cholesky, half_log_det, solve
from covidst_dist.model.groups import path_effects
from covidst_dist.model.maths import Number


class _Now(NamedTuple):
    group: Array
    #: By area: its effect with the intercept, and the slope of their log prior.
    level: Array
    pull: Array
    #: By group, with its paths laid end to end: the coefficients, and their mean given the levels.
    coefficients: Array
    mean: Array
    error: Array


def move_areas(
    surrogate: Surrogate, state: State, moments: tuple[Array, Array], log_priors: Array, key: Array
) -> State:
    """`moments` are those of each group's coefficients, and `log_priors` is by area and group."""
    design, covariates, power = surrogate.design, surrogate.data.covariates, surrogate.power
    areas, columns, weeks, groups = design.areas, design.columns, design.weeks, design.groups
    choices, shifts, noises, accepts = normals(
        key, (areas, groups), (areas,), (areas, 2, weeks), (areas,)
    )
    precision, to_intercept = _level_prior(surrogate, state.theta)
    # In these units each of an area's targets has noise with an sd of 1.
    scales = jnp.sqrt(surrogate.weights(state.theta))
    residuals = scales * (surrogate.target - state.week_effect)

    def error(group: Array, level: Array, coefficients: Array) -> Array:
        smooth = path_effects(covariates, group, coefficients.reshape(state.paths.shape))
        smooth += level[:, None] + state.week_effect
        return surrogate.error(smooth, state.noise, state.theta).sum()

    def visit(carry: tuple[_Now, Array], given: tuple[Array, ...]) -> tuple[tuple, None]:
        (now, covariance), (area, x, scale, residual, tilt, normal, noise, threshold) = carry, given
        old, residual = now.group[area], residual - scale * now.level[area]

        def read(vectors: Number) -> Number:
            """What coefficients on the last axis add to this area's weeks."""
            return sum(x[p] * vectors[..., p * weeks : (p + 1) * weeks] for p in range(columns))

        cross: Number = sum(
            x[p][:, None] * covariance.mT[:, p * weeks : (p + 1) * weeks] for p in range(columns)
        )
        # For the area's own group, I - H is the inverse of its covariance had it been left out.
        is_own = jnp.arange(groups) == old
        sign = jnp.where(is_own, -1.0, 1.0)
        factor = cholesky(jnp.eye(weeks) + sign[:, None, None] * read(cross))
        gap = residual - read(now.mean)
        solved = solve(factor, jnp.stack([gap, jnp.broadcast_to(scale, gap.shape)], axis=-1))
        white_gap, white_scale = solved[..., 0], solved[..., 1]
        # The slope and curvature of the log density in a shift of the area's own effect.
        slope = choose(is_own, gap * scale, white_gap * white_scale).sum(axis=1)
        bend = (choose(is_own, (factor * scale[:, None]).sum(axis=1), white_scale) ** 2).sum(axis=1)
        slope, bend = power * slope + now.pull[area], power * bend + precision[area, area]
        log_evidence = -power * ((white_gap**2).sum(axis=1) / 2 + sign * half_log_det(factor))
        new = jnp.argmax(log_evidence + (slope**2 / bend - jnp.log(bend)) / 2 + tilt)
        pair = jnp.stack([old, new])

        def move(now: _Now, covariance: Array) -> tuple[_Now, Array]:
            shift = slope[new] / bend[new] + normal / jnp.sqrt(bend[new])
            roots = solve(factor[pair], cross[pair])
            misfit = residual - shift * scale - read(now.coefficients[new]) - noise[1]
            of_draw = jnp.stack([-white_gap[old] - noise[0], solve(factor[new], misfit)])
            of_mean = jnp.stack([-white_gap[old], white_gap[new] - shift * white_scale[new]])
            moved = (
                now.group.at[area].set(new),
                now.level.at[area].add(shift),
                now.coefficients.at[pair].add(jnp.vecmat(of_draw, roots)),
            )
            proposed = _Now(
                *moved[:2],
                now.pull - shift * precision[area],
                moved[2],
                now.mean.at[pair].add(jnp.vecmat(of_mean, roots)),
                error(*moved),
            )
            accepted = threshold < proposed.error - now.error
            change = jnp.where(accepted, -sign[pair, None, None] * (roots.mT @ roots), 0.0)
            return choose(accepted, proposed, now), covariance.at[pair].add(change)

        return jax.lax.cond(new != old, move, lambda *same: same, now, covariance), None

    level = state.intercept + state.area_effect
    coefficients = state.coefficients.reshape(groups, -1)
    start = _Now(
        state.group,
        level,
        -precision @ level,
        coefficients,
        moments[0],
        error(state.group, level, coefficients),
    )
    by_area = (jnp.arange(areas), scales[:, None] * covariates, scales, residuals)
    random = (log_priors + gumbel(choices), shifts, noises, log_uniform(accepts))
    (end, _), _ = jax.lax.scan(visit, (start, moments[1]), by_area + random)
    intercept = state.intercept + to_intercept @ (end.level - level)
    return state._replace(
        group=end.group,
        intercept=intercept,
        area_effect=end.level - intercept,
        paths=choose(state.included > 0, end.coefficients.reshape(state.paths.shape), state.paths),
    )


def _level_prior(surrogate: Surrogate, theta: Array) -> tuple[Array, Array]:
    """The precision of the areas' effects plus the intercept, and the intercept's slope in them.

    Without the intercept, a zero sum would hold each area's effect in place.
    """
    root: Number = surrogate.design.area_basis / surrogate.design.area_sds(theta)
    precision = root @ root.T
    totals = precision.sum(axis=1)
    slope = totals / (totals.sum() + surrogate.data.intercept_sd**-2)
    return precision - jnp.outer(totals, slope), slope
