"""What a Gaussian cavity misses: the skew that a cell takes from the counts correlated with it.

Expanding the other sites' errors to second order (Opper, Paquet and Winther, 2013) multiplies a
cell's tilted density by 1 + c2 He2(z) + c3 He3(z) + c4 He4(z), where z is its standardised
predictor. With correlations r, and skewness s and excess kurtosis k of the other tilted densities,

    c2 = sum over j != l of r_ij r_il r_jl^2 s_j s_l / 4
    c3 = sum over j of r_ij^3 s_j / 6
    c4 = sum over j != l of r_ij^2 r_il^2 r_jl s_j s_l / 8 + sum over j of r_ij^4 k_j / 24

Each sum is an expectation over Gaussian draws, so a few solves estimate them all without any r.
The estimates are good for sums over cells, such as DIC and WAIC, and too noisy for single risks.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.perturbation import centred_draws
from covidst_dist.inference.propagation import Point
from covidst_dist.inference.quadrature import tilt
from covidst_dist.inference.solvers.base import Factor
from covidst_dist.model.latent import LatentModel

#: Draws times observations: the noise of a sum falls with both.
_SAMPLES = 130_000
_FEWEST_DRAWS, _MOST_DRAWS = 8, 512
#: Past these the expansion no longer holds.
_LARGEST = np.array([[0.3], [0.2], [0.1]])


def shape_correction(latent: LatentModel, factor: Factor, point: Point) -> Array:
    """c2, c3 and c4, by observation."""
    observations, cells = latent.observations, latent.observations.cells
    sums = np.zeros((3, len(cells)))
    if not observations.likelihood.discrete:
        return sums
    sd = np.sqrt(point.predictor[1, cells, None])
    skew, kurtosis = _higher_moments(latent, point)[..., None]

    def from_others(values: Array) -> Array:
        by_cell = np.zeros((len(latent.regression.matrix), values.shape[1]))
        by_cell[cells] = values / sd
        return latent.predictor(factor.solve(latent.gather(by_cell)))[cells] / sd - values

    count = int(np.clip(_SAMPLES // len(cells), _FEWEST_DRAWS, _MOST_DRAWS))
    # The stream is fixed, since this is quadrature and no part of the user's randomness.
    for draws in centred_draws(
        latent, factor, point.theta, point.sites, count, np.random.default_rng(0)
    ):
        z = latent.predictor(draws)[cells] / sd
        he2, he3 = z * z - 1, z * (z * z - 3)
        drift = from_others(skew * he2)
        sums[0] += (drift**2 / 8 - z * from_others(skew**2 * z) / 4).sum(axis=1)
        sums[1] += (he2 * drift / 12).sum(axis=1)
        own = he3 * from_others((kurtosis - 3 * skew**2) * he3) / 144
        sums[2] += (he2 * drift**2 / 64 + own).sum(axis=1)
    return np.clip(sums / count, -_LARGEST, _LARGEST)


def _higher_moments(latent: LatentModel, point: Point) -> Array:
    found, spread = np.empty_like(point.cavities), latent.spread(latent.values(point.theta))
    for batch in latent.observations.batches():
        tilted = tilt(batch, point.cavities[0, batch.rows], point.cavities[1, batch.rows], spread)
        z = tilted.standardised()
        cubes = z * z * z
        found[:, batch.rows] = tilted.expect(cubes), tilted.expect(cubes * z) - 3
    return found
