"""Marginals of a mixture over values of the hyperparameters."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from covidst_dist.core import skew
from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import LEVELS, Marginals


def marginals(components: Sequence[Array], weights: Array) -> Marginals:
    """From each component's mean, variance and, where known, third central moment."""
    mean = weights @ np.array([moments[0] for moments in components])
    variance, third = np.zeros_like(mean), np.zeros_like(mean)
    for weight, (own_mean, own_variance, *own_third) in zip(weights, components, strict=True):
        shift = own_mean - mean
        variance += weight * (own_variance + shift**2)
        third += weight * (sum(own_third) + shift * (3 * own_variance + shift**2))
    sd = np.sqrt(np.maximum(variance, 1e-100))
    return Marginals(mean, sd, third / sd**3)


def exceedance(components: Sequence[Array], weights: Array, threshold: float) -> Array:
    """Component by component, since sds that differ widely make a mixture far from normal."""
    sds = [np.sqrt(np.maximum(moments[1], 1e-100)) for moments in components]
    pairs = zip(components, sds, strict=True)
    return np.minimum(
        weights @ [skew.exceedance(m[0], sd, m[2] / sd**3, threshold) for m, sd in pairs], 1
    )


def quantiles(components: Sequence[Array], weights: Array) -> Array:
    """At each level, by bisection, for normal components given by mean and variance."""
    means, variances = np.stack(components, axis=1)
    levels, sds = np.array(LEVELS)[:, None], np.sqrt(variances)
    low, high = (means - 3 * sds).min(axis=0), (means + 3 * sds).max(axis=0)
    for _ in range(45):
        middle = (low + high) / 2 + 0 * levels
        below = weights @ ndtr((middle[:, None] - means) / sds) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return middle
