"""What spatial terms need to know about a graph's Laplacian, with nothing dense in its size."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.core.graph import Graph
from covidst_dist.model.spectrum import Spectrum, fit_spectrum

if TYPE_CHECKING:
    from covidst_dist.core.ldl import Factor, Pattern

_LARGEST_EXACT_SPECTRUM = 300


class Laplacian:
    """R = diag(row sums) - W, and R*, in which each component has unit typical variance."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._degree = np.bincount(graph.edges.ravel(), minlength=graph.size).astype(float)

    @cached_property
    def root(self) -> sparse.csr_array:
        """The differences along edges, D, so that R = D'D."""
        edges = self.graph.edges
        return sparse.csr_array(
            (np.tile([1.0, -1.0], len(edges)), edges.ravel(), 2 * np.arange(len(edges) + 1)),
            shape=(len(edges), self.graph.size),
        )

    @cached_property
    def scale_factors(self) -> Array:
        """By component, the geometric mean of the pseudo-inverse's diagonal; 1 for an island."""
        variances = np.where(self.graph.is_island, 1.0, self._variances)
        return np.exp(
            np.bincount(self.graph.component, np.log(variances)) / self.graph.component_sizes
        )

    @cached_property
    def spectrum(self) -> Spectrum:
        return self._spectrum(np.ones(self.graph.size))

    @cached_property
    def scaled_spectrum(self) -> Spectrum:
        """That of R*, less the islands' eigenvalues of 1."""
        return self._spectrum(self.scale_factors[self.graph.component])

    @cached_property
    def _pattern(self) -> "Pattern":
        from covidst_dist.core.ldl import Pattern

        diagonal = np.arange(self.graph.size)
        rows, columns = (np.concatenate([diagonal, ends]) for ends in self.graph.edges.T)
        return Pattern(self.graph.size, rows, columns)

    def _factorise(self, scale: Array, shift: Array | float) -> "Factor":
        beside = -scale[self.graph.edges[:, 0]]
        return self._pattern.factorise(np.concatenate([scale * self._degree + shift, beside]))

    @cached_property
    def _pins(self) -> Array:
        """1 at one area of each component, which makes R invertible."""
        pins = np.zeros(self.graph.size)
        pins[np.unique(self.graph.component, return_index=True)[1]] = 1
        return pins

    @cached_property
    def _variances(self) -> Array:
        """The diagonal of R's pseudo-inverse: that of the pinned inverse, centred."""
        component, size = self.graph.component, self.graph.size
        factor = self._factorise(np.ones(size), self._pins)
        sizes = self.graph.component_sizes[component]
        row_means = factor.solve(1.0 / sizes)
        grand_means = np.bincount(component, row_means)[component] / sizes
        return factor.inverse_entries()[:size] - 2 * row_means + grand_means

    def _spectrum(self, scale: Array) -> Spectrum:
        nullity = len(self.graph.component_sizes)
        rank = self.graph.size - nullity
        if self.graph.size <= _LARGEST_EXACT_SPECTRUM:
            dense = scale[:, None] * (self.root.T @ self.root).toarray()
            return Spectrum(np.linalg.eigvalsh(dense)[nullity:], np.ones(rank))
        lowest, highest = 1 / (self._variances / scale).sum(), 2 * (scale * self._degree).max()
        # Kirchhoff: the product of the positive eigenvalues is a cofactor times the size.
        at_zero = self._factorise(scale, self._pins).log_abs_det
        at_zero += np.log(self.graph.component_sizes).sum()
        return fit_spectrum(
            lambda shift: self._factorise(scale, shift).log_abs_det - nullity * np.log(shift),
            lowest,
            highest,
            [
                (np.log, at_zero),
                (np.ones_like, rank),
                (lambda values: values / highest, (scale * self._degree).sum() / highest),
                (lambda values: lowest / values, 1.0),
            ],
        )


@lru_cache(maxsize=4)
def laplacian(graph: Graph) -> Laplacian:
    """The graph's Laplacian, shared by every model on that graph."""
    return Laplacian(graph)
