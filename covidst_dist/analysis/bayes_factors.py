"""Bayes factors of every Gaussian linear model, under the robust prior (Bayarri et al. 2012).

Model m holds candidate j if bit j of m is set.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln

from covidst_dist.core.arrays import Array


def unexplained_shares(correlation: Array) -> Array:
    """SSE over the null's SSE by model, from the correlations of the candidates and, last, y.

    Each step doubles the models: without the next candidate, and with it projected out of the rest.
    """
    products = correlation[:, :, None]
    while len(products) > 1:
        rest, shared = products[1:, 1:], products[1:, 0]
        projected = rest - shared[:, None] * (shared / products[0, 0])
        products = np.concatenate([rest, projected], axis=2)
    return products[0, 0]


def log_bayes_factor(rows: int, included: ArrayLike, unexplained: ArrayLike) -> Array:
    """The evidence for a model with an intercept and `included` covariates over the intercept."""
    # The formula has a finite limit at 1, but cannot be evaluated at either end.
    share = np.clip(unexplained, 1e-15, 1 - 1e-12)
    q = np.asarray(included, dtype=float)
    a, b = (q + 1) / 2, (rows - q - 2) / 2
    z = (1 - share) / share * (q + 1) / (rows + 1)
    evidence = (
        -q / 2 * np.log((rows + 1) / (q + 1))
        - (rows - 1) / 2 * np.log(share)
        - a * np.log(z)
        + betaln(a, b)
        + np.log(betainc(a, b, z / (1 + z)) / 2)
    )
    return np.where(q == 0, 0.0, evidence)
