"""Successes among `trials`, with log odds eta."""

import numpy as np
from scipy import special

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.base import Likelihood
from covidst_dist.model.maths import Number, softplus


class Binomial(Likelihood):
    size_column = "trials"
    measure = "odds ratio"

    def log_density(self, y: Array, size: Array, eta: Number, spread: Number) -> Number:
        ways = special.gammaln(size + 1) - special.gammaln(y + 1) - special.gammaln(size - y + 1)
        return self.log_kernel(y, size, eta, spread) + ways

    def log_kernel(self, y: Number, size: Number, eta: Number, spread: Number) -> Number:
        return y * eta - size * softplus(eta)

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        below = special.betainc(np.maximum(size - y, 1), y + 1, special.expit(-eta))
        return np.where(y < size, below, 1.0)

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        mean = size * special.expit(eta)
        return mean, mean * special.expit(-eta)

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        return rng.binomial(size.astype(np.int64), special.expit(eta))

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        successes, failures = y + 0.5, np.maximum(size - y, 0) + 0.5
        return np.log(successes / failures), 1 / (1 / successes + 1 / failures)

    def inverse_link(self, eta: Array) -> Array:
        return special.expit(eta)

    def link(self, level: Array) -> Array:
        return special.logit(level)

    def baseline(self, y: Array, size: Array) -> float:
        return float(self.peak(y.sum(), size.sum(), 0.0)[0])
