"""Errors of predicted rates: the one scale that Bayesian models and baselines share."""

import numpy as np

from covidst_dist.core import skew
from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.core.posterior import Posterior
from covidst_dist.model.cells import by_area_and_week
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.observations import is_out_of_trials, rate_denominator
from covidst_dist.scoring.splits import Split


def rate_errors(panel: Panel, predicted: Array, where: Array | None = None) -> dict[str, float]:
    """`rmse` and `mae` of counts predicted by area and week, over `cells` exactly known ones."""
    count, denominator = panel.grid("count"), rate_denominator(panel)
    scored = ~np.isnan(count) & (denominator > 0) & (True if where is None else where)
    if not scored.any():
        return {"rmse": np.nan, "mae": np.nan, "cells": 0}
    errors = (predicted[scored] - count[scored]) / denominator[scored]
    return {
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "mae": float(np.abs(errors).mean()),
        "cells": len(errors),
    }


def predicted_counts(latent: LatentModel, posterior: Posterior, panel: Panel) -> Array:
    """By area and week, at the posterior median of each risk."""
    likelihood, size = latent.observations.likelihood, latent.observations.size_by_cell
    counts = likelihood.moments(size, skew.quantile(*posterior.predictor, 0.5), 0.0)[0]
    is_share = not likelihood.discrete and is_out_of_trials(panel)
    return by_area_and_week(counts, panel.shape[0]) * (panel.grid("trials") if is_share else 1)


def held_out_errors(
    panel: Panel, split: Split, training: Panel, predicted: Array
) -> dict[str, float]:
    """The criteria `held_out_rmse` and so on, from the predictions of the training panel's counts.

    A thinned count and its prediction are both scaled up to the whole cell.
    """
    if split.scheme == "thinning":
        held_out = (panel.grid("count") - training.grid("count")) / (1 - split.kept_share)
        scaled = Panel(panel.dataset.assign(count=(("area", "week"), held_out)))
        errors = rate_errors(scaled, predicted / split.kept_share)
    else:
        errors = rate_errors(panel, predicted, ~training.is_observed)
    return {f"held_out_{name}": value for name, value in errors.items()}
