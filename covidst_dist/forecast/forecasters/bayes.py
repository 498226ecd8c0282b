"""A space-time model of each area's excess over the overall level, on our own engine.

Counts are beta-binomial among their trials, or negative binomial. The predictor is the week's
overall level, a regression on what was known `lead` weeks before, a BYM2 effect, and an AR1 path
for each area. The level of the week ahead comes from `trend`.
"""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.forecast import features
from covidst_dist.forecast.forecasters.latent import fit_at_mode, panel_ahead
from covidst_dist.forecast.history import History
from covidst_dist.forecast.levels import overall_level
from covidst_dist.forecast.predictive import Forecast, Predictor, through_likelihood
from covidst_dist.forecast.trend import forecast_level
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model

#: Prior sds of coefficients, per sd of a column: each of our excesses, and all others together.
_EXCESS_SD, _OTHERS_SD = 0.3, 0.1
#: For counts the level is an offset, so the intercept is near 0.
_SHARE_INTERCEPT_SD, _COUNT_INTERCEPT_SD = 4.0, 0.5


def forecast(history: History, lead: int, rng: np.random.Generator) -> Forecast:
    level = overall_level(history)
    trend = forecast_level(history, level, lead)
    excesses = features.excesses(history, level)
    others = features.testing(history) | features.user_columns(history)
    others = {name: features.within_week(values) for name, values in others.items()}
    known = _counts(history)
    if history.is_share:
        # The engine takes no offset on the logit scale, so the level is a covariate.
        ahead = {"overall level": np.broadcast_to(trend.ahead(level, lead), history.size.shape)}
        known["trials"], offset = history.size, 0.0
    else:
        ahead = {}
        known["expected"], offset = history.size * np.exp(level), trend.level
    panel, columns = panel_ahead(history, lead, known, ahead | excesses | others)
    model = Model(
        likelihood="beta_binomial" if history.is_share else "negative_binomial",
        covariates=list(columns.values()),
        space="bym2" if len(history.graph.edges) else "iid",
        time="ar1",
        interaction="II",
    )
    others_sd = _OTHERS_SD / max(len(others.keys() & columns), 1) ** 0.5
    sds = dict.fromkeys(excesses, _EXCESS_SD) | dict.fromkeys(others, others_sd)
    # The level's coefficient is near 1, and so is its prior sd once the column is standardised.
    sds |= {name: panel.grid(columns[name]).std(ddof=1) for name in ahead.keys() & columns}
    intercept_sd = _SHARE_INTERCEPT_SD if history.is_share else _COUNT_INTERCEPT_SD
    latent = LatentModel(model, panel, coefficient_sds=[intercept_sd, *(sds[it] for it in columns)])
    fit = fit_at_mode(latent)
    predictor = Predictor(
        fit.mean[:, -1] + offset, fit.variance[:, -1] ** 0.5, fit.hyperparameters["dispersion_sd"]
    )
    return Forecast(
        *through_likelihood(history, lead, predictor, trend.sd, rng),
        details=fit.hyperparameters,
        warnings=fit.warnings,
    )


def _counts(history: History) -> dict[str, Array]:
    is_range = history.lower < history.upper
    return {
        "count": np.where(is_range, np.nan, history.lower),
        "count_lower": np.where(is_range, history.lower, np.nan),
        "count_upper": np.where(is_range, history.upper, np.nan),
    }
