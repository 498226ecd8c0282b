"""From ridges to a weighted sample of the hyperparameters, and a few points that stand for it."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp, ndtr, ndtri, softmax

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import FitError
from covidst_dist.core.posterior import LEVELS
from covidst_dist.inference import cost
from covidst_dist.inference.mode import Mode, find_mode
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.ridges import Tracer
from covidst_dist.inference.surface import Surface

#: Little data gives the least Gaussian hyperparameters, and also affords the most points.
_CHEAP_SWEEP_SECONDS = 1.5e-3
_SAMPLE_SIZE = 8192
#: The second round is made if the first misses the ridges' log density by more than the surprise.
_PROBES_PER_HYPERPARAMETER = (24, 96)
_SURPRISE = 0.5
#: Samples reach this much further out than the ridges say, in case the truth does.
_WIDENING = 1.2
_FURTHEST_DROP = 8.0


class Sample(NamedTuple):
    """The hyperparameters' posterior, and the points at which it was evaluated."""

    positions: Array
    #: They add up to the evidence, but for a constant that does not depend on the counts.
    log_weights: Array
    evaluated: list[Point]


class Integral(NamedTuple):
    mode: Mode
    sample: Sample
    #: By level and hyperparameter.
    quantiles: Array
    points: list[Point]
    weights: Array


def is_cheap(surface: Surface) -> bool:
    job = cost.Job.of(surface.propagation.latent)
    # Judged alike for every exact solver, so that they all give the same answer.
    return not surface.propagation.solver.draws and job.seconds("sparse") < _CHEAP_SWEEP_SECONDS


def integrate(surface: Surface) -> Integral:
    """Where sweeps are cheap, probes between the ridges correct for dependence among them."""
    mode = find_mode(surface)
    size = len(mode.curvature)
    if size == 0:
        sample = Sample(np.empty((1, 0)), np.array([mode.point.log_density]), [mode.point])
        return Integral(mode, sample, np.empty((len(LEVELS), 0)), [mode.point], np.ones(1))
    tracer = Tracer(surface, mode)
    points = tracer.points

    def place(normal: Array) -> tuple[Array, Array]:
        along = [ridge.at(ndtr(z)) for ridge, z in zip(tracer.ridges, normal.T, strict=True)]
        positions = mode.point.position + sum(offsets for offsets, _ in along)
        return np.clip(positions, surface.lower, surface.upper), np.sum(
            [log for _, log in along], 0
        )

    normal = _WIDENING * _even_normal_sample(_SAMPLE_SIZE, size)
    log_weights = -(normal**2).sum(axis=1) * (1 - _WIDENING**-2) / 2
    log_weights -= logsumexp(log_weights)
    if is_cheap(surface) and size > 1:
        from scipy.interpolate import RBFInterpolator

        probes, error = np.empty((0, size)), np.empty(0)
        for count in _PROBES_PER_HYPERPARAMETER:
            more = _WIDENING * _even_normal_sample(count * size, size)
            positions, foreseen = place(more)
            for position in positions:
                points.append(surface.at(position, points))
            seen = np.array([point.log_density for point in points[-len(more) :]])
            probes, error = np.vstack([probes, more]), np.append(error, seen - foreseen)
            if np.ptp(np.quantile(error, [0.25, 0.75])) < _SURPRISE:
                break
        error = np.maximum(error, np.median(error) - 5) - mode.point.log_density
        log_weights += np.clip(RBFInterpolator(probes, error)(normal), error.min(), error.max())
    log_weights += mode.point.log_density + sum(ridge.log_mass for ridge in tracer.ridges)
    return summarise(surface, mode, Sample(place(normal)[0], log_weights, points))


def summarise(surface: Surface, mode: Mode, sample: Sample) -> Integral:
    weights, values, points = (
        softmax(sample.log_weights),
        surface.values(sample.positions),
        sample.evaluated,
    )
    # A point far off a ridge can match moments, but its leave-one-out scores would be absurd.
    lowest = max(point.log_density for point in points) - _FURTHEST_DROP - len(mode.curvature)
    points = [point for point in points if point.log_density > lowest]
    candidates = surface.values(np.array([point.position for point in points]))
    chosen, shares = representatives(candidates, values, weights)
    quantiles = np.array([_quantiles(column, weights) for column in values.T]).T
    return Integral(mode, sample, quantiles, [points[i] for i in chosen], shares)


def representatives(candidates: Array, sample: Array, weights: Array) -> tuple[Array, Array]:
    """A few of the candidates, with positive shares under which they have the sample's moments."""
    mean = weights @ sample
    sd = np.sqrt(weights @ (sample - mean) ** 2) + 1e-300
    standard = (sample - mean) / sd
    values, vectors = np.linalg.eigh(standard.T * weights @ standard)
    whiten = vectors / np.sqrt(np.maximum(values, 1e-9)) @ vectors.T

    def features(points: Array) -> Array:
        z = ((points - mean) / sd @ whiten).T
        products = [a * b for a, b in combinations_with_replacement(z, 2)]
        # Scaled by how much each order matters.
        return np.array([30 + 0 * z[0], *(10 * z), *products, *(z**3 / 20), *(z**4 / 100)])

    shares = nnls(features(candidates), features(sample) @ weights, maxiter=10_000)[0]
    chosen = np.flatnonzero(shares > 1e-9)
    if not chosen.size:
        raise FitError(
            "The hyperparameters' posterior could not be traced. Try the default priors."
        )
    return chosen, shares[chosen] / shares[chosen].sum()


def _even_normal_sample(count: int, size: int) -> Array:
    """A lattice that is stratified in its last coordinate, the least certain hyperparameter."""
    golden = np.roots([1, *[0] * (size - 2), -1, -1]).real.max() if size > 1 else 1.0
    steps = np.append(golden ** -np.arange(1, size), 1 / count)
    return ndtri(np.outer(np.arange(count) + 0.5, steps) % 1)


def _quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    return np.interp(LEVELS, np.cumsum(weights[order]) - weights[order] / 2, values[order])
