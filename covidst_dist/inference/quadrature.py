"""The tilted distribution of each observation: its Gaussian cavity times its likelihood."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Cavities
from covidst_dist.core.threads import Result, in_threads
from covidst_dist.model.observations import Batch, Observations

_NEWTON_STEPS = 100
_STENCIL = np.array([[-0.5], [0.0], [0.5]])


def normal_rule(count: int) -> tuple[Array, Array]:
    """Gauss-Hermite nodes, as a column, and their weights under a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes[:, None], weights / weights.sum()


NODES, WEIGHTS = normal_rule(15)
_LOG_WEIGHTS = np.log(WEIGHTS)[:, None] + NODES**2 / 2


class Tilted(NamedTuple):
    """A rule for each observation, with the nodes on the first axis."""

    eta: Array
    probability: Array
    log_likelihood: Array
    #: The log probability of the observation under its cavity.
    log_evidence: Array

    def expect(self, values: Array) -> Array:
        return np.einsum("ki,ki->i", self.probability, values)

    def moments(self) -> tuple[Array, Array, Array]:
        """The mean, the variance and the third central moment."""
        mean = self.expect(self.eta)
        centred = self.eta - mean
        squares = centred * centred
        return mean, self.expect(squares), self.expect(squares * centred)

    def standardised(self) -> Array:
        centred = self.eta - self.expect(self.eta)
        return centred / np.sqrt(self.expect(centred * centred))

    def reshaped(self, c2: Array, c3: Array, c4: Array) -> "Tilted":
        """Multiplied by 1 + c2 He2 + c3 He3 + c4 He4, in the standardised predictor."""
        z = self.standardised()
        factor = 1 - c2 + 3 * c4 + z * (-3 * c3 + z * (c2 - 6 * c4 + z * (c3 + z * c4)))
        mass = self.probability * np.maximum(factor, 0)
        return self._replace(probability=mass / mass.sum(axis=0))


def over_batches(function: Callable[[Batch], Result], batches: Sequence[Batch]) -> Iterator[Result]:
    """A thread is worth starting only for several batches."""
    return in_threads(function, batches, len(batches) // 4)


def tilt(batch: Batch, mean: Array, variance: Array, spread: float) -> Tilted:
    """Quadrature centred on each peak, which may be far narrower than the cavity."""
    with np.errstate(over="ignore"):
        centre, scale = _peak(batch, mean, variance, spread)
        eta = centre + scale * NODES
        log_likelihood = np.maximum(batch.log_density(eta, spread), -1e100)
    log_mass = (eta - mean) ** 2 * (-0.5 / variance) + log_likelihood + _LOG_WEIGHTS
    largest = log_mass.max(axis=0)
    mass = np.exp(log_mass - largest)
    total = mass.sum(axis=0)
    log_evidence = largest + np.log(total * scale / np.sqrt(variance))
    return Tilted(eta, mass / total, log_likelihood, log_evidence)


def log_evidence_by_cell(observations: Observations, cavities: Cavities) -> Array:
    """The log probability of each count under its cavity, and zero where there is no count."""

    def of_batch(batch: Batch) -> Array:
        mean, variance = cavities.mean[batch.cells], cavities.variance[batch.cells]
        return tilt(batch, mean, variance, cavities.spread).log_evidence

    found = over_batches(of_batch, list(observations.batches()))
    return observations.on_cells(np.concatenate(list(found)), 0.0)


def _peak(batch: Batch, mean: Array, variance: Array, spread: float) -> tuple[Array, Array]:
    """Newton's method on differences, so that a likelihood need state no derivative."""
    likely, sharpness = batch.likelihood.peak(batch.y + batch.width / 2, batch.size, spread)
    precision = 1 / variance + sharpness
    centre = (mean / variance + sharpness * likely) / precision
    longest_step = 2.0 if batch.likelihood.discrete else np.inf
    for _ in range(_NEWTON_STEPS):
        scale = precision**-0.5
        if batch.likelihood.discrete:
            scale = np.minimum(scale, 1.0)
        low, middle, high = batch.log_density(centre + scale * _STENCIL, spread)
        precision = 1 / variance + np.maximum(4 * (2 * middle - low - high) / scale**2, 0)
        step = ((high - low) / scale - (centre - mean) / variance) / precision
        centre = centre + np.clip(step, -longest_step, longest_step)
        if (step**2 * precision).max() < 0.1 and np.abs(step).max() < longest_step / 4:
            break
    return centre, precision**-0.5
