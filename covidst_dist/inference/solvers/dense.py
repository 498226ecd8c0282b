"""The slow, obvious solver that the others are tested against."""

import numpy as np
from scipy.linalg import null_space

from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.model.vector import LatentVector


class DenseSolver:
    name = "dense"
    device = "cpu"
    draws = 0

    def __init__(self, latent: LatentVector) -> None:
        self.latent = latent
        sums = latent.zero_sums.toarray()
        #: An orthonormal basis of the latent vectors whose zero sums hold.
        self.basis = null_space(sums) if len(sums) else np.eye(latent.size)
        self.design = latent.predictor(self.basis)
        self.root = latent.root @ self.basis
        self.effects = np.concatenate(list(latent.effects(self.basis).values()))

    def precision(self, weights: Array, site_precision: Array) -> Array:
        prior = self.root.T * weights[self.latent.piece_of_row] @ self.root
        return prior + self.design.T * site_precision @ self.design

    def factorise(self, weights: Array, site_precision: Array) -> "DenseFactor":
        return DenseFactor(self, self.precision(weights, site_precision))


class DenseFactor:
    def __init__(self, solver: DenseSolver, precision: Array) -> None:
        self._solver = solver
        self.covariance = np.linalg.inv(precision)
        self.log_det = float(np.linalg.slogdet(precision)[1])

    def solve(self, right: Array) -> Array:
        return self._solver.basis @ (self.covariance @ (self._solver.basis.T @ right))

    def variances(self) -> Variances:
        solver = self._solver
        predictor, rows, effects = (
            (rows @ self.covariance * rows).sum(axis=1)
            for rows in (solver.design, solver.root, solver.effects)
        )
        return Variances(predictor, np.bincount(solver.latent.piece_of_row, rows), effects)
