"""Successes among `trials` whose probability is drawn from a beta with mean logistic(eta).

The beta's shapes add up to 1 / spread^2, so two trials of a cell have the correlation
spread^2 / (1 + spread^2).
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.model.likelihoods.binomial import Binomial
from covidst_dist.model.likelihoods.rising import log_rising_ratio
from covidst_dist.model.maths import Number, namespace

#: Keeps both shapes above zero at any predictor.
_LARGEST_LOGIT = 200.0


class BetaBinomial(Binomial):
    hyperparameter = "dispersion_sd"

    def log_kernel(self, y: Number, size: Number, eta: Number, spread: Number) -> Number:
        eta = namespace(eta).clip(eta, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        for_successes, for_failures = shapes(eta, spread)
        # The range of a suppressed count may pass the trials.
        failures = (size - y) * (size > y)
        return (
            super().log_kernel(y, size, eta, spread)
            + log_rising_ratio(for_successes, y)
            + log_rising_ratio(for_failures, failures)
            - log_rising_ratio(spread**-2, size)
        )

    def cdf(self, y: Array, size: Array, eta: Array, spread: float) -> Array:
        from covidst_dist.model.likelihoods.beta_binomial_sums import cumulative

        y, eta = np.minimum(y, size), np.clip(eta, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        own = np.exp(self.log_density(y, size, eta, spread))
        columns = np.broadcast_arrays(y, size, *shapes(eta, spread), own)
        return cumulative(np.array(columns, dtype=float).reshape(5, -1)).reshape(own.shape)

    def moments(self, size: Array, eta: Array, spread: float) -> tuple[Array, Array]:
        mean, variance = super().moments(size, eta, spread)
        return mean, variance * _inflation(size, spread)

    def sample(self, size: Array, eta: Array, spread: float, rng: np.random.Generator) -> Array:
        eta = np.clip(eta, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        return rng.binomial(size.astype(np.int64), rng.beta(*shapes(eta, spread)))

    def peak(self, y: Array, size: Array, spread: float) -> tuple[Array, Array]:
        place, precision = super().peak(y, size, spread)
        # However many trials there are, a small shape is known to about its own size.
        return place, np.maximum(precision / _inflation(size, spread), np.minimum(precision, 0.5))


def shapes(eta: Number, spread: Number) -> tuple[Number, Number]:
    odds = namespace(eta).exp(eta)
    for_failures = spread**-2 / (1 + odds)
    return odds * for_failures, for_failures


def _inflation(size: Array, spread: float) -> Array:
    """The variance over that of a binomial."""
    return (1 + size * spread**2) / (1 + spread**2)
