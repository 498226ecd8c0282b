"""What Gaussian sites miss: the skew that an effect takes from the counts correlated with it.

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
from covidst_dist.inference.quadrature import over_batches, tilt
from covidst_dist.inference.solvers.base import Factor
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.observations import Batch

#: Draws times observations: the noise of a sum falls with both.
_SAMPLES = 130_000
_FEWEST_DRAWS, _MOST_DRAWS = 4, 2048
#: Past these the expansion no longer holds.
_LARGEST = np.array([[0.3], [0.2], [0.1]])
_LARGEST_SKEW = 1.15


class ShapeCorrection:
    def __init__(self, latent: LatentModel, point: Point) -> None:
        self._latent, self._point = latent, point
        self._sd = np.sqrt(point.predictor[1, latent.observations.cells, None])
        spread = latent.spread(latent.values(point.theta))

        def shape(batch: Batch) -> Array:
            tilted = tilt(
                batch, point.cavities[0, batch.rows], point.cavities[1, batch.rows], spread
            )
            z = tilted.standardised()
            cubes = z * z * z
            return np.array([tilted.expect(cubes), tilted.expect(cubes * z) - 3])

        found = np.hstack(list(over_batches(shape, list(latent.observations.batches()))))
        self._skew, self._kurtosis = found[..., None]

    def of_predictors(self, factor: Factor) -> Array:
        """c2, c3 and c4, by observation."""
        latent, point, sd, skew = self._latent, self._point, self._sd, self._skew
        cells = latent.observations.cells
        sums = np.zeros((3, len(cells)))
        if not latent.observations.likelihood.discrete:
            return sums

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
            own = he3 * from_others((self._kurtosis - 3 * skew**2) * he3) / 144
            sums[2] += (he2 * drift**2 / 64 + own).sum(axis=1)
        return np.clip(sums / count, -_LARGEST, _LARGEST)

    def of_coefficients(self, factor: Factor) -> Array:
        """By term: the Gaussian variance, the factor on its sd, and the skewness.

        Here one solve gives every r_ij. Counts are taken to be correlated through the coefficient
        alone, as those of a rare category nearly are.
        """
        latent, found = self._latent, []
        for index in np.r_[latent.coefficients]:
            covariance = factor.solve(np.eye(latent.size, 1, -index))
            r = latent.predictor(covariance)[latent.observations.cells] / (
                self._sd * covariance[index] ** 0.5
            )
            parts = r * r * r * self._skew
            pairs = np.clip(parts.sum() ** 2 - (parts**2).sum(), 0, _LARGEST_SKEW**2)
            skewness = np.clip(parts.sum(), -_LARGEST_SKEW, _LARGEST_SKEW)
            found.append((covariance[index, 0], (1 + pairs / 2) ** 0.5, skewness))
        return np.array(found).T
