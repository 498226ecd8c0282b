"""Priors of hyperparameters, each on an unbounded scale theta and with its Jacobian."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from covidst_dist.model.maths import Number, log, logistic, namespace, softplus
from covidst_dist.model.spectrum import Spectrum

#: Logits stop here, where R-INLA cuts the prior of phi.
LOGIT_LIMIT = 12.0


@dataclass(frozen=True)
class Prior:
    value: Callable[[Number], Number]
    #: Of theta, up to a constant.
    log_density: Callable[[Number], Number]
    start: float = 0.0
    lower: float = -LOGIT_LIMIT
    upper: float = LOGIT_LIMIT
    #: A value that this prior all but rules out, where there is one.
    implausible: float = math.inf


def pc_sd(limit: float, probability: float, *, unit: float = 1.0) -> Prior:
    """P(sd > limit) = probability. The unit is the size that an sd may be expected to have."""
    rate = -math.log(probability) / limit
    return _on_log_sd(lambda theta: theta - rate * _exp(theta), unit, math.log(1e5) / rate)


def gamma_precision(shape: float, rate: float, *, unit: float = 1.0) -> Prior:
    prior = _on_log_sd(lambda theta: -2 * shape * theta - rate * _exp(-2 * theta), unit)
    return replace(prior, lower=min(prior.lower, math.log(rate / shape) / 2 - 3))


def uniform_sd(low: float, high: float, *, unit: float = 1.0) -> Prior:
    start = min(math.log(0.4 * unit / (high - low)), 0.0)
    return Prior(
        lambda theta: low + (high - low) * logistic(theta),
        _log_logistic_slope,
        start,
        lower=start - 10,
        implausible=low + 0.9 * (high - low),
    )


def uniform_share() -> Prior:
    return Prior(logistic, _log_logistic_slope)


def uniform_correlation() -> Prior:
    return Prior(_correlation, _log_logistic_slope, start=1.5)


def pc_phi(limit: float, probability: float, spectrum: Spectrum, constraints: int) -> Prior:
    """P(phi < limit) = probability, for the share of a BYM2 term that is spatially structured."""
    excess = np.append(1 / spectrum.values - 1, -1.0)
    weights = np.append(spectrum.weights, constraints)

    def distance(phi: Number) -> Number:
        return (weights @ (phi * excess - namespace(phi).log1p(phi * excess))) ** 0.5

    rate = -math.log(1 - probability) / distance(limit)

    def log_density(theta: Number) -> Number:
        phi = logistic(theta)
        d = distance(phi)
        slope = phi * (weights @ (excess**2 / (1 + phi * excess))) / (2 * d)
        return math.log(rate) - rate * d + log(slope) + _log_logistic_slope(theta)

    return Prior(logistic, log_density)


def pc_correlation(limit: float, probability: float) -> Prior:
    """P(rho > limit) = probability, shrinking towards rho = 1."""
    from scipy.optimize import brentq

    def gap(rate: float) -> float:
        return math.expm1(-rate * (1 - limit) ** 0.5) / math.expm1(-rate * 2**0.5) - probability

    rate = brentq(gap, 1e-12, 1e9)
    constant = math.log(rate / -math.expm1(-rate * 2**0.5))

    def log_density(theta: Number) -> Number:
        d = (2 * logistic(-theta)) ** 0.5
        return constant - rate * d - log(d) + _log_logistic_slope(theta)

    return Prior(_correlation, log_density, start=1.5)


def pc_range(limit: float, probability: float, *, typical: float) -> Prior:
    """P(range < limit) = probability, for a Matern field in the plane."""
    rate, start = -limit * math.log(probability), math.log(typical / 2)
    return Prior(_exp, lambda theta: -theta - rate * _exp(-theta), start, start - 8, start + 6)


def _on_log_sd(
    log_density: Callable[[Number], Number], unit: float, implausible: float = math.inf
) -> Prior:
    start = math.log(0.4 * unit)
    return Prior(_exp, log_density, start, start - 10, start + 10, implausible)


def _exp(theta: Number) -> Number:
    return namespace(theta).exp(theta)


def _correlation(theta: Number) -> Number:
    return 2 * logistic(theta) - 1


def _log_logistic_slope(theta: Number) -> Number:
    return -softplus(theta) - softplus(-theta)
