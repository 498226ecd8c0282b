"""A Gaussian field: the one statement of a precision that engines and the simulator share.

Every precision is a weighted sum of fixed pieces, sum_k c_k B_k'B_k with c_k >= 0. The pieces give
the pattern, the traces for gradients and the noise for draws; only the weights depend on
hyperparameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.maths import Number, Values, log

Axis = Literal["area", "week", "cell"]


class Loadings(NamedTuple):
    """For each area or cell, in rows: the few entries of a field that it reads, and how much."""

    entries: Array
    weights: Array

    def matrix(self, size: int) -> sparse.csr_array:
        rows, width = self.entries.shape
        parts = self.weights.ravel(), self.entries.ravel(), width * np.arange(rows + 1)
        return sparse.csr_array(parts, shape=(rows, size), copy=True)


@dataclass(frozen=True)
class Structure:
    """A precision along one axis, as a function of an sd and at most one shape parameter."""

    roots: Sequence[sparse.csr_array]
    weights: Callable[[Number, Number], Sequence[Number]]
    #: Where the zero sums hold, up to a constant.
    log_det: Callable[[Number, Number], Number]
    #: A row of ones for each set that sums to zero. The sets do not overlap.
    zero_sums: sparse.csr_array
    #: Columns along which the prior is vague.
    free: Array | None = None
    typical_shape: float = 0.8

    @property
    def size(self) -> int:
        return self.zero_sums.shape[1]

    @property
    def rank(self) -> int:
        return self.size - self.zero_sums.shape[0]

    @property
    def is_white(self) -> bool:
        return len(self.roots) == 1 and self.roots[0].nnz == self.size == self.rank

    def precision(self, weights: Sequence[float] | Array) -> sparse.csr_array:
        pieces = zip(weights, self.roots, strict=True)
        return sparse.csr_array(sum(weight * (root.T @ root) for weight, root in pieces))


def fixed_shape(root: sparse.csr_array, zero_sums: sparse.csr_array) -> Structure:
    """The precision B'B / sd^2."""
    rank = root.shape[1] - zero_sums.shape[0]
    return Structure([root], lambda sd, _: [sd**-2], lambda sd, _: -2 * rank * log(sd), zero_sums)


def sum_of_all(size: int) -> sparse.csr_array:
    return sparse.csr_array(np.ones((1, size)))


def no_sums(size: int) -> sparse.csr_array:
    return sparse.csr_array((0, size))


@dataclass(frozen=True)
class Field:
    """One Gaussian vector that adds to the predictor. Cells run through the areas week by week."""

    #: The reported term that this field is, or is a part of.
    term: str
    axis: Axis
    #: Along the areas for an area field, else along the weeks.
    structure: Structure
    sd: Callable[[Values], Number]
    #: The name of the shape parameter.
    shape: str | None = None
    #: For a cell field, the structure across areas, at an sd of 1, and its shape parameter.
    across: Structure | None = None
    across_shape: str | None = None
    #: For a cell field with no other zero sums.
    sums_to_zero: bool = False
    #: By area, where the field lies on clusters or on a mesh instead of the areas themselves.
    loadings: Loadings | None = None

    @property
    def size(self) -> int:
        return self.structure.size * (self.across.size if self.across else 1)

    @property
    def rank(self) -> int:
        return self.size - self.zero_sums.shape[0]

    @property
    def piece_count(self) -> int:
        return len(self.structure.roots) * (len(self.across.roots) if self.across else 1)

    def place_of_cell(self, shape: tuple[int, int]) -> Array:
        """Each cell's place along this field's axis."""
        cells = np.arange(shape[0] * shape[1])
        return {"area": cells % shape[0], "week": cells // shape[0], "cell": cells}[self.axis]

    def by_cell(self, shape: tuple[int, int]) -> Loadings:
        if self.loadings is None:
            entries = self.place_of_cell(shape)[:, None]
            return Loadings(entries, np.broadcast_to(1.0, entries.shape))
        entries, weights = (np.tile(part, (shape[1], 1)) for part in self.loadings)
        if self.across:
            entries += self.across.size * np.repeat(np.arange(shape[1]), shape[0])[:, None]
        return Loadings(entries, weights)

    def along_axis(self, values: Array) -> Array:
        """A vector of the entries, or each column, as the areas or the cells read it."""
        if self.loadings is None:
            return values
        spatial = self.across or self.structure
        by_place = values.reshape(-1, spatial.size, *values.shape[1:]).swapaxes(0, 1)
        read = self.loadings.matrix(spatial.size) @ by_place.reshape(spatial.size, -1)
        return read.reshape(-1, *by_place.shape[1:]).swapaxes(0, 1).reshape(-1, *values.shape[1:])

    def weights(self, values: Values) -> Sequence[Number]:
        along = self.structure.weights(self.sd(values), values.get(self.shape or ""))
        across = (
            self.across.weights(1.0, values.get(self.across_shape or "")) if self.across else [1.0]
        )
        return [a * b for a in along for b in across]

    def split_weights(self, weights: Array) -> tuple[Array, Array]:
        """Weights for the pieces along and across, whose products are the given ones."""
        table = weights.reshape(len(self.structure.roots), -1)
        return table.sum(axis=1), table.sum(axis=0) / table.sum()

    def log_det(self, values: Values) -> Number:
        along = self.structure.log_det(self.sd(values), values.get(self.shape or ""))
        across = self.across.log_det(1.0, values.get(self.across_shape or "")) if self.across else 0
        return along * self.rank / self.structure.rank + across * self.structure.rank

    @cached_property
    def roots(self) -> Sequence[sparse.csr_array]:
        if self.across is None:
            return self.structure.roots
        return [sparse.kron(a, b, "csr") for a in self.structure.roots for b in self.across.roots]

    @cached_property
    def zero_sums(self) -> sparse.csr_array:
        if self.across is None:
            return self.structure.zero_sums
        if self.sums_to_zero:
            return sum_of_all(self.size)
        over_weeks = self.structure.zero_sums
        # Once every area sums to zero over the weeks, the first week's sums follow from the rest.
        weeks = sparse.eye_array(self.structure.size, format="csr")[over_weeks.shape[0] :]
        by_area = sparse.kron(over_weeks, sparse.eye_array(self.across.size), "csr")
        return sparse.vstack([by_area, sparse.kron(weeks, self.across.zero_sums, "csr")], "csr")
