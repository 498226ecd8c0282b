"""The posterior precision as an operator on the interaction's grid, in JAX. Nothing is formed.

Arrays run over places (areas or mesh nodes), weeks, and the right-hand sides being solved together.
All the other effects reach the grid as one value by area and one by week, and through the
covariates that vary in both.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse


class Rows(NamedTuple):
    """A sparse matrix as gathers of a fixed width, which XLA does quickly, and the rest."""

    columns: Any
    values: Any
    more_rows: Any
    more_columns: Any
    more_values: Any

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Rows":
        counts = np.diff(matrix.indptr)
        width = max(1, int(np.quantile(counts, 0.85)))
        row = np.repeat(np.arange(len(counts)), counts)
        slot = np.arange(len(row)) - matrix.indptr[row]
        fits = slot < width
        columns, values = np.zeros((width, len(counts)), np.int32), np.zeros((width, len(counts)))
        columns[slot[fits], row[fits]], values[slot[fits], row[fits]] = (
            matrix.indices[fits],
            matrix.data[fits],
        )
        return jax.device_put(
            cls(columns, values, row[~fits], matrix.indices[~fits], matrix.data[~fits])
        )

    def times(self, grid: Array) -> Array:
        flat = grid.reshape(len(grid), -1)
        pairs = zip(self.values, self.columns, strict=True)
        total = sum(
            (v[:, None] * flat.at[c].get(mode="promise_in_bounds") for v, c in pairs), jnp.zeros(())
        )
        total = total.at[self.more_rows].add(self.more_values[:, None] * flat[self.more_columns])
        return total.reshape(-1, *grid.shape[1:])


class Operator(NamedTuple):
    across: Rows
    #: The diagonals of the precision over weeks, from the main one outwards, padded with zeros.
    bands: Array
    #: From places to areas and back, or None where the places are the areas.
    to_areas: Rows | None
    to_places: Rows | None
    site_precision: Array
    #: By area, week and term.
    covariates: Array


class Modes(NamedTuple):
    """The basis over weeks in which the preconditioner decouples."""

    #: Weeks x modes, less their means.
    basis: Array
    #: Each mode's mean over the weeks, where that goes to an area effect; else zero.
    means: Array
    #: A row of ones for each set of places that sums to zero every week.
    sums: Array
    #: By place and mode: how its set's excess is taken back.
    shares: Array


@jax.jit
def apply(
    operator: Operator, grid: Array, by_area: Array, by_week: Array, slopes: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """H times a vector, in the same four parts, and the grid's share of the inner product."""
    predictor = operator.to_areas.times(grid) if operator.to_areas else grid
    predictor += by_area[:, None] + by_week + operator.covariates @ slopes
    weighted = operator.site_precision[..., None] * predictor
    over_weeks = operator.bands[0, :, None] * grid
    for gap, band in enumerate(operator.bands[1:, :, None], 1):
        over_weeks += jnp.pad(band[:-gap] * grid[:, gap:], [(0, 0), (0, gap), (0, 0)])
        over_weeks += jnp.pad(band[:-gap] * grid[:, :-gap], [(0, 0), (gap, 0), (0, 0)])
    product = operator.across.times(over_weeks)
    product += operator.to_places.times(weighted) if operator.to_places else weighted
    of_slopes = jnp.einsum("itp,itm->pm", operator.covariates, weighted)
    return (
        product,
        weighted.sum(axis=1),
        weighted.sum(axis=0),
        of_slopes,
        (grid * product).sum(axis=(0, 1)),
    )


@jax.jit
def to_modes(modes: Modes, residual: Array, of_level: Array) -> Array:
    return (
        jnp.einsum("tk,itm->ikm", modes.basis, residual) + modes.means[:, None] * of_level[:, None]
    )


@jax.jit
def from_modes(modes: Modes, solved: Array, residual: Array) -> tuple[Array, Array, Array]:
    """The preconditioned residual, the area effect's part, and the grid's inner product."""
    solved -= modes.shares[..., None] * set_totals(modes.sums, solved)
    grid = jnp.einsum("tk,ikm->itm", modes.basis, solved)
    return grid, (modes.means[:, None] * solved).sum(axis=1), (grid * residual).sum(axis=(0, 1))


def set_totals(sums: Array, values: Array) -> Array:
    return jnp.tensordot(sums.T, jnp.tensordot(sums, values, 1), 1)


@jax.jit
def shares(sums: Array, responses: Array) -> Array:
    """The sets lie in separate components, so one solve gives the response to each of them."""
    return (responses / jnp.maximum(set_totals(sums, responses), 1e-300))[..., 0]


@partial(jax.jit, donate_argnums=(0, 1))
def advance(
    grid: Array, left: Array, length: Array, heading: Array, product: Array
) -> tuple[Array, Array]:
    return grid + length * heading, left - length * product


@partial(jax.jit, donate_argnums=0)
def turn(heading: Array, kept: Array, better: Array) -> Array:
    return kept * heading + better
