"""The last step where variances come from draws: one sweep with many more of them."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.integration import Integral
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.surface import Surface

_MORE_DRAWS = 24


def with_precise_variances(
    surface: Surface, integral: Integral
) -> tuple[Point, list[Point], dict[str, float]]:
    """The sweep, made at the posterior mean; the points with its variances; and numerical errors."""
    points, solver = integral.points, surface.propagation.solver
    position = surface.coordinates.mean(
        np.array([point.position for point in points]), integral.weights
    )
    rough = surface.at(position, [integral.mode.point, *points])
    solver.draws *= _MORE_DRAWS
    precise = surface.at(position, [rough], tolerance=np.inf)

    def corrected(own: Array, before: Array, after: Array) -> Array:
        return np.vstack([own[0] + after[0] - before[0], after[1:]])

    points = [
        point._replace(
            predictor=corrected(point.predictor, rough.predictor, precise.predictor),
            effects=corrected(point.effects, rough.effects, precise.effects),
        )
        for point in points
    ]
    covariance = np.linalg.inv(integral.mode.curvature)
    shifts = covariance @ (precise.gradient - rough.gradient) / np.sqrt(covariance.diagonal())
    first, second = 1 / (1 / precise.halves[:, 1] + precise.sites[0])
    errors = {
        "draws": solver.draws,
        # In posterior sds: the furthest that these draws would move any hyperparameter.
        "hyperparameter_error": float(np.abs(shifts).max()),
        # Relative, as a root mean square over the counts, from two halves of the draws.
        "log_risk_sd_error": float(
            np.sqrt(np.mean(((first - second) / (first + second)) ** 2)) / 2
        ),
    }
    return precise, points, errors
