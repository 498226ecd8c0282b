"""One sparse factorisation of the precision together with its zero sums.

Each zero sum adds two variables. One is its Lagrange multiplier. The other takes back a pin, a
unit of precision on one member of the sum, without which an intrinsic field would meet a zero
pivot. Both are eliminated just after the sum's last member, so the result is exact, and a map in
many pieces costs no more than a connected one.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from covidst_dist.core import ldl
from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.model.latent import LatentModel


class SparseSolver:
    name = "sparse"
    device = "cpu"

    def __init__(self, latent: LatentModel) -> None:
        self.latent = latent
        self.pairs = list(combinations_with_replacement(range(len(latent.fields)), 2))
        self.prior, self.piece = _lower_pieces(latent)
        sums = latent.zero_sums
        self.size = latent.size + 2 * sums.shape[0]
        multipliers = latent.size + np.arange(sums.shape[0])
        releases = multipliers + sums.shape[0]
        self.pins = np.minimum.reduceat(sums.indices, sums.indptr[:-1]) if sums.nnz else releases
        coefficients = np.arange(latent.coefficients.start, latent.size)
        #: Every variable meets every coefficient; these are the pairs on one side of the diagonal.
        self.with_coefficients = np.arange(latent.size)[:, None] <= coefficients
        variables, terms = np.nonzero(self.with_coefficients)
        groups = [
            (self.prior.row, self.prior.col),
            (variables, coefficients[terms]),
            *((latent.entries[a], latent.entries[b]) for a, b in self.pairs),
            (self.pins, self.pins),
            (releases, self.pins),
            (releases, releases),
            (np.repeat(multipliers, np.diff(sums.indptr)), sums.indices),
        ]
        self.group_ends = np.cumsum([len(rows) for rows, _ in groups])
        rows, columns = (
            np.concatenate(side).astype(np.int64) for side in zip(*groups, strict=True)
        )
        rank = np.argsort(ldl.fill_reducing_order(self.size, rows, columns)).astype(float)
        if sums.nnz:
            last_member = np.maximum.reduceat(rank[sums.indices], sums.indptr[:-1])
            rank[multipliers], rank[releases] = last_member + 0.25, last_member + 0.5
        self.pattern = ldl.Pattern(self.size, rows, columns, np.argsort(rank, kind="stable"))

    def factorise(self, weights: Array, site_precision: Array) -> "SparseFactor":
        latent, prior = self.latent, self.prior
        of_prior = prior.data * weights[self.piece]
        on_diagonal = prior.row == prior.col
        pin = np.bincount(prior.row[on_diagonal], of_prior[on_diagonal])[self.pins]
        values = [
            of_prior,
            latent.gather(site_precision[:, None] * latent.regression.matrix)[
                self.with_coefficients
            ],
            *(site_precision for _ in self.pairs),
            pin,
            np.sqrt(pin),
            np.ones_like(pin),
            latent.zero_sums.data,
        ]
        return SparseFactor(self, self.pattern.factorise(np.concatenate(values)))


class SparseFactor:
    def __init__(self, solver: SparseSolver, factor: ldl.Factor) -> None:
        self._solver, self._factor = solver, factor
        self.log_det = factor.log_abs_det

    def solve(self, right: Array) -> Array:
        padded = np.zeros((self._solver.size, *right.shape[1:]))
        padded[: len(right)] = right
        return self._factor.solve(padded)[: len(right)]

    def variances(self) -> Variances:
        solver, latent = self._solver, self._solver.latent
        groups = np.split(self._factor.inverse_entries(), solver.group_ends)
        of_prior, of_coefficients, *of_pairs = groups[: 2 + len(solver.pairs)]
        mirrored = np.where(solver.prior.row == solver.prior.col, 1.0, 2.0)
        traces = np.bincount(
            solver.piece, mirrored * solver.prior.data * of_prior, len(latent.field_of_piece)
        )

        # Only one triangle is held, so twice its sum counts the diagonal once too often.
        held = np.zeros((latent.size, len(latent.regression.terms)))
        held[solver.with_coefficients] = of_coefficients
        coefficient_variances = held[latent.coefficients].diagonal().copy()
        held[latent.coefficients] -= np.diag(coefficient_variances / 2)
        predictor = 2 * np.einsum("ij,ij->i", latent.predictor(held), latent.regression.matrix)

        effects = {term: np.zeros(s[0].stop - s[0].start) for term, s in latent.terms.items()}
        for (a, b), covariance in zip(solver.pairs, of_pairs, strict=True):
            share = covariance if a == b else 2 * covariance
            predictor += share
            if latent.fields[a].term == latent.fields[b].term:
                # Cells that read the same entry hold the same share, so one of them adds it.
                effects[latent.fields[a].term][latent.entries[a] - latent.spans[a].start] += share
        return Variances(
            predictor, traces, np.concatenate([*effects.values(), coefficient_variances])
        )


def _lower_pieces(latent: LatentModel) -> tuple[sparse.coo_array, Array]:
    """The lower triangles of all pieces as one list of entries, and the piece of each entry."""
    roots = [latent.root[latent.piece_of_row == k] for k in range(len(latent.field_of_piece))]
    lower = [sparse.tril(root.T @ root, format="coo") for root in roots]
    data, rows, columns = (
        np.concatenate([getattr(piece, part) for piece in lower]) for part in ("data", "row", "col")
    )
    pieces = np.repeat(np.arange(len(lower)), [piece.nnz for piece in lower])
    return sparse.coo_array((data, (rows, columns)), shape=(latent.size, latent.size)), pieces
