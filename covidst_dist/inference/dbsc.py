"""Density-based spatial clustering of risk (Santafe et al. 2021), as Adin et al. (2022) use it.

Every distance is a difference between residuals. The map enters only through adjacency.
"""

import heapq
from collections import Counter

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from covidst_dist.core.arrays import Array
from covidst_dist.core.graph import Graph
from covidst_dist.model.covariates import Regression
from covidst_dist.model.observations import Observations

_AREAS_AT_ONCE = 4096
_NEWTON_STEPS = 50


def residuals(observations: Observations, regression: Regression, areas: int) -> Array:
    """Each area's log ratio less that of a plain Poisson regression; NaN where it has no count.

    Weeks are added up, a suppressed count stands at the middle of its range, and trials serve as
    expected counts. For a Gaussian response, this is the area's mean least-squares residual.
    """
    design, size = regression.matrix[observations.cells], observations.size
    y = observations.y + observations.width / 2

    def per_size(values: Array) -> Array:
        area = observations.cells % areas
        totals = np.bincount(area, size, areas)
        return np.bincount(area, values, areas) / np.where(totals > 0, totals, np.nan)

    if not observations.likelihood.discrete:
        return per_size(y - design @ np.linalg.lstsq(design, y)[0])
    if observations.likelihood.size_column == "trials":
        size = size * max(y.sum(), 0.5) / size.sum()
    mean = y + 0.5
    for _ in range(_NEWTON_STEPS):
        root = np.sqrt(mean)
        working = np.log(mean / size) + y / mean - 1
        eta = design @ np.linalg.lstsq(design * root[:, None], working * root)[0]
        # The floor stops a category with no cases from falling for ever.
        last, mean = mean, size * np.exp(np.maximum(eta, -30))
        if np.allclose(mean, last, rtol=1e-11, atol=1e-11):
            break
    return np.log(per_size(y) + 1e-4) - np.log(per_size(mean))


def partition(z: Array, graph: Graph, order: int) -> Array | None:
    """Each area's cluster, from 0, or None where no area stands out as a centre.

    Areas whose z is NaN take no part, and then join the commonest cluster around them.
    """
    known = np.flatnonzero(~np.isnan(z))
    among_known = Graph(len(known), np.transpose(graph.adjacency[known][:, known].nonzero()))
    found = centres(centre_scores(z[known], among_known, order))
    if not found.size:
        return None
    labels = np.full(graph.size, -1)
    labels[known] = _by_component(_grow(z[known], among_known, found), among_known)
    labels = _by_component(_from_neighbours(labels, graph), graph)
    return labels if labels.any() else None


def centre_scores(z: Array, graph: Graph, order: int) -> Array:
    """Gamma: an area's density, times its distance to the nearest denser area anywhere."""
    density = _density(z, graph, order)
    *earlier, densest = np.argsort(density, kind="stable").tolist()
    # Areas leave a list sorted by z in order of density, so those beside each are its nearest.
    by_value = np.argsort(z, kind="stable")
    below, above = np.full((2, len(z) + 2), -1)
    below[by_value], above[by_value] = np.append(-2, by_value[:-1]), np.append(by_value[1:], -1)
    lower, upper, value = below.tolist(), above.tolist(), [*z.tolist(), -np.inf, np.inf]
    distance = np.zeros(len(z))
    for area in earlier:
        low, high = lower[area], upper[area]
        distance[area] = min(value[area] - value[low], value[high] - value[area])
        upper[low], lower[high] = high, low
    distance[densest] = distance.max()
    return density * distance


def centres(scores: Array) -> Array:
    """The areas more than two spreads outside Tukey's hinges."""
    ordered, half = np.sort(scores), -(-len(scores) // 2)
    low, high = np.median(ordered[:half]), np.median(ordered[-half:])
    return np.flatnonzero((scores < low - 2 * (high - low)) | (scores > high + 2 * (high - low)))


def _density(z: Array, graph: Graph, order: int) -> Array:
    """The number of areas within `order` steps, over the sum of the distances to them."""
    step = (graph.adjacency + sparse.eye_array(graph.size)).astype(bool).tocsr()
    # With neighbours numbered closely, a large map's products stay in the processor's cache.
    banded = reverse_cuthill_mckee(step, symmetric_mode=True)
    step, z, parts = step[banded][:, banded], z[banded], []
    for first in range(0, graph.size, _AREAS_AT_ONCE):
        reach = step[first : first + _AREAS_AT_ONCE]
        for _ in range(order - 1):
            reach = reach @ step
        sizes = np.diff(reach.indptr)
        distances = np.abs(np.repeat(z[first : first + len(sizes)], sizes) - z[reach.indices])
        parts.append((sizes - 1) / (np.add.reduceat(distances, reach.indptr[:-1]) + 1e-10))
    return np.concatenate(parts)[np.argsort(banded)]


def _grow(z: Array, graph: Graph, centres: Array) -> Array:
    """Always add the touching area that is nearest in value to a cluster's centre."""
    starts, neighbours = graph.adjacency.indptr.tolist(), graph.adjacency.indices.tolist()
    values, at_centre, labels = z.tolist(), z[centres].tolist(), [-1] * len(z)
    waiting = [(-1.0, area, cluster) for cluster, area in enumerate(centres.tolist())]
    while waiting:
        _, area, cluster = heapq.heappop(waiting)
        if labels[area] < 0:
            labels[area] = cluster
            for other in neighbours[starts[area] : starts[area + 1]]:
                if labels[other] < 0:
                    gap = abs(values[other] - at_centre[cluster])
                    heapq.heappush(waiting, (gap, other, cluster))
    return np.array(labels)


def _from_neighbours(labels: Array, graph: Graph) -> Array:
    adjacency = graph.adjacency
    while (edge := np.flatnonzero((labels < 0) & (adjacency @ (labels >= 0) > 0))).size:
        votes = [
            labels[adjacency.indices[adjacency.indptr[a] : adjacency.indptr[a + 1]]] for a in edge
        ]
        labels[edge] = [Counter(sorted(cast[cast >= 0])).most_common(1)[0][0] for cast in votes]
    return labels


def _by_component(labels: Array, graph: Graph) -> Array:
    """A component that no cluster reached becomes one."""
    left = labels < 0
    labels[left] = labels.max() + 1 + np.unique(graph.component[left], return_inverse=True)[1]
    return labels
