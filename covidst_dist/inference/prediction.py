"""Risk at places that are not areas of the panel, for models whose spatial terms are Matern."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, unknown
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.draws import latent_draws, latent_of
from covidst_dist.model.cells import by_area_and_week, by_cell
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.vector import LatentVector


def predict(
    fit: Fit,
    panel: Panel,
    places: Array,
    covariates: Mapping[str, ArrayLike],
    draws: int,
    seed: int,
) -> xr.Dataset:
    """`log_risk_mean` and `log_risk_sd` by place and week, for places in km."""
    latent, panel = latent_of(fit, panel)
    model, mesh = latent.model, latent.support.mesh
    if (
        mesh is None
        or model.dbsc_order
        or any(t.on != "mesh" for t in model.spatial_terms.values())
    ):
        raise InputError(
            "Only Matern terms have values between the areas. Fit `space: matern` or "
            "`interaction: matern_ar1`, with no other spatial term."
        )
    if places.ndim != 2 or places.shape[1] != 2 or not np.isfinite(places).all():
        raise InputError("Give the places as rows of two finite numbers, in km, or as geometries.")
    shape, loadings = (len(places), panel.shape[1]), mesh.loadings(places)
    there = LatentVector(
        [replace(field, loadings=loadings) if field.loadings else field for field in latent.fields],
        replace(latent.regression, matrix=_design(latent, panel, covariates, shape)),
        shape,
    )
    total, squares = np.zeros((2, shape[0] * shape[1]))
    for vectors in latent_draws(latent, fit, draws, seed):
        predictor = there.predictor(vectors)
        total, squares = total + predictor.sum(axis=1), squares + (predictor**2).sum(axis=1)
    mean = total / draws
    moments = {
        "log_risk_mean": mean,
        "log_risk_sd": np.sqrt(np.maximum(squares / draws - mean**2, 0)),
    }
    variables = {
        name: (("place", "week"), by_area_and_week(values, shape[0]))
        for name, values in moments.items()
    }
    return xr.Dataset(variables, {"week": panel.labels["week"]})


def _design(
    latent: LatentModel, panel: Panel, given: Mapping[str, ArrayLike], shape: tuple[int, int]
) -> Array:
    """The covariates, coded as they were for the fit."""
    regression = latent.regression
    design = np.eye(1, len(regression.terms)).repeat(shape[0] * shape[1], axis=0)
    for name in latent.model.covariates:
        values = np.asarray(given.get(name, ()))
        if values.shape != (shape if panel.varies_in_time(name) else shape[:1]):
            wanted = (
                "each place and week, already lagged"
                if panel.varies_in_time(name)
                else "each place"
            )
            raise InputError(f"Give the covariate '{name}' a value for {wanted}.")
        values = by_cell(np.broadcast_to(values.reshape(shape[0], -1), shape))
        if name in regression.terms:
            if not np.isfinite(values := values.astype(float)).all():
                raise InputError(f"The covariate '{name}' is missing at some place. Fill it in.")
            column = regression.terms.index(name)
            design[:, column] = (values - regression.centres[column]) / regression.increments[
                column
            ]
            continue
        seen = set(by_cell(panel.grid(name, latent.model.lag))[latent.observations.cells])
        for level in set(values.astype(str)):
            if level not in seen:
                raise unknown(f"category of {name}", level, sorted(seen))
            if (term := f"{name}[{level}]") in regression.terms:
                design[:, regression.terms.index(term)] = values.astype(str) == level
    return design
