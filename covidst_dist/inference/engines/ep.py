"""The fast engine: expectation propagation, integrated over the hyperparameters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from covidst_dist.core import skew
from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Marginals, Posterior
from covidst_dist.inference import mixture
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.integration import integrate, is_cheap
from covidst_dist.inference.perturbation import centred_draws
from covidst_dist.inference.precise_sweep import with_precise_variances
from covidst_dist.inference.propagation import Point, Propagation
from covidst_dist.inference.restricted import restriction
from covidst_dist.inference.shape_correction import ShapeCorrection
from covidst_dist.inference.solvers import solver_for
from covidst_dist.inference.solvers.base import Factor
from covidst_dist.inference.surface import Surface
from covidst_dist.inference.weekly_level import WeeklyLevel
from covidst_dist.model.latent import LatentModel


def fit(latent: LatentModel, seed: int, checkpoint: Checkpoint | None) -> Posterior:
    """Deterministic: the seed plays no part."""
    propagation = Propagation(latent, solver_for(latent))
    solver, surface = propagation.solver, Surface(propagation, checkpoint)
    integral = integrate(surface)
    centre = integral.mode.point
    errors: dict[str, float] = {}
    if solver.draws:
        centre, integral, errors = with_precise_variances(surface, integral)
    points, weights = integral.points, integral.weights
    diagnostics: dict[str, Any] = {
        "engine": "ep",
        "solver": solver.name,
        "device": solver.device,
        "sweeps": surface.sweeps,
        "site_residual": max(weights @ [p.residual for p in points] - propagation.tolerance, 0.0),
        "distance_from_mode": max(integral.mode.distance, 0.0) ** 0.5,
    }
    # Settling each component again would take minutes, and they hardly differ on large data.
    drawn, drawn_weights = ([centre], np.ones(1)) if solver.draws else (points, weights)
    factor, correction = (
        propagation.factorise(centre.theta, centre.sites),
        ShapeCorrection(latent, centre),
    )
    predictor = mixture.marginals([point.predictor for point in points], weights)
    effects = mixture.marginals([point.effects for point in points], weights)
    by_name = {
        name: Marginals(effects.mean[span], effects.sd[span])
        for name, span in latent.effect_spans.items()
    }
    by_name["coefficient"], quantiles = _coefficients(
        propagation, factor, correction, centre, points, weights
    )
    gaps = _gaps_in_week(surface, factor, centre, points)
    return Posterior(
        predictor,
        mixture.marginals(gaps, weights),
        mixture.exceedance([p.predictor for p in points], weights, latent.observations.baseline),
        mixture.exceedance(gaps, weights, 0.0),
        by_name,
        quantiles,
        _restricted(latent, factor, centre, predictor, points, weights),
        dict(zip(latent.priors, integral.quantiles.T, strict=True)),
        list(map(propagation.cavities, points, weights)),
        correction.of_predictors(factor),
        diagnostics | errors,
        {
            "sites": (("site_part", "observation"), centre.sites),
            "mixture": (
                ("component", "weight_and_theta"),
                np.column_stack([drawn_weights, [point.theta for point in drawn]]),
            ),
        },
        [
            propagation.cavities(centre._replace(cavities=half), 1.0)
            for half in (centre.cavities, *centre.halves)
            if solver.draws
        ],
    )


def draw(
    latent: LatentModel, stored: xr.Dataset, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """From the mixture of Gaussians, each component in proportion to its weight."""
    propagation, components = Propagation(latent, solver_for(latent)), stored["mixture"].values
    component = np.searchsorted(
        np.cumsum(components[:-1, 0]), (np.arange(count) + rng.random()) / count
    )
    for k, share in zip(*np.unique(component, return_counts=True), strict=True):
        theta, sites = components[k, 1:], stored["sites"].values
        if len(components) > 1:
            sites = propagation.settle(theta, sites, tolerance=10.0).sites
        factor = propagation.factorise(theta, sites)
        mean = propagation.mean(factor, theta, sites)
        for centred in centred_draws(latent, factor, theta, sites, share, rng):
            yield mean[:, None] + centred


def _coefficients(
    propagation: Propagation,
    factor: Factor,
    correction: ShapeCorrection,
    centre: Point,
    points: list[Point],
    weights: Array,
) -> tuple[Marginals, Array]:
    latent = propagation.latent
    components = [point.effects[:, latent.effect_spans["coefficient"]].copy() for point in points]
    variance, widening, skewness = correction.of_coefficients(factor)
    if propagation.solver.draws:
        for moments in components:
            moments[1] *= variance / centre.effects[1, latent.effect_spans["coefficient"]]
    mean, sd, _ = mixture.marginals(components, weights)
    standard = (mixture.quantiles(components, weights) - mean) / sd
    return Marginals(mean, sd * widening, skewness), mean + sd * widening * skew.from_normal(
        standard, skewness
    )


def _restricted(
    latent: LatentModel,
    factor: Factor,
    centre: Point,
    predictor: Marginals,
    points: list[Point],
    weights: Array,
) -> Marginals:
    to_restricted = restriction(latent, predictor, latent.spread(latent.values(centre.theta)))
    on_latent = (latent.gather(row)[:, None] for row in to_restricted)
    variance = [(column * factor.solve(column)).sum() for column in on_latent]
    return mixture.marginals(
        [np.array([to_restricted @ p.predictor[0], variance]) for p in points], weights
    )


def _gaps_in_week(
    surface: Surface, factor: Factor, centre: Point, points: list[Point]
) -> list[Array]:
    """The gap's variance is taken at every point if that is cheap, else at the centre."""
    propagation = surface.propagation
    level = WeeklyLevel(propagation.latent)
    if is_cheap(surface):
        moments = [
            level.shares(propagation.factorise(p.theta, p.sites), p) * p.predictor[1:]
            for p in points
        ]
    else:
        shares = level.shares_from_draws if propagation.solver.draws else level.shares
        moments = [shares(factor, centre) * centre.predictor[1:]] * len(points)
    return [level.gap(point.predictor[0], *own) for point, own in zip(points, moments, strict=True)]
