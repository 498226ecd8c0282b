"""One sparse factorisation of the precision together with its zero sums.

Each zero sum adds two variables. One is its Lagrange multiplier. The other takes back a pin, extra
precision on one member of the sum, without which an intrinsic field would meet a zero pivot. Both
are eliminated after the sum's last member, so the result is exact, and a map in many pieces
costs no more than a connected one.

Where a term is a sum of fields, its last field is replaced by that sum, so that a cell meets one
variable for each term and the factor fills in less.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse

from covidst_dist.core import ldl
from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.model.vector import LatentVector


class _Read(NamedTuple):
    """By cell: one variable that it reads of a term, and how much of it."""

    term: str
    variables: Array
    weights: Array


class SparseSolver:
    name = "sparse"
    device = "cpu"
    draws = 0

    def __init__(self, latent: LatentVector) -> None:
        self.latent = latent
        self.from_totals = _from_totals(latent)
        self.prior, self.piece = _lower_pieces(latent, self.from_totals)
        self.sums = sums = latent.zero_sums @ self.from_totals
        self.size = latent.size + 2 * sums.shape[0]
        multipliers = latent.size + np.arange(sums.shape[0])
        releases = multipliers + sums.shape[0]
        self.pins = np.minimum.reduceat(latent.zero_sums.indices, latent.zero_sums.indptr[:-1])

        self.reads = []
        for term, field in latent.last_fields.items():
            entries, weights = field.by_cell(latent.shape)
            entries = entries + latent.terms[term][-1].start
            self.reads += [
                _Read(term, *column) for column in zip(entries.T, weights.T, strict=True)
            ]
        self.pairs = list(combinations_with_replacement(self.reads, 2))
        coefficients = np.r_[latent.coefficients]
        #: The variables that meet each coefficient, on one side of the diagonal.
        self.with_coefficients = np.arange(latent.size)[:, None] <= coefficients
        self.with_coefficients[self.from_totals.sum(axis=0) == 0] = False
        variables, terms = np.nonzero(self.with_coefficients)
        groups = [
            (self.prior.row, self.prior.col),
            (variables, coefficients[terms]),
            *((a.variables, b.variables) for a, b in self.pairs),
            (self.pins, self.pins),
            (releases, self.pins),
            (releases, releases),
            (np.repeat(multipliers, np.diff(sums.indptr)), sums.indices),
        ]
        self.group_ends = np.cumsum([len(rows) for rows, _ in groups])
        rows, columns = (np.concatenate(side, dtype=np.int64) for side in zip(*groups, strict=True))

        def order(last: slice) -> Array:
            rank = np.argsort(ldl.fill_reducing_order(self.size, rows, columns, last)).astype(float)
            last_member = np.maximum.reduceat(rank[sums.indices], sums.indptr[:-1])
            rank[multipliers] = np.maximum(rank[multipliers], last_member + 0.25)
            rank[releases] = rank[multipliers] + 0.25
            return np.argsort(rank, kind="stable")

        # Under type III only the area effects join the weeks, which minimum degree fails to see.
        choices = [slice(0)]
        cells = latent.last_fields.get("interaction")
        is_type_iii = (
            cells
            and cells.across
            and cells.across.rank < cells.across.size
            and cells.structure.is_white
        )
        if is_type_iii and "space" in latent.terms:
            few_areas = latent.shape[0] < 5 * latent.shape[1]
            choices = [slice(latent.terms["space"][-1].stop), *choices[few_areas:]]
        self.pattern = ldl.Pattern(self.size, rows, columns, [*map(order, choices)])

    def factorise(self, weights: Array, site_precision: Array) -> "SparseFactor":
        latent, prior = self.latent, self.prior
        of_prior = prior.data * weights[self.piece]
        on_diagonal = prior.row == prior.col
        pin = np.bincount(prior.row[on_diagonal], of_prior[on_diagonal])[self.pins]
        of_coefficients = latent.gather(site_precision[:, None] * latent.regression.matrix)
        values = [
            of_prior,
            of_coefficients[self.with_coefficients],
            *(site_precision * a.weights * b.weights for a, b in self.pairs),
            pin,
            np.sqrt(pin),
            np.ones_like(pin),
            self.sums.data,
        ]
        return SparseFactor(self, self.pattern.factorise(np.concatenate(values)))


class SparseFactor:
    def __init__(self, solver: SparseSolver, factor: ldl.Factor) -> None:
        self._solver, self._factor = solver, factor
        self.log_det = factor.log_abs_det

    def solve(self, right: Array) -> Array:
        from_totals = self._solver.from_totals
        padded = np.zeros((self._solver.size, *right.shape[1:]))
        padded[: len(right)] = from_totals.T @ right
        return from_totals @ self._factor.solve(padded)[: len(right)]

    def variances(self) -> Variances:
        solver, latent = self._solver, self._solver.latent
        groups = np.split(self._factor.inverse_entries(), solver.group_ends)
        of_prior, of_coefficients, *of_pairs = groups[: 2 + len(solver.pairs)]
        on_diagonal = solver.prior.row == solver.prior.col
        traces = np.bincount(solver.piece, (2 - on_diagonal) * solver.prior.data * of_prior)
        diagonal = np.empty(latent.size)
        diagonal[solver.prior.row[on_diagonal]] = of_prior[on_diagonal]

        # One triangle is held, so twice its sum would count the diagonal once too often.
        held = np.zeros(solver.with_coefficients.shape)
        held[solver.with_coefficients] = of_coefficients
        held[latent.coefficients] -= np.diag(diagonal[latent.coefficients] / 2)
        predictor = 2 * np.einsum("ij,ij->i", latent.predictor(held), latent.regression.matrix)
        by_term = {term: np.zeros(len(predictor)) for term in latent.terms}
        for (a, b), covariance in zip(solver.pairs, of_pairs, strict=True):
            share = covariance * a.weights * b.weights * (1 if a is b else 2)
            predictor += share
            if a.term == b.term:
                by_term[a.term] += share
        areas = latent.shape[0]
        on_axis = {"area": slice(areas), "week": slice(None, None, areas), "cell": slice(None)}
        effects = [by_term[term][on_axis[field.axis]] for term, field in latent.last_fields.items()]
        return Variances(
            predictor, traces, np.concatenate([*effects, diagonal[latent.coefficients]])
        )


def _from_totals(latent: LatentVector) -> sparse.csr_array:
    """The latent vector from one in which each term's last field holds the term's total."""
    matrix = sparse.eye_array(latent.size, format="csr")
    for *parts, last in latent.terms.values():
        for part in parts:
            ones = np.ones(last.stop - last.start)
            matrix -= sparse.csr_array((ones, (np.r_[last], np.r_[part])), shape=matrix.shape)
    return matrix


def _lower_pieces(
    latent: LatentVector, from_totals: sparse.csr_array
) -> tuple[sparse.coo_array, Array]:
    """The lower triangles of all pieces as one list of entries, and the piece of each entry."""
    root = latent.root @ from_totals
    roots = [root[latent.piece_of_row == k] for k in range(len(latent.field_of_piece))]
    lower = [sparse.tril(root.T @ root, format="coo") for root in roots]
    data, rows, columns = (
        np.concatenate([getattr(piece, part) for piece in lower]) for part in ("data", "row", "col")
    )
    pieces = np.repeat(np.arange(len(lower)), [piece.nnz for piece in lower])
    return sparse.coo_array((data, (rows, columns)), shape=(latent.size, latent.size)), pieces
