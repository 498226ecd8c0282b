"""The least-squares continuous broken line with a given number of knots.

Given the line's value v at a knot, the two sides are independent, and the cost of either is a
quadratic a v^2 - 2 b v + c. Dynamic programming keeps one such quadratic for each position of each
knot: the one that does best beside the other side's, from a pass in the opposite direction. That
is exact for up to two knots and a heuristic beyond; no pass does worse than the one before it.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.compiled import kernel

PASSES = 3


def best_knots(series: Array, count: int, spacing: int) -> tuple[Array, Array]:
    """For each row, the positions of its knots and the sum of squared errors.

    At least `spacing` observations lie between two knots and beyond each end knot.
    """
    rows, length = series.shape
    line = np.linalg.qr(hinges(length, np.empty(0)))[0]
    # No line changes the answer, and without it the sums lose fewer digits.
    series = series - (series @ line) @ line.T
    knots, explained = np.empty((rows, count), np.int64), np.zeros(rows)
    if count:
        sides = np.zeros((2, count + 2, 3, length))
        parents = np.zeros((count + 2, length), np.int64)
        _search(series, spacing, sides, parents, np.zeros((7, length)), knots, explained)
    return knots, (series**2).sum(axis=1) - explained


def most_knots(length: int, spacing: int) -> int:
    return (length - spacing) // (spacing + 1)


def hinges(length: int, knots: Array) -> Array:
    """The design of the broken line: a constant, a slope, and a change of slope at each knot."""
    position = np.arange(length, dtype=float)[:, None]
    return np.hstack([np.ones_like(position), position, np.maximum(position - knots, 0)])


@kernel(inline="always")
def _extended(
    a: float, b: float, c: float, steps: float, total: float, moment: float
) -> tuple[float, float, float]:
    """The quadratic after one more segment, whose observations have this sum and first moment."""
    sixth = 1 / (6 * steps)
    end = 6 * sixth * moment
    start = b + total - end
    cross = (steps * steps - 1) * sixth
    inverse = 1 / (a + (steps - 1) * (2 * steps - 1) * sixth)
    return (
        (steps + 1) * (2 * steps + 1) * sixth - cross * cross * inverse,
        end - start * cross * inverse,
        c - start * start * inverse,
    )


@kernel()
def _search(
    series: Array,
    spacing: int,
    sides: Array,
    parents: Array,
    scratch: Array,
    knots: Array,
    explained: Array,
) -> None:
    """Fill `knots` and `explained`. Layer 0 is the first observation, layer k the k-th knot."""
    count, last = knots.shape[1], series.shape[1] - 1
    y, totals, moments = scratch[0], scratch[1], scratch[2]
    new_a, new_b, new_c, costs = scratch[3], scratch[4], scratch[5], scratch[6]
    for row in range(series.shape[0]):
        for step in range(PASSES):
            # The last pass runs forwards.
            backwards = (PASSES - step) % 2 == 0
            own, other = sides[step % 2], sides[1 - step % 2]
            total = moment = 0.0
            for t in range(last + 1):
                y[t] = series[row, last - t if backwards else t]
                total += y[t]
                moment += t * y[t]
                totals[t], moments[t] = total, moment
            own[0, 0, 0], own[0, 1, 0] = 1.0, y[0]

            for k in range(1, count + 2):
                is_knot = k <= count
                earliest = k * (spacing + 1) - 1 if is_knot else last
                latest = last + 1 - (count + 1 - k) * (spacing + 1) if is_knot else last
                first_start = (k - 1) * (spacing + 1) - 1 if k > 1 else 0
                before_a, before_b, before_c = own[k - 1, 0], own[k - 1, 1], own[k - 1, 2]
                for t in range(earliest, latest + 1):
                    beyond_a = beyond_b = 0.0
                    if step and is_knot:
                        # Both sides hold the observation at the knot, so take it out of one.
                        beyond_a = other[count + 1 - k, 0, last - t] - 1
                        beyond_b = other[count + 1 - k, 1, last - t] - y[t]
                    stop = t - spacing + 1 - is_knot if k > 1 else 1
                    starts = range(np.uint32(first_start), np.uint32(stop))
                    total_to_t, moment_to_t = totals[t], moments[t]
                    # Unsigned positions and no branch let the compiler vectorise this loop.
                    for s in starts:
                        total = total_to_t - totals[s]
                        moment = moment_to_t - moments[s] - s * total
                        a, b, c = _extended(
                            before_a[s], before_b[s], before_c[s], t - float(s), total, moment
                        )
                        new_a[s], new_b[s], new_c[s] = a, b, c
                        costs[s] = c - (b + beyond_b) * (b + beyond_b) / (a + beyond_a)
                    least, start = np.inf, np.uint32(first_start)
                    for s in starts:
                        if costs[s] < least:
                            least, start = costs[s], np.uint32(s)
                    parents[k, t] = start
                    own[k, 0, t], own[k, 1, t], own[k, 2, t] = (
                        new_a[start],
                        new_b[start],
                        new_c[start],
                    )

        explained[row], t = -least, last
        for k in range(count, 0, -1):
            t = parents[k + 1, t]
            knots[row, k - 1] = t
