"""Cholesky factors and their solves, for one matrix or a stack."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

#: Half of the operations from which jaxlib shares a stack among the CPU's threads.
_MOST_STACKED_WORK = 100_000


def cholesky(matrix: Array) -> Array:
    routine = partial(jax.lax.linalg.cholesky, symmetrize_input=False)
    return _on_stack(routine, matrix.size * matrix.shape[-1], matrix)


def solve(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """With a lower triangular factor, for a vector or a matrix."""
    routine = partial(
        jax.lax.linalg.triangular_solve, left_side=True, lower=True, transpose_a=transposed
    )
    return _on_stack(routine, right.size * factor.shape[-1], factor, right)


def half_log_det(factor: Array) -> Array:
    return jnp.log(jnp.diagonal(factor, axis1=-2, axis2=-1)).sum(axis=-1)


def _on_stack(routine: Callable[..., Array], work: int, *arguments: Array) -> Array:
    """A CPU takes a large stack one matrix at a time.

    Otherwise the call waits, in a thread of XLA's pool, for others of that pool. With as many such
    calls at once as there are threads, none ever ends.
    """
    if arguments[0].ndim == 2 or work < _MOST_STACKED_WORK:
        return routine(*arguments)
    return jax.lax.platform_dependent(
        *arguments,
        cpu=lambda *stacks: jax.lax.map(lambda each: routine(*each), stacks),
        default=routine,
    )
