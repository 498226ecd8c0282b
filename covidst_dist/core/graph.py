"""Which areas are neighbours."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from covidst_dist.core.arrays import Array, digest


class Graph:
    """An undirected graph on areas 0 to size - 1. Equal graphs share cached algebra."""

    def __init__(self, size: int, pairs: ArrayLike) -> None:
        ends = np.sort(np.asarray(pairs, dtype=np.int64).reshape(-1, 2), axis=1)
        ends = ends[ends[:, 0] != ends[:, 1]]
        self.size = size
        #: Each pair once, lower area first, in order.
        self.edges: Array = np.column_stack(
            np.divmod(np.unique(ends[:, 0] * size + ends[:, 1]), size)
        )

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        upper = sparse.coo_array(
            (np.ones(len(self.edges)), tuple(self.edges.T)), shape=(self.size, self.size)
        )
        return (upper + upper.T).tocsr()

    @cached_property
    def component(self) -> Array:
        """The number of each area's connected component."""
        return connected_components(self.adjacency, directed=False)[1]

    @cached_property
    def component_sizes(self) -> Array:
        return np.bincount(self.component)

    @cached_property
    def is_island(self) -> Array:
        return self.component_sizes[self.component] == 1

    @cached_property
    def digest(self) -> str:
        return digest(str(self.size), self.edges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
