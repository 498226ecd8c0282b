"""The solver for a weekly Matern field whose mesh has more nodes than there are areas.

The counts see the field only at the areas. So each week's field is a state of at most one entry for
each area, white under the prior, plus a remainder that keeps its prior. The states are block
tridiagonal, and the other effects are a dense border.
"""

import numpy as np
from scipy import linalg, sparse

from covidst_dist.core import ldl
from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Variances
from covidst_dist.inference.solvers.dense import DenseFactor, DenseSolver
from covidst_dist.model.vector import LatentVector

#: Areas that read the same nodes have contrasts below this share of the largest variance.
_NO_VARIANCE = 1e-13


class KalmanSolver:
    name = "kalman"
    device = "cpu"
    draws = 0

    def __init__(self, latent: LatentVector) -> None:
        self.latent, self.interaction = latent, latent.split_off("interaction")
        field = self.interaction.field
        assert field.across
        assert field.loadings
        self.rest = DenseSolver(self.interaction.rest)
        self.to_areas = field.loadings.matrix(field.across.size)
        self.along = np.array([(root.T @ root).toarray() for root in field.structure.roots])
        self.across = [(root.T @ root).tocsr() for root in field.across.roots]
        lower = sparse.tril(sum(map(abs, self.across)), format="coo")
        self.pattern = ldl.Pattern(field.across.size, lower.row, lower.col)
        self.entries = np.array([piece[lower.row, lower.col] for piece in self.across])
        self.mirrored = 2 - (lower.row == lower.col)

    def factorise(self, weights: Array, site_precision: Array) -> "KalmanFactor":
        return KalmanFactor(self, weights, site_precision)


class KalmanFactor:
    def __init__(self, solver: KalmanSolver, weights: Array, site_precision: Array) -> None:
        self._solver, own, rest = solver, solver.interaction, solver.rest
        along, across = own.field.split_weights(weights[own.pieces])
        over_weeks = np.tensordot(along, solver.along, 1)
        self._in_time, log_det_in_time = _inverse(over_weeks)
        self._in_space = solver.pattern.factorise(across @ solver.entries)
        with_areas = self._in_space.solve(solver.to_areas.T.toarray())
        values, vectors = np.linalg.eigh(solver.to_areas @ with_areas)
        kept = values > _NO_VARIANCE * values[-1]
        #: From a state to the nodes, and to the areas.
        self._to_nodes = with_areas @ (vectors[:, kept] / np.sqrt(values[kept]))
        self._to_areas = to_areas = solver.to_areas @ self._to_nodes
        (nodes, size), weeks = self._to_nodes.shape, len(over_weeks)
        self.log_det = weeks * self._in_space.log_abs_det + (nodes - size) * log_det_in_time

        sites = site_precision.reshape(weeks, -1, 1)
        self._links, self._inverses = over_weeks.diagonal(1), np.empty((weeks, size, size))
        for t in range(weeks):
            weighted = np.sqrt(sites[t]) * to_areas
            block = weighted.T @ weighted + over_weeks[t, t] * np.eye(size)
            if t:
                block -= self._links[t - 1] ** 2 * self._inverses[t - 1]
            self._inverses[t], log_det = _inverse(block)
            self.log_det += log_det
        border = to_areas.T @ (sites * rest.design.reshape(weeks, len(to_areas), -1))
        #: How far the states fall back for each of the other effects.
        self._response = self._solve_states(border)
        explained = np.tensordot(border, self._response, ((0, 1), (0, 1)))
        precision = rest.precision(weights[~own.pieces], site_precision)
        self._rest = DenseFactor(rest, precision - explained)
        self.log_det += self._rest.log_det

    def solve(self, right: Array) -> Array:
        own, basis = self._solver.interaction, self._solver.rest.basis
        columns = right.reshape(len(right), -1)
        of_field = columns[own.span].reshape(len(self._in_time), len(self._to_nodes), -1)
        of_states = self._to_nodes.T @ of_field
        passed_on = np.tensordot(self._response, of_states, ((0, 1), (0, 1)))
        others = self._rest.covariance @ (basis.T @ columns[own.others] - passed_on)
        states = self._solve_states(of_states) - self._response @ others
        # The whole field as under the prior, and then its states as the counts change them.
        field = self._in_space.solve(of_field.swapaxes(0, 1)).swapaxes(0, 1)
        field = np.tensordot(self._in_time, field, 1)
        field += self._to_nodes @ (states - np.tensordot(self._in_time, of_states, 1))
        solution = np.empty_like(columns)
        solution[own.span], solution[own.others] = field.reshape(-1, len(others.T)), basis @ others
        return solution.reshape(right.shape)

    def variances(self) -> Variances:
        solver, own, to_areas = self._solver, self._solver.interaction, self._to_areas
        weeks, areas = len(self._in_time), len(to_areas)
        pieces = np.array([self._to_nodes.T @ (piece @ self._to_nodes) for piece in solver.across])
        # Rounding can leave the covariance of a term that has vanished short of definite.
        values, vectors = np.linalg.eigh(self._rest.covariance)
        root = vectors * np.sqrt(np.maximum(values, 0))
        response = self._response @ root
        # By piece across and pair of weeks: its inner product with the covariance of the fields.
        unseen = solver.entries @ (solver.mirrored * self._in_space.inverse_entries())
        products = np.multiply.outer(unseen - np.einsum("kii->k", pieces), self._in_time)
        given_rest, covariance = np.empty((weeks, areas)), self._inverses[-1]
        for t in reversed(range(weeks)):
            if t < weeks - 1:
                gain = -self._links[t] * self._inverses[t]
                with_next = gain @ covariance
                covariance = self._inverses[t] + with_next @ gain
                whole = with_next + response[t] @ response[t + 1].T
                products[:, t, t + 1] += 2 * np.tensordot(pieces, whole)
            products[:, t, t] += np.tensordot(pieces, covariance + response[t] @ response[t].T)
            given_rest[t] = (to_areas @ covariance * to_areas).sum(axis=1)

        of_rest, traces = self._rest.variances(), np.empty(len(own.pieces))
        traces[own.pieces] = np.einsum("ats,bts->ab", solver.along, products).ravel()
        traces[~own.pieces] = of_rest.traces
        moved = (to_areas @ response).reshape(weeks * areas, -1)
        effects = {name: of_rest.effects[span] for name, span in own.rest.effect_spans.items()}
        effects["interaction"] = given_rest.ravel() + (moved**2).sum(axis=1)
        return Variances(
            given_rest.ravel() + ((solver.rest.design @ root - moved) ** 2).sum(axis=1),
            traces,
            np.concatenate([effects[name] for name in solver.latent.effect_spans]),
        )

    def _solve_states(self, right: Array) -> Array:
        """Given the other effects, for columns by week and entry of the state."""
        solved = np.empty(right.shape)
        solved[0] = self._inverses[0] @ right[0]
        for t, link in enumerate(self._links):
            solved[t + 1] = self._inverses[t + 1] @ (right[t + 1] - link * solved[t])
        for t in reversed(range(len(self._links))):
            solved[t] -= self._links[t] * (self._inverses[t] @ solved[t + 1])
        return solved


def _inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of a positive definite matrix."""
    lower = np.linalg.cholesky(matrix)
    root = linalg.lapack.dtrtri(lower, lower=True)[0]
    return root.T @ root, 2 * np.log(lower.diagonal()).sum()
