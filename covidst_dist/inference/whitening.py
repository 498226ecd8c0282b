"""A field as a function of nearly independent standard normal variables, for NUTS.

The map only preconditions. The density comes from the field's own pieces, with the map's Jacobian.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse
from scipy.linalg import null_space

from covidst_dist.model.field import Field, Structure
from covidst_dist.model.maths import Number, Values

#: Past this size a dense basis costs more per step than it saves in steps.
_LARGEST_BASIS = 600


class Whitening:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._roots = [root.tocoo() for root in field.roots]
        axes = [field.structure, *([field.across] if field.across else [])]
        is_white = all(axis.is_white for axis in axes)
        self._bases = (
            []
            if is_white or max(a.size for a in axes) > _LARGEST_BASIS
            else [*map(eigenbasis, axes)]
        )
        if self._bases:
            #: By piece, its diagonal in the basis.
            self._diagonals = diagonals(field.structure, self._bases[0])
            if field.across:
                across = diagonals(field.across, self._bases[1])
                self._diagonals = np.array(
                    [np.outer(a, b) for a in self._diagonals for b in across]
                )
        else:
            self._diagonals = np.array([(root.data**2).sum() / field.size for root in self._roots])
            self._sums = field.zero_sums.tocoo()
            self._gram_inverse: Number = np.linalg.inv((self._sums @ self._sums.T).toarray())
        self.shape = self._diagonals.shape[1:] if self._bases else (field.size,)

    def __call__(self, white: Array, values: Values) -> tuple[Array, Array]:
        """The field, and the log density of the white variables."""
        weights = jnp.asarray(self._field.weights(values))
        scale = jnp.tensordot(weights, self._diagonals, 1) ** -0.5
        if self._bases:
            vector = self._bases[0] @ (scale * white)
            vector = (vector @ self._bases[1].T).ravel() if self._field.across else vector
            log_density = jnp.log(scale).sum()
        else:
            # What the zero sums remove stays standard normal, and affects nothing.
            removed = _times(self._sums.T, self._gram_inverse @ _times(self._sums, white))
            vector = scale * (white - removed)
            log_density = self._field.rank * jnp.log(scale) - removed @ removed / 2
        squares = jnp.stack([(_times(root, vector) ** 2).sum() for root in self._roots])
        return vector, log_density + (self._field.log_det(values) - weights @ squares) / 2


def eigenbasis(structure: Structure) -> np.ndarray:
    """Orthonormal eigenvectors where the zero sums hold, at a typical shape."""
    sums = structure.zero_sums.toarray()
    allowed = null_space(sums) if len(sums) else np.eye(structure.size)
    precision = structure.precision(structure.weights(1.0, structure.typical_shape))
    return allowed @ np.linalg.eigh(allowed.T @ (precision @ allowed))[1]


def diagonals(structure: Structure, basis: np.ndarray) -> np.ndarray:
    return np.array([((root @ basis) ** 2).sum(axis=0) for root in structure.roots])


def _times(matrix: sparse.coo_array, vector: Array) -> Array:
    if not matrix.nnz:
        return jnp.zeros(matrix.shape[0])
    return jnp.zeros(matrix.shape[0]).at[matrix.row].add(matrix.data * vector[matrix.col])
