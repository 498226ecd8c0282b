"""k-means with restarts, and the elbow of its sums of squares."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, kmeans2, vq
from threadpoolctl import threadpool_limits

from covidst_dist.core.arrays import Array


class Partition(NamedTuple):
    within_ss: float
    #: From zero, and none is unused.
    labels: Array


def best_partition(points: Array, count: int, restarts: int, rng: np.random.Generator) -> Partition:
    """Lloyd's algorithm from k-means++ starts. There must be `count` distinct points."""
    if count == 1:
        return Partition(points.var(axis=0).sum() * len(points), np.zeros(len(points), int))
    found = []
    # The products are so small that threads would spend most of their time waiting.
    with threadpool_limits(1):
        for _ in range(restarts):
            start, _ = kmeans2(points, count, iter=1, minit="++", check_finite=False, rng=rng)
            centres, _ = kmeans(points, start, thresh=1e-4, check_finite=False)
            labels, distances = vq(points, centres, check_finite=False)
            labels = np.unique(labels, return_inverse=True)[1]
            found.append(Partition(distances @ distances, labels))
    return min(found, key=lambda partition: partition.within_ss)


def elbow(within_ss: Array) -> int:
    """The number of clusters, from 1, whose sum of squares lies farthest below the chord."""
    chord = np.linspace(within_ss[0], within_ss[-1], len(within_ss))
    return int((chord - within_ss).argmax()) + 1
