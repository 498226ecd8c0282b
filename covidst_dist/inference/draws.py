"""Joint posterior draws from a stored fit."""

import numpy as np
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.engines import engine_for
from covidst_dist.model.cells import labelled
from covidst_dist.model.check import without_weeks_lost_to_lag
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations
from covidst_dist.model.spec import Model


def joint_draws(fit: Fit, panel: Panel, count: int, seed: int = 0) -> xr.Dataset:
    """`log_risk`, `coefficient` and each latent term, along `draw`, on the panel of the fit."""
    model = Model.from_settings(fit.model)
    panel = without_weeks_lost_to_lag(model, panel)
    if (
        Observations(LIKELIHOODS[model.likelihood], panel).digest
        != fit.dataset.attrs["observations_id"]
    ):
        raise InputError("This panel is not the one that the fit saw. Pass that panel.")
    clusters = fit.dataset["cluster"].values - 1 if "cluster" in fit.dataset else None
    latent = LatentModel(model, panel, clusters)
    vectors = engine_for(model).draw(latent, fit.dataset, count, np.random.default_rng(seed))
    effects = latent.effects(vectors)
    variables = {
        "log_risk": labelled("cell", latent.predictor(vectors).T, panel, "draw"),
        "coefficient": (("draw", "term"), effects["coefficient"].T),
        **{f.term: labelled(f.axis, effects[f.term].T, panel, "draw") for f in latent.fields},
    }
    return xr.Dataset(variables, {**panel.labels, "term": latent.regression.terms})
