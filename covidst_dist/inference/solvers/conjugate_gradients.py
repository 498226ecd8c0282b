"""Solves with the posterior precision by preconditioned conjugate gradients.

The interaction lives on the device. The other effects are few and stay on the host, where the
sparse solver for the model without the interaction preconditions them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import FitError
from covidst_dist.inference.solvers import grid_operator as on_grid
from covidst_dist.inference.solvers.separable import Separable
from covidst_dist.inference.solvers.sparse import SparseSolver
from covidst_dist.model.vector import LatentVector

_MOST_STEPS = 2000
#: The error of a step is judged by how far this many later ones move (Hestenes and Stiefel).
_HINDSIGHT = 3


class Parts:
    """A latent vector as the interaction and the rest, with what does not change between solves."""

    def __init__(self, latent: LatentVector) -> None:
        areas, weeks = latent.shape
        split = latent.split_off("interaction")
        self.field, self.rest, self.span, self.in_rest, self.own_pieces = split
        rest, others = split.rest, split.rest.fields
        self.places = self.field.size // weeks
        self.to_areas = sparse.eye_array(areas, format="csr")
        if self.field.loadings:
            self.to_areas = self.field.loadings.matrix(self.places)

        covariates = latent.regression.matrix.reshape(weeks, areas, -1)
        is_static = (covariates == covariates[0]).all(axis=(0, 1))
        self.weekly_terms = np.r_[rest.coefficients][~is_static]
        axis = np.repeat([field.axis for field in others], [field.size for field in others])
        self.by_area = sparse.hstack(
            [
                rest.field_design[:areas] * (axis == "area"),
                sparse.csr_array(covariates[0] * is_static),
            ],
            "csr",
        )
        self.by_week = sparse.hstack(
            [
                rest.field_design[::areas] * (axis == "week"),
                sparse.csr_array((weeks, len(is_static))),
            ],
            "csr",
        )
        self.to_rest = sparse.hstack([self.by_area.T, self.by_week.T], "csr")
        #: The area effects that can take the interaction's mean over the weeks and keep their sums.
        self.level_takers = [
            span
            for field, span in zip(others, rest.spans, strict=True)
            if field.axis == "area"
            and not field.loadings
            and self.field.structure.zero_sums.nnz
            and (
                not field.zero_sums.nnz
                or (
                    self.field.across
                    and self.field.across.zero_sums.nnz
                    and field.zero_sums.nnz == self.field.across.zero_sums.nnz
                )
            )
        ]
        (self.device,) = jnp.zeros(1).devices()
        self.rest_solver = SparseSolver(rest)
        self.separable = Separable(self.field, self.to_areas, self.device)
        assert self.field.across
        with self.on_device():
            self.weekly_sums = jnp.asarray(self.field.across.zero_sums.toarray())
            self.covariates = jnp.asarray(covariates[..., ~is_static].swapaxes(0, 1))
            self.loadings = [
                on_grid.Rows.of(matrix) if self.field.loadings else None
                for matrix in (self.to_areas, self.to_areas.T.tocsr())
            ]

    @contextmanager
    def on_device(self) -> Iterator[None]:
        """JAX keeps both settings by thread."""
        with jax.enable_x64(), jax.default_device(self.device):
            yield


class ConjugateGradients:
    def __init__(self, parts: Parts, weights: Array, site_precision: Array) -> None:
        self._parts, field, rest = parts, parts.field, parts.rest
        assert field.across
        along, across = field.split_weights(weights[parts.own_pieces])
        over_weeks, self.across = (
            field.structure.precision(along).toarray(),
            field.across.precision(across),
        )
        width = 1 + max(
            np.ptp((root.T @ root).nonzero(), axis=0).max(initial=0)
            for root in field.structure.roots
        )
        self.bands = np.array([np.pad(over_weeks.diagonal(gap), (0, gap)) for gap in range(width)])
        self.sites = site_precision.reshape(len(over_weeks), -1).T
        rest_weights = weights[~parts.own_pieces]
        self._rest_factor = parts.rest_solver.factorise(rest_weights, site_precision)
        self._rest_prior = rest.root.T @ (rest.root * rest_weights[rest.piece_of_row, None])
        diagonal = self._rest_prior.diagonal() / self.across.diagonal().mean()
        self._level = min(parts.level_takers, key=lambda span: diagonal[span].mean(), default=None)
        of_level = self._level and diagonal[self._level].mean()
        with parts.on_device():
            basis, self._solve_modes = parts.separable.factorise(
                over_weeks, self.across, self.sites, of_level
            )
            means, shape = basis.mean(axis=0) * bool(self._level), (parts.places, basis.shape[1], 1)
            responses = jnp.broadcast_to(parts.weekly_sums.sum(axis=0)[:, None, None], shape)
            if len(parts.weekly_sums):
                responses = self._solve_modes(responses)
            self._modes = on_grid.Modes(
                jnp.asarray(basis - means),
                jnp.asarray(means),
                parts.weekly_sums,
                on_grid.shares(parts.weekly_sums, responses),
            )
            to_areas, to_places = parts.loadings
            self._operator = on_grid.Operator(
                on_grid.Rows.of(self.across),
                jnp.asarray(self.bands),
                to_areas,
                to_places,
                jnp.asarray(self.sites.T).T,
                parts.covariates,
            )

    def solve(self, right: Array, relative: float, absolute: float = 0.0) -> Array:
        """For each row, until the squared error in posterior sds is below either bound."""
        parts, count = self._parts, len(right)
        solution = np.empty(right.shape)
        with parts.on_device():
            grid = jnp.asarray(right[:, parts.span].reshape(count, -1, parts.places)).T
            grid, rest = self._iterate(grid, right[:, parts.in_rest].T, relative, absolute)
            solution[:, parts.span] = np.asarray(grid.T).reshape(count, -1)
        solution[:, parts.in_rest] = rest.T
        return solution

    def _iterate(
        self, left: jax.Array, rest_left: Array, relative: float, absolute: float
    ) -> tuple[jax.Array, Array]:
        grid, rest = jnp.zeros_like(left), np.zeros_like(rest_left)
        heading, rest_heading, size = self._precondition(left, rest_left)
        gains = []
        for _ in range(_MOST_STEPS):
            product, rest_product, curvature = self._apply(heading, rest_heading)
            length = size / np.maximum(curvature, 1e-300)
            grid, left = on_grid.advance(grid, left, length, heading, product)
            rest, rest_left = rest + length * rest_heading, rest_left - length * rest_product
            gains.append(length * size)
            if np.all(sum(gains[-_HINDSIGHT:]) <= np.maximum(relative * sum(gains), absolute)):
                return grid, rest
            better, rest_better, new_size = self._precondition(left, rest_left)
            kept, size = new_size / np.maximum(size, 1e-300), new_size
            heading, rest_heading = (
                on_grid.turn(heading, kept, better),
                kept * rest_heading + rest_better,
            )
        raise FitError(
            f"The matrix-free solver did not converge in {_MOST_STEPS} steps. Use fewer areas or "
            "weeks with `solver: sparse`, or another interaction."
        )

    def _apply(self, grid: jax.Array, rest: Array) -> tuple[jax.Array, Array, Array]:
        parts = self._parts
        product, *sums = on_grid.apply(
            self._operator,
            grid,
            parts.by_area @ rest,
            parts.by_week @ rest,
            rest[parts.weekly_terms],
        )
        by_area, by_week, of_slopes, inner = jax.device_get(sums)
        rest_product = self._rest_prior @ rest + parts.to_rest @ np.vstack([by_area, by_week])
        rest_product[parts.weekly_terms] += of_slopes
        return product, rest_product, inner + (rest * rest_product).sum(axis=0)

    def _precondition(self, left: jax.Array, rest_left: Array) -> tuple[jax.Array, Array, Array]:
        level = rest_left[self._level] if self._level else np.zeros((1, rest_left.shape[1]))
        solved = self._solve_modes(on_grid.to_modes(self._modes, left, level))
        grid, of_level, inner = on_grid.from_modes(self._modes, solved, left)
        # The device is still at work meanwhile.
        rest = self._rest_factor.solve(rest_left)
        if self._level:
            rest[self._level] += np.asarray(of_level)
        return grid, rest, np.asarray(inner) + (rest * rest_left).sum(axis=0)
