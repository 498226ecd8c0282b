"""The compiled parts of the block solver. Data comes as arguments, so a shape compiles once.

A week's predictor is L y + F g: y is its state, g the border's variables, and L adds each area's
own entry of the state, if `has_cells`, to all the time entries.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy import linalg

from covidst_dist.inference.solvers import block_algebra as algebra

#: A `block_layout.Layout` whose arrays are on the device.
Layout = Any


class Factored(NamedTuple):
    core: algebra.Elimination
    #: V, by block, week, state entry and column of the border.
    response: Array
    corner_inverse: Array
    log_det: Array


@partial(jax.jit, static_argnames="has_cells")
def factorise(
    layout: Layout, weights: Array, precision: Array, corner: Array, has_cells: bool
) -> Factored:
    (blocks, span, areas), size = precision.shape, len(layout.sums)
    first_week = jnp.zeros((blocks, span)).at[0, 0].set(1)

    def prior(in_time: Array) -> Array:
        pieces = zip(weights[:, None, None] * in_time, layout.on_state, strict=True)
        return sum((jnp.kron(a, b) for a, b in pieces), jnp.zeros(()))

    def block(j: Array) -> tuple[Array, Array, Array]:
        w = precision[j][..., None]
        is_week, is_first = layout.is_week[j, :, None, None], first_week[j, :, None, None]
        sites = _to_state(w * _to_areas(jnp.eye(size), areas, has_cells), size, has_cells)
        sites += jnp.eye(size) * (1 - is_week + is_first * layout.pins.sum(axis=1))
        reads = _to_state(w * _design(layout, j), size, has_cells)
        border = jnp.concatenate([reads, is_week * layout.sums, is_first * layout.pins], axis=-1)
        return (
            prior(layout.within[:, j]) + linalg.block_diag(*sites),
            prior(layout.towards_next[:, j]),
            border.reshape(span * size, -1),
        )

    core, response = algebra.eliminate(block, blocks, layout.constraints)
    response = response.reshape(blocks, span, size, -1)

    # F'WF - U'V, summed over the weeks before any product with a dense matrix.
    def add_block(j: Array, totals: tuple[Array, ...]) -> tuple[Array, ...]:
        net = precision[j][..., None] * _net_design(layout, j, response[j], has_cells)
        by_covariate = jnp.einsum("tip,tia->pa", layout.covariates[j], net)
        shares = by_covariate, net.sum(axis=0), response[j].sum(axis=0)
        return tuple(total + share for total, share in zip(totals, shares, strict=True))

    heights = layout.covariates.shape[-1], areas, size
    start = tuple(jnp.zeros((height, response.shape[-1])) for height in heights)
    by_covariate, by_area, summed = jax.lax.fori_loop(0, blocks, add_block, start)
    on_border = jnp.concatenate(
        [
            by_covariate,
            layout.area_columns.T @ by_area,
            -layout.sums.T @ summed,
            -layout.pins.T @ response[0, 0],
        ]
    )
    lu = linalg.lu_factor(corner + layout.to_border.T @ on_border @ layout.to_border)
    log_det = core.log_det + jnp.log(abs(jnp.diagonal(lu[0]))).sum()
    return Factored(core, response, linalg.lu_solve(lu, jnp.eye(len(corner))), log_det)


@jax.jit
def solve(
    layout: Layout, factored: Factored, of_state: Array, of_corner: Array
) -> tuple[Array, Array]:
    blocks, span, size, sides = of_state.shape
    response = factored.response.reshape(blocks * span * size, -1)
    of_corner -= layout.moved.T @ of_state.sum(axis=(0, 1))
    of_corner -= layout.to_border.T @ (of_state.reshape(-1, sides).T @ response).T
    corner = factored.corner_inverse @ of_corner
    state = algebra.solve(factored.core, of_state.reshape(blocks, span * size, sides))
    state = state.reshape(-1, sides) - response @ (layout.to_border @ corner)
    return state.reshape(of_state.shape) - layout.moved @ corner, corner


@partial(jax.jit, static_argnames="has_cells")
def variances(layout: Layout, factored: Factored, has_cells: bool) -> tuple[Array, ...]:
    """By block: those of the predictor, the traces, and those of the interaction and of time."""
    blocks, span, areas, terms = layout.covariates.shape
    size, time_entries = len(layout.sums), slice(areas * has_cells, None)
    with_border = factored.corner_inverse @ layout.to_border.T
    of_border = layout.to_border @ with_border
    moved_with_border = layout.moved @ with_border
    of_moved = (layout.moved @ factored.corner_inverse * layout.moved).sum(axis=1)
    areas_with_border = (
        layout.area_columns @ of_border[terms : terms + layout.area_columns.shape[1]]
    )

    def weekly(matrix: Array) -> Array:
        return jnp.stack([matrix.reshape(span, size, span, size)[t, :, t] for t in range(span)])

    def traces(in_time: Array, covariance: Array) -> Array:
        by_weeks = covariance.reshape(span, size, span, size)
        pieces = zip(in_time, layout.on_state, strict=True)
        return jnp.stack([(a[:, None, :, None] * by_weeks * b[:, None]).sum() for a, b in pieces])

    def use(j: Array, own: Array, beside: Array) -> tuple[Array, ...]:
        response = factored.response[j]
        here = response.reshape(span * size, -1)
        later = factored.response[jnp.minimum(j + 1, blocks - 1)].reshape(here.shape)
        scaled = here @ of_border
        whole = own + scaled @ here.T

        rows = _to_areas(weekly(own), areas, has_cells)
        predictor = rows[..., time_entries].sum(axis=-1)
        if has_cells:
            predictor += jnp.diagonal(rows, axis1=1, axis2=2)
        net_scaled = layout.covariates[j] @ of_border[:terms] + areas_with_border
        net_scaled -= _to_areas(scaled.reshape(response.shape), areas, has_cells)
        predictor += (net_scaled * _net_design(layout, j, response, has_cells)).sum(axis=-1)

        each = jnp.diagonal(weekly(whole), axis1=1, axis2=2) + of_moved
        each += 2 * (response * moved_with_border).sum(axis=-1)
        return (
            predictor,
            traces(layout.within[:, j], whole)
            + 2 * traces(layout.towards_next[:, j], beside + scaled @ later.T),
            each[:, : time_entries.start],
            weekly(whole)[:, time_entries, time_entries].sum(axis=(1, 2)),
        )

    return algebra.over_inverse(factored.core, use)


def _to_areas(state: Array, areas: int, has_cells: bool) -> Array:
    """L y, for states on the last axis but one."""
    first = areas * has_cells
    shared = state[..., first:, :].sum(axis=-2, keepdims=True)
    return state[..., :first, :] + shared if has_cells else shared


def _to_state(by_area: Array, size: int, has_cells: bool) -> Array:
    """L' b, for areas on the last axis but one."""
    own = by_area if has_cells else by_area[..., :0, :]
    shared = by_area.sum(axis=-2, keepdims=True)
    return jnp.concatenate([own, *[shared] * (size - own.shape[-2])], axis=-2)


def _design(layout: Layout, block: Array) -> Array:
    """F's first columns, by week and area. The rest are zero."""
    covariates = layout.covariates[block]
    by_area = jnp.broadcast_to(layout.area_columns, (len(covariates), *layout.area_columns.shape))
    return jnp.concatenate([covariates, by_area], axis=-1)


def _net_design(layout: Layout, block: Array, response: Array, has_cells: bool) -> Array:
    """F - L V: how the predictor depends on the border once the state has responded."""
    design = _design(layout, block)
    padded = jnp.pad(design, [(0, 0), (0, 0), (0, response.shape[-1] - design.shape[-1])])
    return padded - _to_areas(response, design.shape[1], has_cells)
