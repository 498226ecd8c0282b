"""From ridges to a weighted sample of the hyperparameters, and a few points that stand for it."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import LEVELS
from covidst_dist.inference.mode import Mode
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.ridges import Tracer
from covidst_dist.inference.surface import Surface

_SAMPLE_SIZE = 8192
#: The second round is made if the first misses the ridges' log density by more than the surprise.
_PROBES_PER_HYPERPARAMETER = (24, 96)
_SURPRISE = 0.5
#: Samples reach this much further out than the ridges say, in case the truth does.
_WIDENING = 1.2
_FURTHEST_DROP = 8.0


class Integral(NamedTuple):
    #: By level and hyperparameter.
    quantiles: Array
    points: list[Point]
    weights: Array


def integrate(surface: Surface, mode: Mode, *, probe: bool) -> Integral:
    """With `probe`, points between the ridges correct for dependence among them."""
    size = len(mode.curvature)
    if size == 0:
        return Integral(np.empty((len(LEVELS), 0)), [mode.point], np.ones(1))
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
    if probe and size > 1:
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
        error = np.maximum(error - np.median(error), -5)
        log_weights += np.clip(RBFInterpolator(probes, error)(normal), error.min(), error.max())
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    sample = surface.values(place(normal)[0])
    # A point far off a ridge can match moments, but its leave-one-out scores would be absurd.
    lowest = max(point.log_density for point in points) - _FURTHEST_DROP - size
    points = [point for point in points if point.log_density > lowest]
    candidates = surface.values(np.array([point.position for point in points]))
    chosen, shares = representatives(candidates, sample, weights)
    quantiles = np.array([_quantiles(column, weights) for column in sample.T]).T
    return Integral(quantiles, [points[i] for i in chosen], shares)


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
    return chosen, shares[chosen] / shares[chosen].sum()


def _even_normal_sample(count: int, size: int) -> Array:
    """A lattice that is stratified in its last coordinate, the least certain hyperparameter."""
    golden = np.roots([1, *[0] * (size - 2), -1, -1]).real.max() if size > 1 else 1.0
    steps = np.append(golden ** -np.arange(1, size), 1 / count)
    return ndtri(np.outer(np.arange(count) + 0.5, steps) % 1)


def _quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    return np.interp(LEVELS, np.cumsum(weights[order]) - weights[order] / 2, values[order])
