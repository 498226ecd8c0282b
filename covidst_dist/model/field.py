"""A Gaussian field: the one statement of a precision that engines and the simulator share.

Every precision is a weighted sum of fixed pieces, sum_k c_k B_k'B_k with c_k >= 0. The pieces give
the pattern, the traces for gradients and the noise for draws; only the weights depend on
hyperparameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.maths import Number, Values, log

Axis = Literal["area", "week", "cell"]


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

    @property
    def size(self) -> int:
        return self.zero_sums.shape[1]

    @property
    def rank(self) -> int:
        return self.size - self.zero_sums.shape[0]

    def precision(self, sd: float, shape: float | None) -> sparse.csr_array:
        pieces = zip(self.weights(sd, shape), self.roots, strict=True)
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
    #: For a cell field, the structure across areas, which has one piece of weight 1.
    across: Structure | None = None
    #: For a cell field with no other zero sums.
    sums_to_zero: bool = False
    #: For an area field on groups of areas, each area's group.
    groups: Array | None = None

    @property
    def size(self) -> int:
        return self.structure.size * (self.across.size if self.across else 1)

    @property
    def rank(self) -> int:
        return self.size - self.zero_sums.shape[0]

    def entry_by_cell(self, shape: tuple[int, int]) -> Array:
        """Which entry each cell reads."""
        cells = np.arange(shape[0] * shape[1])
        entries = {"area": cells % shape[0], "week": cells // shape[0], "cell": cells}[self.axis]
        return entries if self.groups is None else self.groups[entries]

    def along_axis(self, values: Array) -> Array:
        """Values of the entries, on the last axis, with a group's repeated for its areas."""
        return values if self.groups is None else values[..., self.groups]

    def arguments(self, values: Values) -> tuple[Number, Number]:
        return self.sd(values), values[self.shape] if self.shape else None

    def weights(self, values: Values) -> Sequence[Number]:
        return self.structure.weights(*self.arguments(values))

    def log_det(self, values: Values) -> Number:
        return self.structure.log_det(*self.arguments(values)) * self.rank / self.structure.rank

    @cached_property
    def roots(self) -> Sequence[sparse.csr_array]:
        if self.across is None:
            return self.structure.roots
        return [sparse.kron(root, self.across.roots[0], "csr") for root in self.structure.roots]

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
