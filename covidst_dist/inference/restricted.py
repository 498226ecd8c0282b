"""Restricted regression, which gives the covariates all of the predictor that they can explain.

It is a fixed linear map of the predictor, so it needs no second fit and changes no risk.
"""

import numpy as np

from covidst_dist.core import skew
from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Marginals
from covidst_dist.model.latent import LatentModel

_STEP = 1e-4


def projection(design: Array, weights: Array) -> Array:
    """(X'WX)^-1 X'W."""
    return np.linalg.solve(design.T * weights @ design, design.T * weights)


def restriction(latent: LatentModel, predictor: Marginals, spread: float) -> Array:
    """By term and cell. The weights are the information in each count at its median risk.

    For Poisson counts, that is the expected count times that risk.
    """
    observations = latent.observations
    median = skew.quantile(*predictor, 0.5)[observations.cells]
    (low, _), (_, variance), (high, _) = (
        observations.likelihood.moments(observations.size, median + h, spread)
        for h in (-_STEP, 0, _STEP)
    )
    weights = ((high - low) / (2 * _STEP)) ** 2 / np.maximum(variance, 1e-300)
    return projection(latent.regression.matrix, observations.on_cells(weights + 1e-200, 0.0))
