"""The analyses on real fits to simulated counts, whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from covidst_dist.analysis.registry import ANALYSES
from covidst_dist.analysis.study import Study
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.analysis.made_up import path_panel, run

AREAS, FITTED_WEEKS = 16, 14
SPACE = np.sin(np.linspace(0, 2 * np.pi, AREAS)) / 2
WEEKS = np.arange(FITTED_WEEKS + 3)
TIME = -0.25 * np.abs(WEEKS - 8)
SLOPES = np.repeat([0.05, 0, 0, -0.05], 4)
OPTIONS = {
    "joinpoints": {"permutations": 199, "max_joinpoints": 1},
    "correlation_screening": {"candidates": ["x"]},
    "increments": {"x": 1},
    "regional_risk": {"by": "x"},
    "risk_by_group": {"by": "x"},
    "variable_selection": {"candidates": ["x"]},
}


def all_tables(**settings):
    rng = np.random.default_rng(0)
    risk = np.exp(SPACE[:, None] + TIME + np.outer(SLOPES, WEEKS - (FITTED_WEEKS - 1) / 2))
    columns = {"expected": np.full(AREAS, 500.0), "x": SPACE + rng.normal(0, 0.1, AREAS)}
    full = path_panel(rng.poisson(500 * risk), trials=np.full(AREAS, 5000.0), **columns)
    panel = Panel(full.dataset.isel(week=slice(FITTED_WEEKS)))
    fits = {"best": evaluate(Model(**settings), panel), "flat": evaluate(Model(), panel)}
    study = Study(panel, "best", fits, 0, full)
    return {
        name: table
        for analysis in ANALYSES.keys() - {"suppression_bias", "coefficient_clusters"}
        for name, table in run(analysis, study, **OPTIONS.get(analysis, {})).items()
    }


def test_a_space_time_fit_gives_back_the_truth():
    tables = all_tables(space="bym2", time="rw1", interaction="II")
    time = TIME[:FITTED_WEEKS] - TIME[:FITTED_WEEKS].mean()
    np.testing.assert_allclose(np.log(tables["spatial_relative_risks"]["mean"]), SPACE, atol=0.06)
    np.testing.assert_allclose(np.log(tables["temporal_relative_risks"]["mean"]), time, atol=0.06)
    trends = tables["area_trends"]["trend"]
    assert set(trends[SLOPES > 0]) == {"increasing"}
    assert set(trends[SLOPES < 0]) == {"decreasing"}
    assert (trends[SLOPES == 0] == "stable").sum() >= 6
    assert list(tables["joinpoints"]["start"]) == list(pd.to_datetime(["2020-01-06", "2020-03-02"]))
    changes = tables["joinpoints"]["weekly_change_percent"]
    np.testing.assert_allclose(changes, 100 * np.expm1([0.25, -0.25]), atol=1)
    assert (tables["later_weeks_summary"]["rank_correlation"] > 0.8).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"covariates": ["x"]},
        {"likelihood": "binomial", "space": "iid", "time": "ar1"},
        {"likelihood": "gaussian", "space": "icar", "time": ["rw1", "iid"], "interaction": "III"},
    ],
)
def test_every_analysis_answers_whichever_model_wins(settings):
    tables = all_tables(**settings)
    assert np.corrcoef(tables["spatial_relative_risks"]["total_mean"], SPACE)[0, 1] > 0.9
    assert len(tables["joinpoints"]) == (2 if "time" in settings else 1)
    assert ("note" in tables["area_trends"]) == ("interaction" not in settings)
    assert tables["later_weeks_summary"]["rank_correlation"][0] > 0.7
    assert tables["variable_selection"]["selected"][0]


def test_planted_clusters_are_part_of_the_spatial_risk():
    truth = np.repeat([-0.5, 0.5, -0.5, 0.5], 15)
    count = np.random.default_rng(0).poisson(500 * np.exp(truth))
    panel = path_panel(count, expected=np.full(60, 500.0))
    fit = evaluate(Model(dbsc_order=1), panel)
    table = run("relative_risks", Study(panel, "best", {"best": fit}, 0))["spatial_relative_risks"]
    assert np.median(np.abs(np.log(table["mean"]) - truth)) < 0.1
