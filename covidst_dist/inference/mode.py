"""The search for the most probable hyperparameters."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.propagation import TOLERANCE, Point
from covidst_dist.inference.surface import Surface

#: In squared posterior sds. The ridges correct for a centre that is slightly off.
_NEAR_ENOUGH = 0.1
#: Without hyperparameters, no later sweeps refine the sites.
_ONLY_POINT_TOLERANCE = 1e-6
_MOST_STEPS = 80
_LONGEST_STEP = 1.5


class Mode(NamedTuple):
    point: Point
    curvature: Array
    #: The squared sds that seemed to remain.
    distance: float


def find_mode(surface: Surface) -> Mode:
    start = np.zeros(len(surface.lower))
    if not start.size:
        return Mode(surface.at(start, [], _ONLY_POINT_TOLERANCE), np.empty((0, 0)), 0.0)
    first = surface.at(start, [], 0.01 * len(surface.propagation.latent.observations))
    return climb(surface, first, np.ones(len(first.position), bool), _NEAR_ENOUGH)


def climb(surface: Surface, best: Point, free: Array, near_enough: float) -> Mode:
    """Quasi-Newton steps in the free hyperparameters.

    Sites are settled only as finely as the distance that is left calls for.
    """
    path, reach = [best], _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        curvature = _curvature(best, path)
        step = _newton_step(surface, best, curvature, free)
        distance = float(best.gradient @ step)
        if distance < near_enough or reach < 1e-3:
            if best.residual < max(TOLERANCE, surface.propagation.tolerance) or best.sweeps > 20:
                break
            best = path[-1] = surface.at(best.position, [best])
            continue
        step *= min(1.0, reach / np.abs(step).max())
        tolerance = max(TOLERANCE, 0.01 * float(best.gradient @ step))
        trial = surface.at(
            best.position + step, [best, *(p for p in path if p is not best)], tolerance
        )
        path = [*path[-2 * len(step) - 1 :], trial]
        if trial.log_density > best.log_density - 2 * (best.residual + trial.residual) - 1e-3:
            best, reach = trial, min(2 * reach, _LONGEST_STEP)
        else:
            reach = np.abs(step).max() / 2
            path.append(best)
    return Mode(best, curvature, distance)


def _curvature(best: Point, path: list[Point]) -> Array:
    """The information here, corrected by a damped BFGS update for each recent step."""
    curvature = best.information.copy()
    for before, after in pairwise(path):
        step, change = after.position - before.position, before.gradient - after.gradient
        expected = curvature @ step
        seen, foreseen = step @ change, step @ expected
        if foreseen < 1e-12:
            continue
        if seen < 0.1 * foreseen:
            change += (0.1 * foreseen - seen) / (foreseen - seen) * (expected - change)
        curvature += np.outer(change, change) / (step @ change)
        curvature -= np.outer(expected, expected) / foreseen
    # Rounding must not leave it singular.
    return curvature + 1e-9 * np.diag(np.abs(curvature.diagonal()) + best.information.diagonal())


def _newton_step(surface: Surface, point: Point, curvature: Array, free: Array) -> Array:
    pushing_out = np.where(
        point.gradient > 0, point.position >= surface.upper, point.position <= surface.lower
    )
    free, step = free & ~pushing_out, np.zeros(len(point.position))
    step[free] = np.linalg.solve(curvature[np.ix_(free, free)], point.gradient[free])
    return step
