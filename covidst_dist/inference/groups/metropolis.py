"""Drawing, accepting and refusing proposals."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr


def normals(key: Array, *shapes: tuple[int, ...]) -> list[Array]:
    """All of a move's randomness in one call, since each call is slow to compile and to start."""
    sizes = [math.prod(shape) for shape in shapes]
    parts = jnp.split(jax.random.normal(key, (sum(sizes),)), np.cumsum(sizes)[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def log_uniform(normal: Array) -> Array:
    return jnp.log(ndtr(normal))


def gumbel(normal: Array) -> Array:
    """Added to log probabilities, it makes their largest a draw from them."""
    return -jnp.log(-log_uniform(normal))


def chance(log_ratio: Array) -> Array:
    """Of accepting a proposal. One that could not be computed has none."""
    return jnp.nan_to_num(jnp.exp(jnp.minimum(log_ratio, 0.0)))


def choose(accepted: Array, new: Any, old: Any) -> Any:
    """Between two trees of arrays, whose leading axes are those of `accepted`."""

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(accepted.reshape(accepted.shape + (1,) * (a.ndim - accepted.ndim)), a, b)

    return jax.tree.map(pick, new, old)
