"""Fit one model, score it, judge it, and lay the result out for storing."""

import time
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri

from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.core.posterior import LEVELS, Marginals, Posterior
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.engines import engine_for
from covidst_dist.inference.influence import scores_by_refitting
from covidst_dist.inference.structure import learn
from covidst_dist.model.cells import labelled
from covidst_dist.model.check import without_weeks_lost_to_lag
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.baselines import evaluate_baseline
from covidst_dist.scoring.coefficients import coefficient_table
from covidst_dist.scoring.criteria import CRITERIA, ls_numerical_error, pointwise
from covidst_dist.scoring.rate_errors import predicted_counts, rate_errors
from covidst_dist.scoring.verdict import judge

#: A count that moves the hyperparameters by more sds than this is left out by refitting.
_INFLUENTIAL = 0.8
_MOST_REFITS = 10


def evaluate(
    model: Model, panel: Panel, seed: int = 0, checkpoint: Checkpoint | None = None
) -> Fit:
    """A long fit saves its progress in `checkpoint`, and resumes from it to the same answer."""
    if model.is_baseline:
        return evaluate_baseline(model, panel, seed)
    started = time.perf_counter()
    panel = without_weeks_lost_to_lag(model, panel)
    latent = learn(model, panel)
    observations = latent.observations
    posterior = engine_for(model).fit(latent, seed, checkpoint)
    scores = pointwise(observations, posterior)
    # Variances from draws, and sampled groups, come with no evidence to refit by.
    can_refit = not (posterior.halves or model.coefficient_clusters)
    is_influential = (scores["influence"] > _INFLUENTIAL) & can_refit
    influential = np.argsort(-scores["influence"])[: is_influential.sum()]
    refitted = influential[:_MOST_REFITS]
    if refitted.size and len(observations) > 1:
        scores["ls"][refitted] = scores_by_refitting(latent, refitted)
    verdict = judge(latent, posterior, scores, len(influential) - len(refitted))
    criteria = {name: float(np.nansum(scores[name])) for name in CRITERIA}
    criteria["mpl"] = -criteria["ls"]
    criteria["mspe"] /= np.isfinite(scores["mspe"]).sum().item() or np.nan
    criteria["ls_numerical_error"] = ls_numerical_error(observations, posterior)
    errors = rate_errors(panel, predicted_counts(latent, posterior, panel))
    mean, sd, _ = posterior.restricted
    attributes = {
        "model": model.settings(),
        "seed": seed,
        "observations_id": observations.digest,
        "discrete": observations.likelihood.discrete,
        "baseline": observations.baseline,
        "criteria": criteria | {name: errors[name] for name in ("rmse", "mae")},
        "in_sample": model.learns_structure,
        "coefficients": _coefficients(
            latent, posterior.effects["coefficient"], posterior.coefficient_quantiles
        ),
        "restricted_coefficients": _coefficients(
            latent,
            posterior.restricted,
            np.array([mean + ndtri(p) * sd for p in LEVELS]),
        ),
        "hyperparameters": [
            dict(zip(("name", "median", "q025", "q975"), (name, *levels.tolist()), strict=True))
            for name, levels in posterior.hyperparameters.items()
        ],
        "diagnostics": posterior.diagnostics,
        "verdict": verdict.stored(),
    }
    if latent.support.mesh:
        attributes["mesh"] = latent.support.mesh.lengths._asdict()
    variables = {
        name: labelled("cell", values, panel)
        for name, values in _maps(latent, posterior, scores).items()
    }
    for field in latent.fields:
        for part, values in zip(("mean", "sd"), posterior.effects[field.term], strict=False):
            variables[f"{field.term}_effect_{part}"] = labelled(
                field.axis, np.asarray(values), panel
            )
    if latent.clusters is not None:
        variables["cluster"] = labelled("area", latent.clusters + 1, panel)
    attributes["seconds"] = time.perf_counter() - started
    return Fit(xr.Dataset(variables | posterior.state, panel.labels, attributes))


def _maps(latent: LatentModel, posterior: Posterior, scores: dict[str, Array]) -> dict[str, Array]:
    observations, risk, in_week = latent.observations, posterior.predictor, posterior.in_week
    return {
        "log_risk_mean": risk.mean,
        "log_risk_sd": risk.sd,
        "log_risk_skew": np.asarray(risk.skew),
        "exceedance": posterior.exceedance,
        "log_risk_in_week_mean": in_week.mean,
        "log_risk_in_week_sd": in_week.sd,
        "log_risk_in_week_skew": np.asarray(in_week.skew),
        "exceedance_in_week": posterior.exceedance_in_week,
        "observed": observations.on_cells(np.ones(len(observations)), 0.0) > 0,
        "pit": observations.on_cells(scores["pit"], np.nan),
        **{
            f"pointwise_{name}": observations.on_cells(scores[name], np.nan)
            for name in ("ls", "dss", "dic", "waic")
        },
    }


def _coefficients(
    latent: LatentModel, marginals: Marginals, quantiles: Array
) -> dict[str, list[Any]]:
    mean, sd, _ = marginals
    likelihood = latent.observations.likelihood
    return coefficient_table(
        latent.regression, mean, sd, quantiles, likelihood.measure, is_ratio=likelihood.discrete
    )
