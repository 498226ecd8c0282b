"""A block-tridiagonal matrix with a dense border, in JAX: the same code on a CPU and a GPU.

The core M has a block for each step in time and is inverted where each block's own constraints
hold. With the border U and the corner K, the whole inverse follows from Z = M^-1, V = Z U and
(K - U'V)^-1. Time and memory are linear in the number of blocks.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

_LARGEST_LEAF = 48


class Elimination(NamedTuple):
    """By block: the inverse of its Schur complement, and its pull on the next block."""

    inverses: Array
    gains: Array
    log_det: Array


def eliminate(
    block: Callable[[Array], tuple[Array, Array, Array]], count: int, constraints: Array
) -> tuple[Elimination, Array]:
    """Factorise the core, and solve for V.

    `block(j)` gives the diagonal block, the one to its right, and the border's rows.
    """
    size, width = jax.eval_shape(block, jnp.int32(0))[2].shape

    def forward(carried: tuple[Array, Array], j: Array) -> tuple[tuple[Array, Array], tuple]:
        diagonal, beside, border = block(j)
        inverse, log_det = _constrained_inverse(diagonal - carried[0], constraints)
        gain, partial = inverse @ beside, inverse @ (border - carried[1])
        return (beside.T @ gain, beside.T @ partial), (inverse, gain, partial, log_det)

    start = jnp.zeros((size, size)), jnp.zeros((size, width))
    inverses, gains, partial, log_dets = lax.scan(forward, start, jnp.arange(count))[1]
    return Elimination(inverses, gains, log_dets.sum()), _substitute_back(gains, partial)


def solve(elimination: Elimination, right: Array) -> Array:
    """Z times columns given by block."""

    def forward(carried: Array, step: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        inverse, gain, given = step
        return gain.T @ (given - carried), inverse @ (given - carried)

    steps = elimination.inverses, elimination.gains, right
    return _substitute_back(
        elimination.gains, lax.scan(forward, jnp.zeros_like(right[0]), steps)[1]
    )


def over_inverse(
    elimination: Elimination, use: Callable[[Array, Array, Array], tuple[Array, ...]]
) -> tuple[Array, ...]:
    """Stack `use(j, Z[j, j], Z[j, j + 1])` over the blocks, without storing Z."""

    def backward(later: Array, step: tuple[Array, Array, Array]) -> tuple[Array, tuple[Array, ...]]:
        j, inverse, gain = step
        beside = -gain @ later
        own = inverse - beside @ gain.T
        return own, use(j, own, beside)

    steps = jnp.arange(len(elimination.gains)), elimination.inverses, elimination.gains
    return lax.scan(backward, jnp.zeros_like(elimination.gains[0]), steps, reverse=True)[1]


def _substitute_back(gains: Array, partial: Array) -> Array:
    def backward(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        own = step[1] - step[0] @ later
        return own, own

    return lax.scan(backward, jnp.zeros_like(partial[0]), (gains, partial), reverse=True)[1]


def _constrained_inverse(matrix: Array, constraints: Array) -> tuple[Array, Array]:
    """For orthonormal constraints in columns. The matrix may be singular along them."""
    if not constraints.shape[1]:
        return _inverse(matrix)
    stiffness = jnp.diagonal(constraints.T @ (jnp.diagonal(matrix)[:, None] * constraints))
    inverse, log_det = _inverse(matrix + constraints * stiffness @ constraints.T)
    along = inverse @ constraints
    correction, extra = _inverse(constraints.T @ along)
    return inverse - along @ correction @ along.T, log_det + extra


def _inverse(matrix: Array) -> tuple[Array, Array]:
    """The inverse and the log determinant of a positive definite matrix."""
    root, log_det = lax.platform_dependent(
        matrix, cpu=_inverse_root_by_halves, default=_inverse_root
    )
    return root.T @ root, log_det


def _inverse_root(matrix: Array) -> tuple[Array, Array]:
    lower = jnp.linalg.cholesky(matrix)
    root = jax.scipy.linalg.solve_triangular(lower, jnp.eye(len(matrix)), lower=True)
    return root, 2 * jnp.log(jnp.diagonal(lower)).sum()


def _inverse_root_by_halves(matrix: Array) -> tuple[Array, Array]:
    """Products alone. On a CPU, LAPACK's threads fight XLA's, at up to ten times the cost."""
    if len(matrix) <= _LARGEST_LEAF:
        return _inverse_root_by_rows(matrix)
    half = len(matrix) // 2
    first, log_det = _inverse_root_by_halves(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    second, rest = _inverse_root_by_halves(matrix[half:, half:] - below @ below.T)
    root = jnp.block([[first, jnp.zeros_like(below.T)], [-second @ (below @ first), second]])
    return root, log_det + rest


def _inverse_root_by_rows(matrix: Array) -> tuple[Array, Array]:
    """The row operations that make the matrix triangular turn the identity into the root."""
    size = len(matrix)

    def clear_column(k: Array, rows: Array) -> Array:
        multiples = jnp.where(jnp.arange(size) > k, rows[k, :size] / rows[k, k], 0)
        return rows - multiples[:, None] * rows[k]

    rows = lax.fori_loop(0, size, clear_column, jnp.hstack([matrix, jnp.eye(size)]))
    pivots = jnp.diagonal(rows)
    return rows[:, size:] / jnp.sqrt(pivots)[:, None], jnp.log(pivots).sum()
