"""Geographically weighted regression, with an adaptive bisquare kernel chosen by AICc.

A place's normal equations are a weighted sum of one row of products for each observation. So a
block of nearby places gets them all from one matrix product, over the observations within reach.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from covidst_dist.core.arrays import Array
from covidst_dist.inference.baselines.limits import fewest_neighbours

_BLOCK = 64
#: The farthest neighbour keeps a trace of weight, in case all are equally far.
_WIDENING = 1 + 1e-7
#: Keeps the equations solvable where a covariate does not vary within the kernel.
_RIDGE = 1e-12
_GOLDEN = 0.38197


@dataclass(frozen=True)
class LocalFits:
    """By place."""

    predicted: Array
    #: By place and term. NaN where the observations within reach do not determine them.
    coefficients: Array
    radius: Array


class Gwr:
    """For a design whose first column is the intercept, and whose others are of order one."""

    def __init__(self, points: Array, design: Array, response: Array) -> None:
        self.points, self.design, self.response = points, design, response
        terms = design.shape[1]
        rows, columns = np.triu_indices(terms)
        self._products = np.hstack(
            [design[:, rows] * design[:, columns], design * response[:, None]]
        )
        self._square = np.empty((terms, terms), int)
        self._square[rows, columns] = self._square[columns, rows] = np.arange(len(rows))

    def bandwidth(self) -> int:
        """The number of neighbours at a minimum of AICc."""
        rows, terms = self.design.shape
        return _golden_section(self.aicc, fewest_neighbours(terms), rows)

    def aicc(self, neighbours: int) -> float:
        rows, squares, trace = len(self.response), 0.0, 0.0
        for block, gram, moments, _ in self._equations(self.points, neighbours):
            own = self.design[block]
            solved = np.linalg.solve(gram, own[..., None])[..., 0]
            squares += np.square(self.response[block] - (solved * moments).sum(axis=1)).sum()
            trace += (solved * own).sum()
        if trace >= rows - 2:
            return np.inf
        log_variance = np.log(max(squares / rows, np.finfo(float).tiny))
        return float(
            rows * (log_variance + np.log(2 * np.pi) + (rows + trace) / (rows - 2 - trace))
        )

    def at(self, places: Array, design: Array, neighbours: int) -> LocalFits:
        predicted, radius = np.empty((2, len(places)))
        coefficients = np.empty(design.shape)
        for block, gram, moments, reach in self._equations(places, neighbours):
            local = np.linalg.solve(gram, moments[..., None])[..., 0]
            predicted[block], radius[block] = (local * design[block]).sum(axis=1), reach
            rests_on_ridge = np.linalg.eigvalsh(gram)[:, 0] < 100 * _RIDGE * gram[:, 0, 0]
            coefficients[block] = np.where(rests_on_ridge[:, None], np.nan, local)
        return LocalFits(predicted, coefficients, radius)

    def _equations(
        self, places: Array, neighbours: int
    ) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For each block: its positions among the places, X'WX, X'Wy and the kernels' radii."""
        terms, last = self.design.shape[1], neighbours - 1
        ridge = _RIDGE * np.diag(np.arange(terms) > 0)
        for block in _compact_blocks(places):
            centre = places[block].mean(axis=0, keepdims=True)
            to_centre = cdist(centre, self.points)[0]
            # A kernel's radius exceeds the centre's by no more than the distance between them.
            reach = np.partition(to_centre, last)[last] + 2 * cdist(centre, places[block]).max()
            near = np.flatnonzero(to_centre <= reach * _WIDENING)
            weights = cdist(places[block], self.points[near], "sqeuclidean")
            radius = np.sqrt(np.partition(weights, last, axis=1)[:, last]) * _WIDENING
            weights /= -np.maximum(radius[:, None] ** 2, 1e-200)
            weights += 1
            np.square(np.maximum(weights, 0, out=weights), out=weights)
            sums = weights @ self._products[near]
            gram = sums[:, self._square] + sums[:, :1, None] * ridge
            yield block, gram, sums[:, -terms:], radius


def _compact_blocks(places: Array) -> list[Array]:
    # A balanced tree's order, cut at a power of two, falls apart into its own boxes.
    halvings = max(0, int(np.ceil(np.log2(len(places) / _BLOCK))))
    return np.array_split(KDTree(places).indices, 2**halvings)


def _golden_section(score: Callable[[int], float], low: int, high: int) -> int:
    score = cache(score)
    left, right = round(low + _GOLDEN * (high - low)), round(high - _GOLDEN * (high - low))
    tried = set()
    while left < right:
        tried |= {left, right}
        if score(left) <= score(right):
            high, right = right, left
            left = round(low + _GOLDEN * (high - low))
        else:
            low, left = left, right
            right = round(high - _GOLDEN * (high - low))
    return min(sorted(tried.union(range(low, high + 1))), key=score)
