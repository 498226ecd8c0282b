"""The overall level of each week and each area's excess over it, from that week and earlier ones.

Both are on the link scale: logits for a share, and logs for counts.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.history import History, carried_forward

#: How far one week's excess is taken to stray from the lasting one, beyond sampling noise.
_PASSING_SD = 0.1
#: The excess of an area that has no counts yet is 0, give or take this.
_FIRST_SD = 0.5


def overall_level(history: History) -> Array:
    """By week. A week without counts has the level of the one before; the first ones have NaN."""
    cases = np.nansum(history.count, axis=0)
    size = np.where(np.isnan(history.count), 0, history.size).sum(axis=0)
    size = np.where(size > 0, size, np.nan)
    return carried_forward(history.likelihood.link((cases + 0.5) / (size + history.is_share)))


def excess(history: History, level: Array, drift: float, pooled: bool = False) -> Array:
    """By area and week, shrunk by how few cases it rests on, if it moves by `drift` a week.

    With `pooled`, that of the area's neighbours taken together.
    """
    is_known = ~np.isnan(history.count)
    count, size = np.where(is_known, history.count, 0), np.where(is_known, history.size, 0)
    if pooled:
        count, size = history.graph.adjacency @ count, history.graph.adjacency @ size
    expected = size * np.nan_to_num(history.likelihood.inverse_link(level))
    found = _filtered_log_ratio(count, expected, drift)
    if history.is_share:
        found -= _filtered_log_ratio(size - count, size - expected, drift)
    return found


def _filtered_log_ratio(count: Array, expected: Array, drift: float) -> Array:
    """A gamma-Poisson filter, whose variance grows each week up to that of an unknown area."""
    ratio, shape = np.ones(len(count)), np.full(len(count), _FIRST_SD**-2)
    memory = 1 - min(drift / _FIRST_SD, 1) ** 2
    found = np.empty(count.shape)
    for week in range(count.shape[1]):
        ratio, shape = ratio**memory**0.5, 1 / (memory / shape + drift**2)
        weight = 1 / (1 + _PASSING_SD**2 * ratio * expected[:, week])
        rate = shape / ratio + weight * expected[:, week]
        shape = shape + weight * count[:, week]
        ratio = shape / rate
        found[:, week] = ratio
    return np.log(found)
