"""Settings and data that must reach the fits and the tables unchanged, or be refused first."""

import threading
import time

import numpy as np
import pytest

import covidst_dist
from covidst_dist.core.errors import InputError
from covidst_dist.data.store import open_panel
from covidst_dist.inference.cost import estimate
from covidst_dist.model.check import fit_id
from covidst_dist.model.spec import Model
from covidst_dist.sweep import driver
from covidst_dist.sweep.errors import CancelledError
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.maps import blank_panel, lattice, simulated, with_columns

PANEL = simulated(Model(covariates=["x"], space="matern"), lattice(9), 3, expected=30).panel


def test_baselines_stand_unranked_beside_a_matern_model(tmp_path):
    grid = [{"space": "matern"}, {"engine": ["ols", "gwr"]}]
    sweep = {
        "data": PANEL,
        "model": {"covariates": ["x"]},
        "grid": grid,
        "analyses": ["risk_classes"],
    }
    results = covidst_dist.run(sweep, tmp_path / "out", workers=1, quiet=True)
    table = results.comparison.set_index("engine")
    assert table["rank"].isna().to_dict() == {"auto": False, "ols": True, "gwr": True}
    assert table.loc["auto", "held_out_rmse"] < table.loc["ols", "held_out_rmse"]
    assert (table["rmse"] < table["held_out_rmse"]).all()
    assert "risk_classes" in results.analyses


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": {"engine": "ols"}, "analyses": ["risk_classes"]}, "every cell is a baseline"),
        ({"model": {"engine": "ols", "space": "iid"}}, "takes no latent term"),
        ({"model": {"engine": "gwr"}, "data": blank_panel(lattice(4))}, "needs 42 exactly known"),
    ],
)
def test_what_cannot_run_is_refused_before_any_worker(settings, words):
    with pytest.raises(InputError, match=words):
        prepare(read_sweep({"data": PANEL, **settings}))


def test_ingest_does_not_replace_the_panel_that_it_reads(tmp_path):
    covidst_dist.ingest({"data": PANEL}, store := tmp_path / "panel.zarr")
    with pytest.raises(InputError, match="would replace"):
        covidst_dist.ingest(
            {"data": {"counts": store, "weeks": ["2020-01-06", "2020-01-13"]}}, store
        )
    assert open_panel(store).shape == (81, 3)


def test_another_population_is_another_fit():
    ids = {fit_id(Model(), with_columns(PANEL, population=np.full(81, n)), 0) for n in (1e3, 1e5)}
    assert len(ids) == 2


def test_only_counts_out_of_trials_become_shares_and_the_user_is_told():
    model, shares = {"likelihood": "gaussian"}, with_columns(PANEL, trials=np.full(81, 1000.0))
    measured = with_columns(shares, count=PANEL.grid("count") + 0.5)
    for panel, scale, notes in (shares, 1000, 1), (measured, 1, 0):
        level = covidst_dist.fit(model, panel).coefficients["mean"][0]
        assert level == pytest.approx(panel.grid("count").mean() / scale, rel=1e-3)
        assert len(prepare(read_sweep({"data": panel, "model": model})).plan.notes) == notes


def test_a_finer_mesh_is_expected_to_cost_more():
    coarse, fine = (
        estimate(Model(interaction="matern_ar1", mesh={"inner_edge": e}), PANEL) for e in (20, 0.6)
    )
    assert fine.seconds > 3 * coarse.seconds and fine.memory_bytes > coarse.memory_bytes + 3e8


def test_cancel_stops_a_run_during_its_analyses(tmp_path, monkeypatch):
    canceller = threading.Thread(target=covidst_dist.cancel, args=[tmp_path / "out"])

    def long_analysis(results):
        canceller.start()
        for _ in range(600):
            time.sleep(0.1)
        pytest.fail("The analysis ran to its end.")

    monkeypatch.setattr(driver, "analyse", long_analysis)
    with pytest.raises(CancelledError):
        covidst_dist.run({"data": PANEL}, tmp_path / "out", workers=1, quiet=True)
    canceller.join()
    assert covidst_dist.status(tmp_path / "out").state == "cancelled"
