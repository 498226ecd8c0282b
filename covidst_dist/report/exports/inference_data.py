"""Posterior draws in the groups that ArviZ reads."""

import json
import math
import warnings

import numpy as np
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.draws import joint_draws
from covidst_dist.model.cells import by_cell
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations

MOST_DRAWS = 100_000
#: In one variable by draw, area and week: 400 MB.
MOST_VALUES = 50_000_000


def inference_data(panel: Panel, fit: Fit, draws: int, seed: int) -> xr.DataTree:
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"The number of draws must be from 1 to {MOST_DRAWS:,}, not {draws:,}.")
    posterior = _posterior(panel, fit, draws, seed)
    data = panel.dataset[[it for it in panel.columns if panel.dataset[it].dtype.kind in "fiub"]]
    counts = [name for name in ("count", "count_lower", "count_upper") if name in data]
    sizes = [name for name in ("expected", "trials", "population") if name in data]
    groups = {
        "posterior": posterior.assign_attrs(
            inference_library="covidst",
            model=json.dumps(fit.model),
            verdict=json.dumps(fit.verdict.stored()),
        ),
        "observed_data": data[counts].drop_attrs(),
        "constant_data": data[sizes].drop_attrs(),
        "hyperparameters": fit.hyperparameters.set_index("name").astype(float).to_xarray(),
    }
    likelihood = LIKELIHOODS[fit.model["likelihood"]]
    # The others need draws of their own hyperparameter, which a fit does not keep.
    if "log_risk" in posterior and likelihood.hyperparameter is None:
        groups["log_likelihood"] = _log_likelihood(
            panel, Observations(likelihood, panel), posterior
        )
    if panel.shape[1] == 1:
        groups = {
            name: group.isel(week=0, drop=True, missing_dims="ignore")
            for name, group in groups.items()
        }
    return xr.DataTree.from_dict(
        {name: it for name, it in groups.items() if all(it.sizes.values())}
    )


def _posterior(panel: Panel, fit: Fit, draws: int, seed: int) -> xr.Dataset:
    cells = math.prod(panel.shape)
    if is_too_large := draws * cells > MOST_VALUES:
        warnings.warn(
            f"The draws by area and {panel.period} are left out, since there would be "
            f"{draws * cells:,} values in each variable. Up to {MOST_VALUES // cells:,} draws "
            "would have them.",
            stacklevel=4,
        )
    posterior = joint_draws(fit, panel, draws, seed, by_cell=not is_too_large)
    return posterior.assign_coords(draw=np.arange(draws)).expand_dims(chain=[0])


def _log_likelihood(panel: Panel, observations: Observations, posterior: xr.Dataset) -> xr.Dataset:
    """Of the cells with a count. A suppressed one has the probability of its range."""
    predictor = posterior["log_risk"].transpose("chain", "draw", "week", "area").values
    predictor = predictor.reshape(*predictor.shape[:2], -1)
    densities = [
        each.log_density(predictor[..., each.cells], 0.0) for each in observations.batches()
    ]
    labels = {"area": panel.areas.values[:, None], "week": panel.weeks.values[None]}
    coordinates = {
        f"observed_{name}": (
            "observation",
            by_cell(np.broadcast_to(values, panel.shape))[observations.cells],
        )
        for name, values in labels.items()
        if name == "area" or panel.shape[1] > 1
    }
    return xr.Dataset(
        {"count": (("chain", "draw", "observation"), np.concatenate(densities, axis=-1))},
        {"chain": posterior["chain"], "draw": posterior["draw"], **coordinates},
    )
