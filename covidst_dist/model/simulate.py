"""Counts drawn from a model with known parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.panel import Panel
from covidst_dist.model.cells import by_area_and_week
from covidst_dist.model.check import check_terms
from covidst_dist.model.covariates import regression
from covidst_dist.model.field import Field, Structure
from covidst_dist.model.latent import latent_fields
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.maths import Values
from covidst_dist.model.observations import sizes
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
) -> Simulation:
    """Draw the latent terms and then the counts. Coefficients that are not given are zero."""
    check_terms(model, panel)
    if model.learns_structure:
        raise InputError("Clusters are found in counts, so `dbsc_order` cannot simulate them.")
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
    for field in latent_fields(model, panel):
        predictor += draw_field(field, values, rng)[field.entry_by_cell(panel.shape)]

    likelihood = LIKELIHOODS[model.likelihood]
    size = sizes(likelihood, panel)
    spread = values.get(likelihood.hyperparameter or "", 0.0)
    count = likelihood.sample(np.nan_to_num(size), predictor, spread, rng)
    count = by_area_and_week(np.where(np.isnan(size), np.nan, count), areas)
    if not likelihood.discrete and "trials" in panel.columns:
        count = count * panel.grid("trials")
    dataset = panel.dataset.drop_vars(["count_lower", "count_upper"], errors="ignore")
    simulated = Panel(dataset.assign(count=(("area", "week"), count)))
    return Simulation(simulated, by_area_and_week(predictor, areas))


def draw_field(field: Field, values: Values, rng: np.random.Generator) -> Array:
    """A draw from the prior, with no trend along its vague directions."""
    rows = sum(root.shape[0] for root in field.structure.roots)
    if field.across is None:
        noise = rng.standard_normal((rows, 1))
    else:
        noise = rng.standard_normal((field.across.roots[0].shape[0], rows))
        noise = _colour(field.across, 1.0, None, noise).T
    draw = _colour(field.structure, *field.arguments(values), noise).ravel()
    return draw - draw.mean() if field.sums_to_zero else draw


def _colour(structure: Structure, sd: float, shape: float | None, noise: Array) -> Array:
    """Turn columns of white noise, an entry for each row of the roots, into draws."""
    from covidst_dist.core.ldl import Pattern

    if sd == 0:
        return np.zeros((structure.size, noise.shape[1]))
    pieces = zip(structure.weights(sd, shape), structure.roots, strict=True)
    root = sparse.vstack([weight**0.5 * root for weight, root in pieces])
    precision = root.T @ root
    # The jitter acts only along the zero sums, which are removed below.
    jitter = sparse.diags_array(1e-14 * precision.diagonal())
    lower = sparse.tril(precision + jitter, format="coo")
    pattern = Pattern(structure.size, lower.row, lower.col)
    draws = pattern.factorise(lower.data).solve(root.T @ noise)
    sums = structure.zero_sums
    draws -= sums.T @ (sums @ draws / sums.sum(axis=1)[:, None])
    if structure.free is not None:
        draws -= structure.free @ np.linalg.lstsq(structure.free, draws)[0]
    return draws
