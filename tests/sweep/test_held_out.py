"""Cells that share a fit, and cells that need several."""

import pandas as pd
import pytest

import covidst_dist
from covidst_dist import Model, Results
from covidst_dist.core.fit import Verdict
from covidst_dist.data.expected import with_expected
from covidst_dist.scoring.held_out import score_held_out
from covidst_dist.sweep.dispatch.tasks import missing_tasks
from covidst_dist.sweep.model_fit import ModelFit
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.sweep.study import finish, in_memory, until

MODEL = {"space": "icar", "covariates": ["x"]}
GRID = {"restricted": [True, False], "dbsc_order": ["none", 1]}


def one_period(**settings):
    sweep = in_memory(**settings)
    counts = sweep["data"]["counts"].drop_duplicates("area").drop(columns="week")
    sweep["data"]["counts"] = counts.rename(columns={"expected": "population"})
    return sweep


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sweep = one_period(model=MODEL, grid=GRID, held_out={"folds": 3})
    return covidst_dist.run(sweep, tmp_path_factory.mktemp("held_out"), quiet=True)


@pytest.mark.parametrize(
    ("settings", "tasks"),
    [
        ({"grid": {"restricted": [False, True]}}, 1),
        ({"grid": GRID}, 2 * 6),
        ({"grid": GRID, "held_out": "none"}, 2),
        ({"grid": GRID, "held_out": False}, 2),
        ({"held_out": True}, 6),
        ({"held_out": {"scheme": "blocks", "folds": 3, "areas": 2}}, 4),
    ],
)
def test_there_is_a_task_for_each_distinct_fit_and_split(settings, tasks):
    prepared = prepare(read_sweep(one_period(model=MODEL, **settings)))
    assert len(missing_tasks(prepared.plan, prepared.panel, ())) == tasks
    assert bool(prepared.plan.notes) == bool(prepared.plan.splits)


def test_held_out_counts_rank_a_sweep_that_learns_clusters(results):
    table = results.comparison
    assert set(table["ranked_by"]) == {"held_out_ls"}
    assert table["rank"].tolist() == [1, 2, 3, 4]
    assert table["held_out_ls"].is_monotonic_increasing
    assert table["in_sample"].tolist() == (table["dbsc_order"] == "1").tolist()
    assert "That score decides the rank" in results.notes[0]
    assert [len(results.store.files.names(kind)) for kind in ("fits", "held_out")] == [2, 6]


def test_the_score_is_that_of_refits_whose_rate_saw_no_held_out_count(results):
    model, panel = Model(**MODEL, dbsc_order=1), results.panel
    refits = [
        score_held_out(model, panel, split, with_expected(split.training(panel)))
        for split in results.plan.splits
    ]
    stored = results.comparison.set_index("cell").loc["restricted=false, dbsc_order=1"]
    expected = sum(refit.criteria["held_out_ls"] for refit in refits)
    assert stored["held_out_ls"] == pytest.approx(expected, rel=1e-6)


def test_twins_share_a_fit_and_each_reports_its_own_coefficients(results):
    restricted, ordinary = (f"restricted={flag}, dbsc_order=1" for flag in ("true", "false"))
    table = results.coefficients.set_index("cell")
    assert table.loc[restricted, "ordinary_mean"].tolist() == table.loc[ordinary, "mean"].tolist()
    assert table.loc[restricted, "sd"].tolist() != table.loc[ordinary, "sd"].tolist()
    alone = covidst_dist.fit(MODEL | {"restricted": True, "dbsc_order": 1}, one_period()["data"])
    pd.testing.assert_frame_equal(results.fit(restricted).coefficients, alone.coefficients)


def test_a_cell_whose_fit_failed_ends_without_its_refits(tmp_path, monkeypatch):
    real, computed = ModelFit.compute, []

    def compute(work, *arguments):
        computed.append((work.model.space, bool(work.split)))
        fit = real(work, *arguments)
        if work.model.space == "iid":
            fit.dataset.attrs["verdict"] = Verdict("failed", ("Planted.",)).stored()
        return fit

    monkeypatch.setattr(ModelFit, "compute", compute)
    sweep = one_period(grid={"space": ["none", "iid"]}, held_out={"folds": 2})
    for _ in range(2):
        results = covidst_dist.run(sweep, tmp_path, quiet=True)
        assert (results.failed, results.best) == ({"space=iid": "Planted."}, "space=none")
        assert not results.pending
    shown, scores = results._repr_html_().partition("<iframe")[0], results.comparison["ls"]
    assert [f"{score:.1f}" in shown for score in scores] == [True, False]
    assert "NA" not in shown
    assert computed == [("iid", False), ("none", False), ("none", True), ("none", True)]


def test_a_cell_waits_for_its_splits_and_fails_with_one(study):
    study.configure(
        grid={"space": ["none", "iid", "icar"]}, held_out={"scheme": "cells", "folds": 2}
    )
    study.befall("iid-fold-0", "raise")
    study.befall("icar-fold-1", "hold")
    driver = study.spawn("run", "--workers=2")
    until(lambda: study.starts("icar-fold-1"), "the held split")
    until(lambda: Results(study.out).pending == ["space=icar"], "the other cells")
    until(lambda: covidst_dist.status(study.out).fits == (7, 9), "the other fits")
    study.spare("icar-fold-1")
    finish(driver, exits=1)
    failed = study.comparison().set_index("space").loc["iid"]
    assert (failed["status"], pd.isna(failed["rank"])) == ("failed", True)
    assert "With counts held out: An error, ZeroDivisionError" in failed["message"]

    study.spare("iid-fold-0")
    kept = study.fits()
    study.covidst("run")
    assert study.fits() == kept
    assert set(study.comparison()["ranked_by"]) == {"ls"}
    assert study.comparison()["held_out_ls"].notna().all()
