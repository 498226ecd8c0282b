"""Sparse LDL' factorisation in a given order, with solves and the selected inverse.

Constrained precisions are indefinite, so their multipliers must be eliminated after the variables
that they tie, and variances need the inverse on the factor's pattern. No library with wheels
offers both; SciPy supplies the minimum-degree order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spilu

from covidst_dist.core import ldl_kernels as kernels
from covidst_dist.core.arrays import Array


def fill_reducing_order(size: int, rows: Array, columns: Array, last: slice = slice(0)) -> Array:
    """The variables of a symmetric pattern in minimum-degree order, then `last` and dense ones."""
    pattern = sparse.csc_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))
    pattern = pattern + pattern.T
    # Minimum degree takes quadratic time over variables that meet very many others.
    is_late = np.diff(pattern.indptr) > 10 * size**0.5
    is_late[last] = True
    rest = np.flatnonzero(~is_late)
    # SciPy gives the order only with a factor, so it gets a matrix whose factor is trivial.
    trivial = 1e-9 * pattern[rest][:, rest] + sparse.eye_array(len(rest), format="csc")
    factor = spilu(trivial, 1e-3, 1, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return np.concatenate([rest[np.argsort(factor.perm_c)], np.flatnonzero(is_late)])


class Pattern:
    """Where a symmetric matrix has entries, analysed once for any number of factorisations.

    An entry stands for itself and its mirror image. Repeated entries add up. Of the given orders
    of elimination, the one with the least work is taken.
    """

    def __init__(
        self, size: int, rows: Array, columns: Array, orders: Sequence[Array] = ()
    ) -> None:
        plans = [
            _Plan(order, rows, columns)
            for order in orders or [fill_reducing_order(size, rows, columns)]
        ]
        plan = min(plans, key=lambda plan: plan.work)
        self._rank, self._order = plan.rank, np.argsort(plan.rank)
        self._tree = plan.tree()
        self._position = np.empty(len(rows), np.int64)
        kernels.positions(self._tree, plan.rank[rows], plan.rank[columns], self._position)
        #: Each call has its own workspace, since threads share patterns.
        self._workspace = int((self._tree.front_start + plan.heights**2).max())

    def factorise(self, values: Array) -> "Factor":
        panels = np.bincount(self._position, values, int(self._tree.panel_start[-1]))
        pivots, scales = np.empty((2, len(self._rank)))
        kernels.factorise(self._tree, panels, pivots, np.zeros(self._workspace), scales)
        return Factor(self, panels, pivots)


@dataclass(frozen=True)
class Factor:
    pattern: Pattern
    panels: Array
    pivots: Array

    @property
    def log_abs_det(self) -> float:
        return float(np.log(np.abs(self.pivots)).sum())

    def solve(self, right: Array) -> Array:
        """The solution for a vector, or for each column of a matrix."""
        return self._substitute(
            right.reshape(len(right), -1).take(self.pattern._order, axis=0), 0
        ).reshape(right.shape)

    def colour(self, noise: Array) -> Array:
        """From columns of white noise, draws whose precision is this positive definite matrix."""
        return self._substitute(
            np.ascontiguousarray(noise * np.sqrt(self.pivots)[:, None]), len(noise)
        )

    def _substitute(self, values: Array, first_step: int) -> Array:
        pattern, held = self.pattern, np.empty(values.shape[1])
        kernels.solve(pattern._tree, self.panels, self.pivots, values.ravel(), held, first_step)
        return values.take(pattern._rank, axis=0)

    def inverse_entries(self) -> Array:
        """The inverse at each entry of the pattern."""
        pattern = self.pattern
        inverse = np.empty_like(self.panels)
        kernels.invert(
            pattern._tree, self.panels, self.pivots, np.zeros(pattern._workspace), inverse
        )
        return inverse[pattern._position]


class _Plan:
    """The supernodes that an order of elimination leads to."""

    def __init__(self, order: Array, rows: Array, columns: Array) -> None:
        size, rank = len(order), np.argsort(order)
        parent, label, counts, *scratch = np.zeros((6, size), np.int64)
        # Relabelling the elimination tree in postorder changes no pivot, and groups supernodes.
        kernels.elimination_tree(*_lower(rank, rows, columns), parent, scratch[0])
        kernels.postorder(parent, label, scratch[1], scratch[2])
        self.rank, self._parent = label[rank], parent
        self._lower = _lower(self.rank, rows, columns)
        kernels.elimination_tree(*self._lower, parent, scratch[0])
        kernels.fill_rows(*self._lower, np.arange(size), parent, counts, counts[:0], 0 * parent)
        opens = np.ones_like(parent)
        kernels.opens_supernode(parent, counts, opens)
        self._first = np.append(np.flatnonzero(opens), size)
        self._widths = np.diff(self._first)
        self.heights = self._widths + counts[self._first[1:] - 1] - 1
        self.work = float((self.heights.astype(float) ** 2 * (self._widths + 6)).sum())

    def tree(self) -> kernels.Tree:
        owner = np.repeat(np.arange(len(self._widths)), self._widths)
        above = self._parent[self._first[1:] - 1]
        above = np.where(above < 0, -1, owner[above])
        row_start = np.append(0, np.cumsum(self.heights))
        rows = np.empty(row_start[-1], np.int64)
        kernels.fill_rows(*self._lower, owner, above, row_start[:-1].copy(), rows, 0 * above)
        panel_start = np.append(0, np.cumsum(self.heights * self._widths))
        tree = kernels.Tree(
            self._first, owner, above, row_start, rows, 0 * rows, panel_start, 0 * above
        )
        kernels.link_to_parents(tree)
        return tree


def _lower(rank: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The reordered lower triangle, by rows."""
    rows, columns = rank[rows], rank[columns]
    lower = sparse.csr_array(
        (np.ones(len(rows), bool), (np.maximum(rows, columns), np.minimum(rows, columns))),
        shape=(len(rank), len(rank)),
    )
    return lower.indptr.astype(np.int64), lower.indices.astype(np.int64)
