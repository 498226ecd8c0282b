"""A measurement with mean eta and sd `spread`."""

import numpy as np
from scipy import special

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.maths import Number, log


class Gaussian(Likelihood):
    size_column = None
    hyperparameter = "noise_sd"
    discrete = False
    measure = "difference"

    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number:
        return -0.5 * ((y - eta) / spread) ** 2 - log(spread) - 0.5 * np.log(2 * np.pi)

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        return special.ndtr((y - eta) / spread)

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        return eta, np.full_like(eta, spread**2)

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        return rng.normal(eta, spread)

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        return y, np.full_like(y, spread**-2)

    def inverse_link(self, eta: Array) -> Array:
        return eta

    def link(self, level: Array) -> Array:
        return level

    def baseline(self, y: Array, size: Array) -> float:
        return float(y.mean())
