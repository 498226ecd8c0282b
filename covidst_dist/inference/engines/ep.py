"""The fast engine: expectation propagation, integrated over the hyperparameters."""

import numpy as np
import xarray as xr
from scipy.special import ndtr

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import LEVELS, Marginals, Posterior
from covidst_dist.inference import cost
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.integration import integrate
from covidst_dist.inference.mode import find_mode
from covidst_dist.inference.perturbation import centred_draws
from covidst_dist.inference.propagation import Propagation
from covidst_dist.inference.restricted import restriction
from covidst_dist.inference.shape_correction import shape_correction
from covidst_dist.inference.solvers import solver_for
from covidst_dist.inference.surface import Surface
from covidst_dist.inference.weekly_level import WeeklyLevel
from covidst_dist.model.latent import LatentModel

#: Little data gives the least Gaussian hyperparameters, and also affords the most points.
_MOST_SWEEP_SECONDS_TO_PROBE = 1.5e-3


def fit(latent: LatentModel, seed: int, checkpoint: Checkpoint | None) -> Posterior:
    """Deterministic: the seed plays no part."""
    propagation = Propagation(latent, solver_for(latent))
    surface = Surface(propagation, checkpoint)
    mode = find_mode(surface)
    probe = cost.sweep_seconds(latent.model, latent.shape) < _MOST_SWEEP_SECONDS_TO_PROBE
    quantiles, points, weights = integrate(surface, mode, probe=probe)

    predictor = _mixture([point.predictor for point in points], weights)
    centre = mode.point
    factor = propagation.factorise(centre.theta, centre.sites)
    effects = _mixture([point.effects for point in points], weights)
    spans = latent.effect_spans
    coefficients = np.array([point.effects[:, spans["coefficient"]] for point in points])
    to_restricted = restriction(latent, predictor, latent.spread(latent.values(centre.theta)))
    on_latent = latent.gather(to_restricted.T)
    variance = (on_latent * factor.solve(on_latent)).sum(axis=0)
    restricted = [np.stack([to_restricted @ point.predictor[0], variance]) for point in points]
    return Posterior(
        predictor,
        WeeklyLevel(latent).subtract_from_marginals(predictor, factor, centre.predictor[1]),
        {name: Marginals(effects.mean[span], effects.sd[span]) for name, span in spans.items()},
        _mixture_quantiles(coefficients[:, 0], np.sqrt(coefficients[:, 1]), weights),
        _mixture(restricted, weights),
        dict(zip(latent.priors, quantiles.T, strict=True)),
        list(map(propagation.cavities, points, weights)),
        shape_correction(latent, factor, centre),
        {
            "engine": "ep",
            "solver": propagation.solver.name,
            "device": propagation.solver.device,
            "sweeps": surface.sweeps,
            "site_residual": float(weights @ [point.residual for point in points]),
            "distance_from_mode": max(mode.distance, 0.0) ** 0.5,
        },
        {
            "sites": (("site_part", "observation"), centre.sites),
            "mixture": (
                ("component", "weight_and_theta"),
                np.column_stack([weights, [point.theta for point in points]]),
            ),
        },
    )


def draw(latent: LatentModel, stored: xr.Dataset, count: int, rng: np.random.Generator) -> Array:
    """From the mixture of Gaussians, each component in proportion to its weight."""
    propagation = Propagation(latent, solver_for(latent))
    mixture = stored["mixture"].values
    positions = (rng.permutation(count) + rng.random()) / count
    component = np.searchsorted(np.cumsum(mixture[:-1, 0]), positions)
    draws = np.empty((latent.size, count))
    for k in np.unique(component):
        theta, mine = mixture[k, 1:], np.flatnonzero(component == k)
        sites = propagation.settle(theta, stored["sites"].values, tolerance=10.0).sites
        factor = propagation.factorise(theta, sites)
        mean = factor.solve(latent.gather(latent.observations.on_cells(sites[1], 0.0)))
        for centred in centred_draws(latent, factor, theta, sites, len(mine), rng):
            columns, mine = np.split(mine, [centred.shape[1]])
            draws[:, columns] = mean[:, None] + centred
    return draws


def _mixture(components: list[Array], weights: Array) -> Marginals:
    """From each component's mean, variance and, where known, third central moment."""
    mean = weights @ np.array([moments[0] for moments in components])
    variance, third = np.zeros_like(mean), np.zeros_like(mean)
    for weight, (own_mean, own_variance, *own_third) in zip(weights, components, strict=True):
        shift = own_mean - mean
        variance += weight * (own_variance + shift**2)
        third += weight * (sum(own_third) + shift * (3 * own_variance + shift**2))
    sd = np.sqrt(np.maximum(variance, 1e-100))
    return Marginals(mean, sd, third / sd**3)


def _mixture_quantiles(means: Array, sds: Array, weights: Array) -> Array:
    """By bisection, for normal components in rows."""
    levels = np.array(LEVELS)[:, None]
    low, high = (means - 3 * sds).min(axis=0), (means + 3 * sds).max(axis=0)
    for _ in range(45):
        middle = (low + high) / 2 + 0 * levels
        below = weights @ ndtr((middle[:, None] - means) / sds) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return middle
