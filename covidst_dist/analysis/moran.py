"""Moran's I for the whole map and for each area, week by week, with permutation tests.

Weights are row-standardised. Each week has the graph of its own areas with a value.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import false_discovery_control

from covidst_dist.core.arrays import Array
from covidst_dist.core.compiled import kernel
from covidst_dist.core.graph import Graph

PERMUTATIONS = 999
FEWEST_PERMUTATIONS, MOST_PERMUTATIONS = 19, 99_999
#: Local tests are corrected for their number, so they must resolve much smaller p-values.
LOCAL_PERMUTATIONS = 9_999
FALSE_DISCOVERY_RATE = 0.05
#: An area and then its neighbours, against the week's mean.
CLUSTERS = ("low among low", "low among high", "none", "high among low", "high among high")
#: Sums that differ by less are ties, which whole counts make common.
_TIE = 1e-9
_FEWEST_AREAS = 3
_PERMUTED_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Weeks:
    """Weeks in which the same areas have values."""

    weeks: Array
    areas: Array
    #: Pairs of places among `areas`.
    edges: Array
    degree: Array
    #: By area and week, centred and with a mean square of 1.
    z: Array


def global_moran(
    values: Array, graph: Graph, permutations: int = PERMUTATIONS, seed: int = 0
) -> pd.DataFrame:
    """A row for each column of `values`. The p-value is that of an I at least as high."""
    size, rng = graph.size, np.random.default_rng(seed)
    table = pd.DataFrame({"areas": np.isfinite(values).sum(axis=0)})
    results = np.full((len(table), 4), np.nan)
    groups = list(_alike_weeks(values, graph))
    shuffled: list[list[Array]] = [[] for _ in groups]
    at_once = max(1, _PERMUTED_AT_ONCE // size)
    for done in range(0, permutations, at_once):
        in_order = np.tile(np.arange(size, dtype=np.int32), (min(at_once, permutations - done), 1))
        orders = rng.permuted(in_order, axis=1)
        for group, found in zip(groups, shuffled, strict=True):
            found.append(_statistics(group, orders))
    for group, found in zip(groups, shuffled, strict=True):
        null = np.concatenate(found)
        observed = _statistics(group, np.arange(size, dtype=np.int32)[None])[0]
        spread = null.std(axis=0)
        results[group.weeks] = np.column_stack([
            observed,
            np.full(len(observed), -1 / (len(group.areas) - 1)),
            (observed - null.mean(axis=0)) / np.where(spread > _TIE, spread, np.nan),
            (1 + (null >= observed - _TIE).sum(axis=0)) / (1 + permutations),
        ])  # fmt: skip
    table[["moran", "expected", "z", "p_value"]] = results
    return table


def local_moran(values: Array, graph: Graph, seed: int = 0) -> tuple[Array, Array, Array]:
    """By area and week: the statistic, its two-sided p-value, and a place among `CLUSTERS`."""
    rng = np.random.default_rng(seed)
    statistic, p_value, cluster = np.full((3, *values.shape), np.nan)
    for group in _alike_weeks(values, graph):
        size, linked = len(group.areas), group.degree > 0
        upper = sparse.csr_array((np.ones(len(group.edges)), tuple(group.edges.T)), (size, size))
        sums = upper @ group.z + upper.T @ group.z
        draws = _samples(size, group.degree.max() + 1, rng)
        areas = group.areas[linked]
        for z, around, week in zip(group.z.T, sums.T, group.weeks, strict=True):
            tail = _smaller_tail(np.ascontiguousarray(z), around.copy(), group.degree, draws)
            p = np.minimum(1, 2 * (1 + tail[linked]) / (1 + len(draws)))
            own, lag = z[linked], around[linked] / group.degree[linked]
            is_clear = false_discovery_control(p) <= FALSE_DISCOVERY_RATE
            statistic[areas, week], p_value[areas, week] = own * lag * (size - 1) / size, p
            cluster[areas, week] = np.where(is_clear, 3 * (own > 0) + (lag > 0), 2)
    return statistic, p_value, cluster


def _alike_weeks(values: Array, graph: Graph) -> Iterator[_Weeks]:
    """Leaves out the weeks that have no statistic: too few areas, no link, or equal values."""
    is_known = np.isfinite(values)
    patterns = pd.Series([np.packbits(column).tobytes() for column in is_known.T])
    for weeks in patterns.groupby(patterns).indices.values():
        known = is_known[:, weeks[0]]
        edges = (np.cumsum(known) - 1)[graph.edges[known[graph.edges].all(axis=1)]]
        if known.sum() < _FEWEST_AREAS or not len(edges):
            continue
        part = values[np.ix_(known, weeks)]
        varies = np.ptp(part, axis=0) > 1e-12 * np.abs(part).max(axis=0)
        if varies.any():
            part = part[:, varies]
            z = np.ascontiguousarray((part - part.mean(axis=0)) / part.std(axis=0))
            degree = np.bincount(edges.ravel(), minlength=len(z))
            yield _Weeks(weeks[varies], np.flatnonzero(known), edges.astype(np.int32), degree, z)


def _statistics(group: _Weeks, orders: Array) -> Array:
    weights = (1 / group.degree[group.edges]).sum(axis=1)
    return _permuted_products(group.z, group.edges, weights / weights.sum(), orders)


@kernel(fastmath=True)
def _permuted_products(z: Array, edges: Array, weights: Array, orders: Array) -> Array:
    """By permutation and week. A permutation of the whole map, less its spare places, serves."""
    size, weeks = z.shape
    products, order = np.zeros((len(orders), weeks)), np.empty(size + 1, np.uint32)
    for draw in range(len(orders)):
        filled = 0
        for place in orders[draw]:
            order[filled] = place
            filled += place < size
        total = products[draw]
        if weeks == 1:
            alone = 0.0
            for edge in range(len(edges)):
                alone += weights[edge] * z[order[edges[edge, 0]], 0] * z[order[edges[edge, 1]], 0]
            total[0] = alone
            continue
        for edge in range(len(edges)):
            one, other, weight = z[order[edges[edge, 0]]], z[order[edges[edge, 1]]], weights[edge]
            for week in range(weeks):
                total[week] += weight * one[week] * other[week]
    return products


def _samples(size: int, length: int, rng: np.random.Generator) -> Array:
    """Rows of distinct areas, cut from as few shuffles of the map as will do."""
    in_one = size // length
    shuffles = np.tile(np.arange(size), (-(-LOCAL_PERMUTATIONS // in_one), 1))
    cut = rng.permuted(shuffles, axis=1)[:, : in_one * length]
    return cut.reshape(-1, length)[:LOCAL_PERMUTATIONS]


def _smaller_tail(z: Array, around: Array, degree: Array, draws: Array) -> Array:
    """How many draws of other areas sum to as much as each area's neighbours, or to as little.

    Areas with k neighbours share the draws' first k places. Where the area itself is among those,
    the next place stands in for it.
    """
    drawn = z[draws]
    sums, tails = np.cumsum(drawn, axis=1), np.zeros((2, len(z)), np.int64)
    for k in np.unique(degree[degree > 0]):
        is_member, null = degree == k, sums[:, k - 1]
        row, place = np.nonzero(is_member[draws[:, :k]])
        area, ordered = draws[row, place], np.sort(null)
        swapped = null[row] - z[area] + drawn[row, k]
        tails[0, is_member] = len(null) - np.searchsorted(ordered, around[is_member] - _TIE)
        tails[1, is_member] = np.searchsorted(ordered, around[is_member] + _TIE)
        for tail, sign in zip(tails, (1, -1), strict=True):
            was, now = (sign * (it - around[area]) >= -_TIE for it in (null[row], swapped))
            np.add.at(tail, area, now.astype(int) - was)
    return tails.min(axis=0)
