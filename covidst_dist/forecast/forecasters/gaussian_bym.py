"""The model of van Zoest et al. (2022), with R-INLA's default priors, for comparison.

It is Gaussian on the raw share, so it ignores the number of tests. It has a regression on the
neighbours' mean, the top-ten flag and the features; BYM by area; AR1 and independent effects by
week; and for each area an independent slope on the week's number.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.special import ndtri

from covidst_dist.core.panel import Panel
from covidst_dist.forecast import features
from covidst_dist.forecast.forecasters.latent import fit_at_mode, panel_ahead
from covidst_dist.forecast.history import History
from covidst_dist.forecast.predictive import LEVELS, Forecast
from covidst_dist.model import priors
from covidst_dist.model.field import Field, Loadings
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model
from covidst_dist.model.terms import iid

_PRECISION, _BYM_PRECISION = (1, 5e-5), (1, 5e-4)
#: Of log((1 + rho) / (1 - rho)).
_RHO_PRECISION = 0.15
#: The priors suit shares, so rates of cases are brought to the size of a usual one.
_USUAL_SHARE = 0.1


@dataclass(frozen=True)
class _SlopeByArea(Field):
    def by_cell(self, shape: tuple[int, int]) -> Loadings:
        week_number = np.repeat(np.arange(1.0, shape[1] + 1), shape[0])
        return Loadings(self.place_of_cell(shape)[:, None], week_number[:, None])


def forecast(history: History, lead: int, rng: np.random.Generator) -> Forecast:
    rate = history.count / history.size
    unit = 1.0 if history.is_share else (np.nanmean(rate) or 1.0) / _USUAL_SHARE
    latest = features.latest_values(history)
    covariates = {name: latest[name] for name in ("neighbours' mean", "top ten")}
    panel, columns = panel_ahead(
        history, lead, {"count": rate / unit}, covariates | features.user_columns(history)
    )
    fit = fit_at_mode(latent_model(panel, list(columns.values())))
    scale = np.full(len(rate), unit) * (1 if history.is_share else history.latest_size[:, -1])
    mean = scale * fit.mean[:, -1]
    sd = scale * np.sqrt(fit.variance[:, -1] + fit.hyperparameters["noise_sd"] ** 2)
    return Forecast(
        np.clip(mean, 0, history.largest),
        np.clip(mean[:, None] + sd[:, None] * ndtri(LEVELS), 0, history.largest),
        details=fit.hyperparameters,
        warnings=fit.warnings,
    )


def latent_model(panel: Panel, covariates: list[str]) -> LatentModel:
    of_bym = {name: {"gamma": _BYM_PRECISION} for name in ("space_sd", "space_iid_sd")}
    model = Model(
        likelihood="gaussian",
        covariates=covariates,
        space="bym" if len(panel.graph.edges) else "iid",
        time=["ar1", "iid"],
        prior={"gamma": _PRECISION, **of_bym},
        solver="sparse",
    )
    slope = _SlopeByArea("slope", "area", iid.structure(panel.shape[0]), itemgetter("slope_sd"))
    latent = LatentModel(model, panel, more_fields=[slope])
    unit = latent.observations.unit / panel.shape[1]
    latent.priors["slope_sd"] = priors.gamma_precision(*_PRECISION, unit=unit)
    latent.priors["time_rho"] = priors.Prior(
        priors.uniform_correlation().value, lambda theta: -_RHO_PRECISION * theta**2 / 2, start=1.5
    )
    return latent
