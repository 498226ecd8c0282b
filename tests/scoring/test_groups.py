"""Clustered coefficients from the counts to the report, on planted groups."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.planted import planted
from covidst_dist.analysis.registry import parse_analyses, run_analysis
from covidst_dist.analysis.study import Study
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.inference import checkpoint
from covidst_dist.inference.draws import joint_draws
from covidst_dist.inference.groups.sampler import sample
from covidst_dist.model.check import check
from covidst_dist.model.groups import GroupedModel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.held_out import score_held_out
from covidst_dist.scoring.ranking import rank
from covidst_dist.scoring.splits import Split, make_splits
from covidst_dist.sweep.grid import expand
from covidst_dist.sweep.model_fit import ModelFit
from covidst_dist.sweep.rolling import last_week_held_out
from tests.blas import one_blas_thread  # noqa: F401
from tests.maps import blank_panel, path, with_columns

TRUTH = planted(30, 8, 3, columns=3, seed=5)
#: With a group to spare.
MODEL = replace(TRUTH.model, coefficient_clusters=4, draws=600)


@pytest.fixture(scope="module")
def fit():
    return evaluate(MODEL, TRUTH.panel)


def test_the_groups_their_number_their_covariates_and_their_paths_are_found(fit):
    stored, group = fit.dataset, fit.dataset["cluster"].values - 1
    assert fit.verdict.status == "ok" and fit.diagnostics["converged"]
    assert adjusted_rand_score(TRUTH.group, group) >= 0.9
    assert stored["occupied_groups"].sel(group=3) > 0.9
    paths = TRUTH.paths[TRUTH.group]
    assert ((stored["inclusion"].values[group] > 0.5) == paths.any(axis=-1)).all()
    low, high = (stored[f"path_{end}"].values[group] for end in ("q025", "q975"))
    # A path's errors move together, so six paths cannot show coverage. The calibration test does.
    assert (abs(stored["path_mean"].values[group] - paths) < high - low)[paths != 0].all()
    assert (high - low)[paths != 0].mean() < 2 * paths[paths != 0].std()
    assert fit.criteria["mpl"] == -fit.criteria["ls"]
    assert fit.criteria["mspe"] == pytest.approx(2 * TRUTH.panel.grid("count").mean(), rel=0.3)


def test_joint_draws_agree_with_the_stored_summaries(fit):
    draws, stored = joint_draws(fit, TRUTH.panel, 400), fit.dataset
    gaps = (draws["log_risk"].mean("draw") - stored["log_risk_mean"]) / stored["log_risk_sd"]
    assert abs(gaps).max() < 0.3
    assert np.allclose(draws["log_risk"].std("draw"), stored["log_risk_sd"], rtol=0.2)
    table = fit.coefficients
    assert (abs(draws["coefficient"].mean("draw").values - table["mean"]) < 0.3 * table["sd"]).all()


def test_the_tables_carry_the_fit(fit):
    study = Study(TRUTH.panel, "only", {"only": fit}, 0)
    tables = run_analysis(*parse_analyses(["coefficient_clusters"]), study)
    areas, selection, paths = (
        tables[name] for name in ("group_membership", "group_selection", "coefficient_paths")
    )
    assert np.allclose(areas.filter(like="probability_").sum(axis=1), 1)
    assert adjusted_rand_score(TRUTH.group, areas["group"]) >= 0.9
    assert selection["selected"].sum() == TRUTH.paths.any(axis=-1).sum()
    assert selection.groupby("group")["areas"].first().sum() == 30
    means = paths.groupby(["group", "covariate"], sort=False)["mean"].mean()
    assert np.allclose(means, selection["mean"]) and len(paths) == 3 * 3 * 8


def test_the_tables_are_of_a_ranked_cell_and_never_of_an_unconverged_one(fit):
    (request,) = parse_analyses(["coefficient_clusters"])
    doubtful = Fit(fit.dataset.assign_attrs(diagnostics={"converged": False}))
    one = fit.as_cell(fit.model | {"coefficient_clusters": 1})
    fits = {"one": one, "doubtful": doubtful, "unranked": fit}
    assert request.chosen(Study(TRUTH.panel, "one", fits, 0, ranking=["one"])) == ["one"]
    assert request.chosen(Study(TRUTH.panel, "one", fits, 0)) == ["unranked"]
    with pytest.raises(InputError, match="chains converged"):
        request.chosen(Study(TRUTH.panel, "doubtful", {"doubtful": doubtful}, 0))


def test_whole_cells_are_held_out_where_a_model_has_groups():
    for models, scheme in ([Model()], "thinning"), ([Model(), MODEL], "cells"):
        assert make_splits("auto", models, TRUTH.panel, 0)[0].scheme == scheme


def test_held_out_counts_score_as_the_leave_one_out_scores_foretell(fit):
    split = Split("cells", 0, 10, 0, 0)
    held_out = score_held_out(
        replace(MODEL, draws=300), TRUTH.panel, split, split.training(TRUTH.panel)
    )
    gaps = (held_out.dataset["pointwise_ls"] - fit.dataset["pointwise_ls"]).values
    assert np.isfinite(gaps).sum() == 24 and np.nanmedian(abs(gaps)) < 0.15


def test_a_rolling_refit_predicts_the_next_week_without_having_seen_it():
    def next_week(panel):
        refit = ModelFit(replace(MODEL, draws=100), last_week_held_out(0), weeks=8)
        return refit.compute(panel, 0, None)

    count = TRUTH.panel.grid("count").copy()
    count[0, -1] *= 20
    usual, surprised = next_week(TRUTH.panel), next_week(with_columns(TRUTH.panel, count=count))
    gaps = (surprised.dataset["pointwise_ls"] - usual.dataset["pointwise_ls"]).values
    assert np.isnan(gaps[:, :-1]).all() and gaps[0, -1] > 5 and np.allclose(gaps[1:, -1], 0)


def test_groups_that_absorb_noise_do_not_converge_and_do_not_win(fit):
    rng = np.random.default_rng(0)
    count = rng.poisson(TRUTH.panel.grid("expected") * rng.lognormal(0, 0.3, (30, 8)))
    noisy = evaluate(replace(MODEL, draws=100), with_columns(TRUTH.panel, count=count * 1.0))
    assert noisy.verdict.status == "failed" and "have not converged" in noisy.verdict.message
    assert "Add that term" in noisy.verdict.message and noisy.diagnostics["rungs"] == 1
    doubtful = Fit(fit.dataset.assign_attrs(diagnostics={"converged": False}))
    fits = {"noisy": noisy, "doubtful": doubtful, "sound": fit}
    ranks = rank(fits, dict.fromkeys(fits, (scored(fit, 0),)), learned=True)
    assert ranks["rank"].dropna().to_dict() == {"sound": 1}


def scored(fit, shift, seed=0):
    scores = fit.dataset["pointwise_ls"] + np.random.default_rng(seed).normal(shift, 0.1, (30, 8))
    errors = {"held_out_rmse": 0, "held_out_mae": 0, "held_out_cells": 1}
    criteria = {"held_out_ls": float(scores.sum()), **errors}
    return Fit(fit.dataset.assign(pointwise_ls=scores).assign_attrs(criteria=criteria))


def test_the_fewest_groups_that_tie_with_the_best_win(fit):
    shifts = {2: 1.0, 3: 0.002, 4: 0.0, 5: 0.001}
    fits = {str(s): fit.as_cell(fit.model | {"coefficient_clusters": s}) for s in shifts}
    held_out = {str(s): [scored(fit, shift, seed=s == 3 and 1)] for s, shift in shifts.items()}
    assert held_out["3"][0].criteria["held_out_ls"] != held_out["4"][0].criteria["held_out_ls"]
    ranks = rank(fits, held_out, learned=True).sort_values("rank")
    assert list(ranks.index) == ["3", "4", "5", "2"] and list(ranks["tied"]) == [1, 1, 1, 0]


def test_a_run_resumes_from_its_checkpoint_to_the_same_draws(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    latent, saved = GroupedModel(replace(MODEL, draws=100), TRUTH.panel), {}
    whole, _ = sample(latent, 0, saved)
    resumed, _ = sample(latent, 0, dict(list(saved.items())[:-2]))
    assert np.array_equal(whole.draws.predictor, resumed.draws.predictor)


@pytest.mark.parametrize(
    ("settings", "weeks", "words"),
    [
        ({"coefficient_clusters": 0}, 3, "from 1 to 50"),
        ({"coefficient_clusters": 6}, 3, "more groups than the 5 areas"),
        ({"covariates": []}, 3, "List some"),
        ({"select": "maybe"}, 3, "true or false"),
        ({"interaction": "IV"}, 3, "`interaction: IV`"),
        ({"likelihood": "gaussian"}, 3, "`likelihood: gaussian`"),
        ({"engine": "ols"}, 3, "`engine: ols`"),
        ({"dbsc_order": 1}, 3, "`dbsc_order: 1`"),
        ({}, 1, "at least 2 weeks"),
        ({}, 1001, "at most 1,000 coefficients"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(settings, weeks, words):
    with pytest.raises(InputError, match=words):
        model = Model(**{"covariates": ["x"], "coefficient_clusters": 2} | settings)
        check(model, blank_panel(path(5), weeks))


def test_selection_makes_no_second_cell_without_groups():
    grid = [{"coefficient_clusters": ["none", 2], "select": [True, False]}]
    assert len(expand({"covariates": ["x"]}, grid)) == 3
