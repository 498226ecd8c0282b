"""A chain's state, and the few tools that all of its moves use."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr

from covidst_dist.inference.groups.design import Design
from covidst_dist.model.maths import Number


class State(NamedTuple):
    #: By area, from 0.
    group: Number
    #: By group and covariate: 1 or 0, and theta of the path's innovation sd and rho.
    included: Number
    path_theta: Number
    #: By group, covariate and week. An excluded path is white noise that affects nothing.
    paths: Number
    #: The hyperparameters of the space, time and interaction terms and of the likelihood.
    theta: Number
    intercept: Number
    area_effect: Number
    week_effect: Number
    #: By area and week: the type I term, standardised given all else under the sites.
    noise: Number
    #: Theta of the membership weights' two sds, by group; then the white noise of each part.
    weight_theta: Number
    weight_spatial: Number
    weight_own: Number

    @property
    def coefficients(self) -> Array:
        return self.paths * self.included[..., None]

    @property
    def level(self) -> Array:
        """The predictor without the covariates and the type I term."""
        return self.intercept + self.area_effect[:, None] + self.week_effect

    @classmethod
    def start(cls, design: Design, rng: np.random.Generator) -> "State":
        """A random partition with every covariate in, and scattered hyperparameters."""
        groups, areas, weeks = design.groups, design.areas, design.weeks

        def near(priors: Any, *shape: int) -> np.ndarray:
            starts = np.array([prior.start for prior in priors], float)
            return starts + rng.uniform(-1, 0.5, (*shape, len(starts)))

        return cls(
            rng.permutation(areas) % groups,
            np.ones((groups, design.columns)),
            near(design.path_priors, groups, design.columns),
            np.zeros((groups, design.columns, weeks)),
            near(design.priors.values()),
            np.zeros(()),
            np.zeros(areas),
            np.zeros(weeks),
            np.zeros((areas, weeks)),
            near(design.weight_priors, groups),
            rng.normal(size=(design.membership_root.shape[1], groups)),
            rng.normal(size=(areas, groups)),
        )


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


def cholesky(matrix: Array) -> Array:
    # LAPACK reads by columns, so the transpose of a symmetric matrix spares a copy.
    return jax.lax.linalg.cholesky(matrix.mT, symmetrize_input=False)


def solve(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """With a lower triangular factor, for a vector or a matrix."""
    return jax.lax.linalg.triangular_solve(
        factor, right, left_side=True, lower=True, transpose_a=transposed
    )


def half_log_det(factor: Array) -> Array:
    return jnp.log(jnp.diagonal(factor, axis1=-2, axis2=-1)).sum(axis=-1)
