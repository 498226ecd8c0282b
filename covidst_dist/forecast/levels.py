"""The overall level of each week and each area's excess over it, from that week and earlier ones.

Both are on the link scale: logits for a share, and logs for counts.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.history import History, carried_forward, lagged

#: How far one week's excess is taken to stray from the lasting one, beyond sampling noise.
_PASSING_SD = 0.1
#: The excess of an area that has no counts yet is 0, give or take this.
_FIRST_SD = 0.5
#: The weight of an area's earlier counts beside its latest, in judging what its absence hides.
_MEMORY = 0.7
#: How far an area may have moved from the risk that is assumed for it in its absence.
_ABSENT_SD = 0.2


def overall_level(history: History) -> Array:
    """By week. A week without counts has the level of the one before; the first ones have NaN."""
    count, size = _known(history)
    cases, total = count.sum(axis=0) * _for_absent_areas(history), size.sum(axis=0)
    total = np.where(total > 0, total, np.nan)
    if history.is_share:
        cases = np.minimum(cases, total)
    return carried_forward(history.likelihood.link((cases + 0.5) / (total + history.is_share)))


def level_variance(history: History) -> Array:
    """By week: of the overall level, from sampling and from the areas that are absent."""
    count, size = _known(history)
    variance = 1 / (count.sum(axis=0) + 1)
    if history.is_share:
        variance += 1 / ((size - count).sum(axis=0) + 1)
    present, usual = (
        np.maximum(each.sum(axis=0), 1) for each in (history.is_known, history.has_begun)
    )
    return variance + _ABSENT_SD**2 * (1 / present - 1 / usual)


def excess(history: History, level: Array, drift: float, pooled: bool = False) -> Array:
    """By area and week, shrunk by how few cases it rests on, if it moves by `drift` a week.

    With `pooled`, that of the area's neighbours taken together. A gap keeps the excess before
    it, or a hotspot would leave the list by reporting late.
    """
    count, size = _known(history)
    if pooled:
        if (absent := history.has_begun & ~history.is_known).any():
            usual = history.likelihood.inverse_link(level + excess(history, level, drift))
            size = np.where(absent, history.latest_size, size)
            count = np.where(absent, size * usual, count)
        count, size = history.graph.adjacency @ count, history.graph.adjacency @ size
    expected = size * np.nan_to_num(history.likelihood.inverse_link(level))
    found = _filtered_log_ratio(count, expected, drift)
    if history.is_share:
        found -= _filtered_log_ratio(size - count, size - expected, drift)
    return np.nan_to_num(carried_forward(np.where(size > 0, found, np.nan)))


def silence_sd(history: History) -> Array:
    """By area: how far its excess may have moved since its last count.

    That is as far as the others' moved in as many weeks, and at most as far as they lie apart.
    """
    sds = np.zeros(len(history.areas))
    if not history.silence.any():
        return sds
    seen = np.where(history.is_known, excess(history, overall_level(history), _FIRST_SD), np.nan)
    apart = np.nanstd(seen) if history.has_begun[:, -1].sum() > 1 else _FIRST_SD
    for weeks in np.unique(history.silence[history.silence > 0]):
        moves = seen - lagged(seen, weeks)
        moved = np.nanstd(moves) if np.isfinite(moves).any() else apart
        sds[history.silence == weeks] = min(moved, apart)
    return sds


def _known(history: History) -> tuple[Array, Array]:
    """The counts and sizes, both 0 where there is no count."""
    return np.nan_to_num(history.count), np.where(history.is_known, history.size, 0)


def _for_absent_areas(history: History) -> Array:
    """By week: the rate of all areas over that of those with a count, going by earlier weeks.

    Without it, a week in which only the worst areas have reported would pass for a surge.
    """
    count, size = _known(history)
    factors = np.ones(len(history.weeks))
    cases, expected = np.zeros((2, len(count)))
    for week in np.flatnonzero(history.counted):
        present, usual = history.is_known[:, week], history.has_begun[:, week]
        if (present != usual).any():
            risks = (cases + 1) / (expected + 1)
            of_all, of_present = (
                np.average(risks, weights=history.latest_size[:, week] * areas)
                for areas in (usual, present)
            )
            factors[week] = of_all / of_present
        rate = factors[week] * count[:, week].sum() / size[:, week].sum()
        memory = np.where(present, _MEMORY, 1)
        cases, expected = memory * cases + count[:, week], memory * expected + rate * size[:, week]
    return factors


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
