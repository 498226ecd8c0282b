"""Poisson counts whose mean is multiplied by a gamma variable with mean 1 and sd `spread`."""

import numpy as np
from scipy import special

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.likelihoods.rising import log_rising_ratio
from covidst_dist.model.maths import Number, log, softplus


class NegativeBinomial(Likelihood):
    hyperparameter = "dispersion_sd"

    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number:
        constant = y * np.log(size) - special.gammaln(y + 1)
        return self.log_kernel(y, size, eta, spread) + constant

    def log_kernel(self, y: Number, size: Number, eta: Number, spread: Number) -> Number:
        shape = spread**-2
        rising = log_rising_ratio(shape, y)
        return y * eta - (y + shape) * softplus(eta + log(size / shape)) + rising

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        return special.betainc(spread**-2, y + 1, 1 / (1 + size * np.exp(eta) * spread**2))

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        mean = size * np.exp(eta)
        return mean, mean + (spread * mean) ** 2

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        return rng.poisson(size * np.exp(eta) * rng.gamma(spread**-2, spread**2, eta.shape))

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        return np.log((y + 0.5) / size), 1 / (1 / (y + 0.5) + spread**2)
