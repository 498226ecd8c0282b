"""Sparse LDL' factorisation in a given order, with solves and the selected inverse.

Constrained precisions are indefinite, so their multipliers must be eliminated after the variables
that they tie, and variances need the inverse on the factor's pattern. No library with wheels
offers both; SciPy supplies the minimum-degree order.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spilu

from covidst_dist.core import ldl_kernels as kernels
from covidst_dist.core.arrays import Array


def fill_reducing_order(size: int, rows: Array, columns: Array) -> Array:
    """The variables of a symmetric pattern in minimum-degree order, the dense ones last."""
    pattern = sparse.csc_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))
    pattern = pattern + pattern.T
    # Minimum degree takes quadratic time over variables that meet very many others.
    is_dense = np.diff(pattern.indptr) > 10 * size**0.5
    rest = np.flatnonzero(~is_dense)
    # SciPy gives the order only with a factor, so it gets a matrix whose factor is trivial.
    trivial = 1e-9 * pattern[rest][:, rest] + sparse.eye_array(len(rest), format="csc")
    factor = spilu(trivial, 1e-3, 1, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return np.concatenate([rest[np.argsort(factor.perm_c)], np.flatnonzero(is_dense)])


class Pattern:
    """Where a symmetric matrix has entries, analysed once for any number of factorisations.

    An entry stands for itself and its mirror image. Repeated entries add up.
    """

    def __init__(self, size: int, rows: Array, columns: Array, order: Array | None = None) -> None:
        if order is None:
            order = fill_reducing_order(size, rows, columns)
        rank = np.argsort(order)
        # Relabelling the elimination tree in postorder changes no pivot, and groups supernodes.
        rank = kernels.postorder(kernels.elimination_tree(*_lower(rank, rows, columns)))[rank]
        lower = _lower(rank, rows, columns)
        parent = kernels.elimination_tree(*lower)
        self._rank = rank
        self._order = np.argsort(rank)
        self._tree = _supernodes(parent, *lower)
        self._position = kernels.positions(self._tree, rank[rows], rank[columns])
        heights = np.diff(self._tree.row_start)
        self._fronts = np.zeros(int((self._tree.front_start + heights**2).max()))

    def factorise(self, values: Array) -> "Factor":
        panels = np.bincount(self._position, values, int(self._tree.panel_start[-1]))
        pivots = kernels.factorise(self._tree, panels, self._fronts)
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
        pattern = self.pattern
        solution = right.reshape(len(right), -1).take(pattern._order, axis=0)
        kernels.solve(pattern._tree, self.panels, self.pivots, solution.ravel(), solution.shape[1])
        return solution.take(pattern._rank, axis=0).reshape(right.shape)

    def inverse_entries(self) -> Array:
        """The inverse at each entry of the pattern."""
        pattern = self.pattern
        inverse = np.empty_like(self.panels)
        kernels.invert(pattern._tree, self.panels, self.pivots, pattern._fronts, inverse)
        return inverse[pattern._position]


def _lower(rank: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The reordered lower triangle, by rows."""
    rows, columns = rank[rows], rank[columns]
    lower = sparse.csr_array(
        (np.ones(len(rows), bool), (np.maximum(rows, columns), np.minimum(rows, columns))),
        shape=(len(rank), len(rank)),
    )
    return lower.indptr.astype(np.int64), lower.indices.astype(np.int64)


def _supernodes(parent: Array, indptr: Array, indices: Array) -> kernels.Tree:
    """Group runs of columns with nested patterns, which are then factorised as dense panels."""
    size = len(parent)
    columns = np.arange(size)
    nothing = np.empty(0, np.int64)
    heights = kernels.fill_rows(indptr, indices, columns, parent, np.zeros(size, np.int64), nothing)
    continues = (parent[:-1] == columns[1:]) & (heights[:-1] == heights[1:] + 1)
    first = np.flatnonzero(np.concatenate([[True], ~continues, [True]]))
    widths, heights = np.diff(first), heights[first[:-1]]
    owner = np.repeat(np.arange(len(widths)), widths)
    above = parent[first[1:] - 1]
    above = np.where(above < 0, -1, owner[above])
    row_start = np.concatenate([[0], np.cumsum(heights)])
    rows = np.empty(row_start[-1], np.int64)
    kernels.fill_rows(indptr, indices, owner, above, row_start[:-1].copy(), rows)
    panel_start = np.concatenate([[0], np.cumsum(heights * widths)])
    tree = kernels.Tree(
        first, owner, above, row_start, rows, np.empty_like(rows), panel_start, np.zeros_like(above)
    )
    kernels.link_to_parents(tree)
    return tree
