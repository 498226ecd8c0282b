"""The last step where variances come from draws: one sweep with many more of them.

The search's few draws are the same at every point, so they err alike everywhere. What the many
draws change at the posterior mean therefore corrects every point, and the gradient too.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.gradient import STEP
from covidst_dist.inference.integration import Integral, summarise
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.surface import Surface

_MORE_DRAWS = 24


def with_precise_variances(
    surface: Surface, rough: Integral
) -> tuple[Point, Integral, dict[str, float]]:
    """That sweep, the corrected integral, and the numerical errors that are left."""
    solver, coordinates = surface.propagation.solver, surface.coordinates
    position = coordinates.mean(np.array([point.position for point in rough.points]), rough.weights)
    before = surface.at(position, [rough.mode.point, *rough.points])
    solver.draws *= _MORE_DRAWS
    after = surface.at(position, [before], tolerance=np.inf)

    slopes, log_weights = after.gradient - before.gradient, rough.sample.log_weights.copy()
    for axis, along in enumerate(rough.sample.positions.T):
        low, high = coordinates.natural(axis, position[axis] + np.array([-STEP, STEP]))
        # A straight line holds only as far as the points reach.
        reached = [point.position[axis] for point in rough.points]
        values = coordinates.natural(axis, np.clip(along, min(reached), max(reached)))
        log_weights += slopes[axis] * values * 2 * STEP / (high - low)
    integral = summarise(surface, rough.mode, rough.sample._replace(log_weights=log_weights))

    def corrected(point: Point, name: str) -> Array:
        own, old, new = (getattr(each, name) for each in (point, before, after))
        return np.vstack(
            [own[0] + new[0] - old[0], own[1] * new[1] / np.maximum(old[1], 1e-300), new[2:]]
        )

    points = [
        point._replace(
            predictor=corrected(point, "predictor"),
            effects=corrected(point, "effects"),
            cavities=corrected(point, "cavities"),
        )
        for point in integral.points
    ]
    covariance = np.linalg.inv(rough.mode.curvature)
    shift = float(np.abs(covariance @ slopes / np.sqrt(covariance.diagonal())).max())
    first, second = 1 / (1 / after.halves[:, 1] + after.sites[0])
    errors = {
        "draws": solver.draws,
        # In posterior sds: how far the correction moved a hyperparameter, and the error left.
        "hyperparameter_shift": shift,
        "hyperparameter_error": shift / _MORE_DRAWS**0.5,
        # Relative, as a root mean square over the counts, from two halves of the draws.
        "log_risk_sd_error": float(
            np.sqrt(np.mean(((first - second) / (first + second)) ** 2)) / 2
        ),
    }
    return after, integral._replace(points=points), errors
