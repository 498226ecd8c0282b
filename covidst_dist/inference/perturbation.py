"""Draws from a Gaussian posterior by perturbing its sites and its prior, then solving.

The noise does not depend on how the solver factorises, so exact solvers give the same draws.
"""

from collections.abc import Iterator

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.inference.solvers.base import Factor, Sampling
from covidst_dist.model.latent import LatentModel

_MOST_ENTRIES_AT_ONCE = 4_000_000


def centred_draws(
    latent: LatentModel,
    factor: Factor,
    theta: Array,
    sites: Array,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Latent vectors less their mean, some columns at a time."""
    if isinstance(factor, Sampling):
        yield from factor.centred_draws(count, rng)
        return
    of_sites = np.sqrt(latent.observations.on_cells(sites[0], 0.0))[:, None]
    of_prior = np.sqrt(latent.weights(latent.values(theta))[latent.piece_of_row, None])
    at_once = max(1, _MOST_ENTRIES_AT_ONCE // (len(of_sites) + len(of_prior)))
    for first in range(0, count, at_once):
        width = min(at_once, count - first)
        right = latent.gather(of_sites * rng.standard_normal((len(of_sites), width)))
        right += latent.root.T @ (of_prior * rng.standard_normal((len(of_prior), width)))
        yield factor.solve(right)
