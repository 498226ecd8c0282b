"""Poisson counts with mean expected x exp(eta)."""

import numpy as np
from scipy import special

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.maths import Number, namespace


class Poisson(Likelihood):
    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number:
        constant = y * np.log(size) - special.gammaln(y + 1)
        return self.log_kernel(y, size, eta, spread) + constant

    def log_kernel(self, y: Number, size: Number, eta: Number, spread: Number) -> Number:
        return y * eta - size * namespace(eta).exp(eta)

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        return special.pdtr(y, size * np.exp(eta))

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        mean = size * np.exp(eta)
        return mean, mean

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        return rng.poisson(size * np.exp(eta))

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        return np.log((y + 0.5) / size), y + 0.5
