"""A posterior from a sampler's draws."""

from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import LEVELS, Cavities, Draws, Marginals, Posterior
from covidst_dist.inference.restricted import restriction
from covidst_dist.inference.weekly_level import WeeklyLevel
from covidst_dist.model.latent import LatentModel


def posterior_of(
    latent: LatentModel,
    thetas: Array,
    vectors: Array,
    predictor: Array,
    cavities: list[Cavities],
    diagnostics: dict[str, Any],
    state: dict[str, tuple[tuple[str, ...], Array]],
) -> Posterior:
    """Theta, the latent vector and the predictor each have a row for every draw."""
    effects, values = latent.effects(vectors.T), latent.values(thetas.T)
    marginals, spreads = _marginals(predictor), latent.spread(values) + np.zeros(len(thetas))
    in_week = WeeklyLevel(latent).subtract(predictor)
    return Posterior(
        marginals,
        _marginals(in_week),
        (predictor > latent.observations.baseline).mean(axis=0),
        (in_week > 0).mean(axis=0),
        {name: _marginals(draws.T) for name, draws in effects.items()},
        np.quantile(effects["coefficient"], LEVELS, axis=1),
        _marginals(predictor @ restriction(latent, marginals, np.median(spreads)).T),
        {name: np.quantile(draws, LEVELS) for name, draws in values.items()},
        cavities,
        Draws(predictor[:, latent.observations.cells], spreads),
        diagnostics,
        state,
    )


def evenly(draws: int, most: int) -> Array:
    """Which draws to store."""
    return np.linspace(0, draws - 1, min(most, draws)).astype(int)


def shuffled(stored: int, count: int, rng: np.random.Generator) -> list[Array]:
    """The stored draws in a random order, a few at a time, repeated only once all are used."""
    return np.array_split(np.resize(rng.permutation(stored), count), range(100, count, 100))


def _marginals(draws: Array) -> Marginals:
    mean, sd = draws.mean(axis=0), np.maximum(draws.std(axis=0), 1e-50)
    standard = (draws - mean) / sd
    return Marginals(mean, sd, np.einsum("di,di,di->i", standard, standard, standard) / len(draws))
