"""The pieces of the prior precision, applied one axis at a time.

On a national map their Kronecker products would take gigabytes.
"""

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.vector import LatentVector


class Pieces:
    def __init__(self, latent: LatentVector) -> None:
        self._latent, self._along, self._across = latent, [], []
        for field in latent.fields:
            across = field.across.roots if field.across else [sparse.eye_array(1, format="csr")]
            self._along.append([(root.T @ root).tocsr() for root in field.structure.roots])
            self._across.append([(root.T @ root).tocsr() for root in across])

    def squares(self, vector: Array) -> Array:
        """|B_k x|^2, by piece."""
        found, coefficients = [], vector[self._latent.coefficients]
        for span, along, across in zip(self._latent.spans, self._along, self._across, strict=True):
            grid = vector[span].reshape(along[0].shape[0], -1)
            turned = np.ascontiguousarray(grid.T)
            right = [np.ascontiguousarray((piece @ turned).T) for piece in across]
            left = (piece @ grid for piece in along)
            found += [np.einsum("ti,ti->", a, b) for a in left for b in right]
        return np.array([*found, coefficients @ coefficients])

    def times(self, weights: Array, vector: Array) -> Array:
        """The prior precision times a vector."""
        latent, product = self._latent, weights[-1] * vector
        for k, (field, span) in enumerate(zip(latent.fields, latent.spans, strict=True)):
            of_along, of_across = field.split_weights(weights[latent.field_of_piece == k])
            grid = vector[span].reshape(field.structure.size, -1)
            grid = _total(of_along, self._along[k]) @ grid
            product[span] = (_total(of_across, self._across[k]) @ grid.T).T.ravel()
        return product


def _total(weights: Array, pieces: list[sparse.csr_array]) -> sparse.csr_array:
    return sum(weight * piece for weight, piece in zip(weights, pieces, strict=True))
