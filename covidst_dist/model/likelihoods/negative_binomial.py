"""Poisson counts whose mean is multiplied by a gamma variable with mean 1 and sd `spread`."""

import numpy as np
from scipy import special

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.maths import Number, log, log_gamma, namespace, softplus

_STIRLING_FROM = 100.0


class NegativeBinomial(Likelihood):
    hyperparameter = "dispersion_sd"

    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number:
        shape = spread**-2
        constant = _log_rising_ratio(shape, y) + y * np.log(size) - special.gammaln(y + 1)
        return y * eta - (y + shape) * softplus(eta + log(size / shape)) + constant

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        return special.betainc(spread**-2, y + 1, 1 / (1 + size * np.exp(eta) * spread**2))

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        mean = size * np.exp(eta)
        return mean, mean + (spread * mean) ** 2

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        return rng.poisson(size * np.exp(eta) * rng.gamma(spread**-2, spread**2, eta.shape))

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        return np.log((y + 0.5) / size), 1 / (1 / (y + 0.5) + spread**2)


def _log_rising_ratio(shape: Number, y: Array) -> Number:
    """log(Gamma(shape + y) / (Gamma(shape) shape^y)), which must vanish in the Poisson limit."""
    xp = namespace(shape)
    direct = log_gamma(shape + y) - log_gamma(shape) - y * log(shape)
    total = shape + y
    series = (1 / total - 1 / shape) / 12 - (total**-3 - shape**-3) / 360
    stirling = (total - 0.5) * xp.log1p(y / shape) - y + series
    return xp.where(shape < _STIRLING_FROM, direct, stirling)
