"""Gives each group the same label in every draw, which the sampler does not."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from covidst_dist.core.arrays import Array


def together(partitions: Array) -> Array:
    """For partitions by draw and area: how often each pair of areas shares a group."""
    members = (partitions == label for label in np.unique(partitions))
    return np.asarray(sum(each.T.astype(float) @ each for each in members)) / len(partitions)


def most_typical(partitions: Array) -> Array:
    """The partition whose pairs are nearest to `together`, its groups numbered from the largest."""
    distinct = np.unique(partitions, axis=0)
    cost, distance = 1 - 2 * together(partitions), np.zeros(len(distinct))
    for label in np.unique(distinct):
        members = (distinct == label).astype(float)
        distance += (members @ cost * members).sum(axis=1)
    _, first, codes, sizes = np.unique(
        distinct[distance.argmin()], return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[codes]


def matching(partition: Array, reference: Array, groups: int) -> Array:
    """The new label of each old one, such that most areas keep their group in the reference."""
    overlap = np.bincount(partition * groups + reference, minlength=groups**2)
    # Ties go by each group's first area, and not by the sampler's own labels.
    order = np.argsort(np.argmax(np.r_[partition, :groups][:, None] == np.arange(groups), axis=0))
    matched = linear_sum_assignment(overlap.reshape(groups, groups)[order], maximize=True)[1]
    return matched[np.argsort(order)]


def relabelled(partitions: Array, groups: int, *by_group: Array) -> list[Array]:
    """The partitions, and arrays by draw and group, in the labels of the most typical partition."""
    reference = most_typical(partitions)
    labels = np.array([matching(partition, reference, groups) for partition in partitions])
    draws, order = np.arange(len(partitions))[:, None], np.argsort(labels, axis=1)
    return [labels[draws, partitions], *(values[draws, order] for values in by_group)]
