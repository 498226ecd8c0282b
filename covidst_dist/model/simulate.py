"""Counts drawn from a model with known parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.panel import Panel
from covidst_dist.model.cells import by_area_and_week, by_cell
from covidst_dist.model.check import check_terms
from covidst_dist.model.covariates import regression
from covidst_dist.model.groups import on_grid, path_effects
from covidst_dist.model.latent import latent_fields
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import sizes
from covidst_dist.model.prior_draws import PriorSampler
from covidst_dist.model.spec import Model


@dataclass(frozen=True)
class Simulation:
    #: The given panel with simulated counts.
    panel: Panel
    #: The true log risk, by area and week.
    predictor: Array


def simulate(
    model: Model,
    panel: Panel,
    hyperparameters: Mapping[str, float],
    coefficients: Mapping[str, float] | None = None,
    seed: int = 0,
    planted: tuple[Array, Array] | None = None,
) -> Simulation:
    """Draw the latent terms and then the counts. Coefficients that are not given are zero.

    For `coefficient_clusters`, `planted` holds each area's group, from 0, and the coefficients by
    group, covariate and week.
    """
    check_terms(model, panel)
    if model.dbsc_order:
        raise InputError("Clusters are found in counts, so `dbsc_order` cannot simulate them.")
    if bool(model.coefficient_clusters) != bool(planted):
        raise InputError("`coefficient_clusters` and `planted` groups need each other. Give both.")
    if lacking := [name for name in model.priors if name not in hyperparameters]:
        raise InputError(f"To simulate this model, give a value for {listed(lacking)}.")
    values = {name: float(hyperparameters[name]) for name in model.priors}
    areas, weeks = panel.shape
    fixed = regression(model.covariates, model.lag, panel, np.arange(areas * weeks))
    slopes = np.zeros(len(fixed.terms))
    for term, value in (coefficients or {}).items():
        if term not in fixed.terms:
            raise unknown("coefficient", term, fixed.terms)
        slopes[fixed.terms.index(term)] = value

    rng = np.random.default_rng(seed)
    predictor = fixed.matrix @ slopes
    if planted:
        predictor += by_cell(path_effects(on_grid(fixed, areas), *planted))
    for field in latent_fields(model, panel):
        if field.sd(values) > 0:
            draw = PriorSampler(field, field.weights(values), level=True)(rng)
            predictor += field.along_axis(draw)[field.place_of_cell(panel.shape)]

    likelihood = LIKELIHOODS[model.likelihood]
    size = sizes(likelihood, panel)
    spread = values.get(likelihood.hyperparameter or "", 0.0)
    count = likelihood.sample(np.nan_to_num(size), predictor, spread, rng)
    count = by_area_and_week(np.where(np.isnan(size), np.nan, count), areas)
    dataset = panel.dataset.drop_vars(["count_lower", "count_upper"], errors="ignore")
    simulated = Panel(dataset.assign(count=(("area", "week"), count)))
    return Simulation(simulated, by_area_and_week(predictor, areas))
