"""Joint posterior draws from a stored fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.engines import engine_for
from covidst_dist.model.cells import labelled
from covidst_dist.model.check import seen_by
from covidst_dist.model.groups import GroupedModel
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.mesh import lengths_for
from covidst_dist.model.spec import Model


def joint_draws(
    fit: Fit, panel: Panel, count: int, seed: int = 0, *, by_cell: bool = True
) -> xr.Dataset:
    """`log_risk`, `coefficient` and each latent term, along `draw`, on the panel of the fit.

    Without `by_cell`, those by area and week are left out.
    """
    draws = xr.concat(
        draw_chunks(fit, panel, count, seed, by_cell=by_cell),
        "draw",
        data_vars="all",
        coords="minimal",
        compat="override",
        join="override",
    )
    return draws.isel(draw=np.random.default_rng(seed).permutation(count))


def draw_chunks(
    fit: Fit, panel: Panel, count: int, seed: int = 0, *, by_cell: bool = True
) -> Iterator[xr.Dataset]:
    """The same, a few draws at a time. Only all the chunks together are a fair sample."""
    latent, panel = latent_of(fit, panel)
    for vectors in latent_draws(latent, fit, count, seed):
        effects = latent.effects(vectors)
        variables = {"coefficient": (("draw", "term"), effects["coefficient"].T)} | {
            field.term: labelled(field.axis, effects[field.term].T, panel, "draw")
            for field in latent.fields
            if by_cell or field.axis != "cell"
        }
        if by_cell:
            variables["log_risk"] = labelled("cell", latent.predictor(vectors).T, panel, "draw")
        yield xr.Dataset(variables, {**panel.labels, "term": latent.regression.terms})


def latent_of(fit: Fit, panel: Panel) -> tuple[LatentModel, Panel]:
    """The fit's model again, and the weeks of the panel that it saw."""
    model, panel = Model.from_settings(fit.model), seen_by(fit, panel)
    if model.coefficient_clusters:
        return GroupedModel(model, panel), panel
    if model.needs_mesh:
        # Fits from before engine version 3 hold no lengths, and none of theirs was stretched.
        lengths = (
            fit.dataset.attrs.get("mesh") or lengths_for(panel.locations, model.mesh)._asdict()
        )
        model = replace(model, mesh=lengths)
    clusters = fit.dataset["cluster"].values - 1 if "cluster" in fit.dataset else None
    return LatentModel(model, panel, clusters), panel


def latent_draws(latent: LatentModel, fit: Fit, count: int, seed: int) -> Iterator[Array]:
    return engine_for(latent.model).draw(latent, fit.dataset, count, np.random.default_rng(seed))
