"""The log score of the counts that a split keeps from a fit. Lower is better."""

import time

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.engines import engine_for
from covidst_dist.inference.quadrature import log_evidence_by_cell
from covidst_dist.inference.structure import learn
from covidst_dist.model.cells import labelled
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations
from covidst_dist.model.spec import Model
from covidst_dist.scoring.baselines import score_baseline_held_out
from covidst_dist.scoring.rate_errors import held_out_errors, predicted_counts
from covidst_dist.scoring.splits import Split
from covidst_dist.scoring.verdict import judge_convergence


def score_held_out(
    model: Model, panel: Panel, split: Split, training: Panel, checkpoint: Checkpoint | None = None
) -> Fit:
    """Learn and fit on the split's training panel. `pointwise_ls` is NaN where nothing is held out.

    The probability of what was held out of a cell is that of its whole count over that of the part
    that the fit saw, both under the cavity, which has seen neither.
    """
    if model.is_baseline:
        return score_baseline_held_out(model, panel, split, training)
    started = time.perf_counter()
    latent = learn(model, training)
    options = {"to_score": True} if model.coefficient_clusters else {}
    posterior = engine_for(model).fit(latent, split.seed, checkpoint, **options)
    errors = held_out_errors(panel, split, training, predicted_counts(latent, posterior, training))
    if "expected" in training.columns:
        expected = training.grid("expected") / split.kept_share
        panel = Panel(panel.dataset.assign(expected=(("area", "week"), expected)))
    seen = latent.observations
    whole = Observations(seen.likelihood, panel)
    log_ratios = [
        np.log(cavities.weight)
        + log_evidence_by_cell(whole, cavities)
        - log_evidence_by_cell(seen, cavities)
        for cavities in posterior.cavities
    ]
    log_probability = logsumexp(log_ratios, axis=0)
    held_out = np.setdiff1d(whole.cells, seen.cells)
    if split.scheme == "thinning":
        held_out = whole.cells
        log_odds = np.log(split.kept_share / (1 - split.kept_share))
        log_probability[held_out] += LIKELIHOODS["binomial"].log_density(
            seen.y, whole.y, log_odds, 0.0
        )
    scores = np.full(len(log_probability), np.nan)
    scores[held_out] = -log_probability[held_out]
    verdict = judge_convergence(posterior, scores[held_out])
    attributes = {
        "model": model.settings(),
        "split": vars(split),
        "criteria": {"held_out_ls": float(scores[held_out].sum()), **errors},
        "diagnostics": posterior.diagnostics,
        "verdict": verdict.stored(),
        "seconds": time.perf_counter() - started,
    }
    return Fit(
        xr.Dataset({"pointwise_ls": labelled("cell", scores, panel)}, panel.labels, attributes)
    )
