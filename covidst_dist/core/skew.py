"""A marginal known by its mean, sd and skewness, taken as a cubed normal (Wilson and Hilferty).

The log of a risk is close to the log of a gamma variable, whose left skew a normal would miss.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from covidst_dist.core.arrays import Array


def exceedance(mean: ArrayLike, sd: ArrayLike, skew: ArrayLike, threshold: ArrayLike) -> Array:
    """The probability of a value above the threshold."""
    standard = np.subtract(threshold, mean) / np.asarray(sd)
    skewness = _bounded(skew)
    root = np.cbrt(1 + skewness * standard / 2)
    return ndtr(-(3 * standard / (root**2 + root + 1) + skewness / 6))


def quantile(mean: ArrayLike, sd: ArrayLike, skew: ArrayLike, p: float) -> Array:
    return np.asarray(mean) + np.asarray(sd) * from_normal(ndtri(p), skew)


def from_normal(z: ArrayLike, skew: ArrayLike) -> Array:
    """The standardised value at the same quantile as z."""
    skewness = _bounded(skew)
    step = np.asarray(z) / 6 - skewness / 36
    return 2 * step * (3 + 3 * skewness * step + (skewness * step) ** 2)


def _bounded(skew: ArrayLike) -> Array:
    # Past 2 the cube no longer keeps the mean and the sd.
    return np.clip(np.asarray(skew), -2, 2)
