"""Whole runs on this machine, with real worker processes."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import covidst_dist
from covidst_dist.sweep import analyses
from covidst_dist.sweep.backends.local import Local
from covidst_dist.sweep.model_fit import ModelFit
from covidst_dist.sweep.runs import RunLog
from covidst_dist.sweep.store.folder import open_folder
from tests.sweep.study import assert_same_table, finish, in_memory, is_gone, until


def messages(study):
    table = study.comparison()
    return table[table["status"] == "failed"].set_index("space")["message"].to_dict()


def test_a_rerun_fits_only_what_is_new_or_changed(study, monkeypatch):
    study.configure(grid={"space": ["none", "iid"]})
    study.out.mkdir()
    (study.out / "notes.txt").write_text("mine")
    first = covidst_dist.run(study.sweep, study.out, quiet=True)
    kept = study.fits()
    with monkeypatch.context() as patch:
        patch.delattr(Local, "start")
        again = covidst_dist.run(study.sweep, study.out, quiet=True)
    pd.testing.assert_frame_equal(again.comparison, first.comparison)

    study.configure(grid={"space": ["none", "iid", "icar"]})
    covidst_dist.run(study.sweep, study.out, quiet=True)
    assert len(study.fits()) == 3
    assert kept.items() <= study.fits().items()

    counts = pd.read_csv(study.folder / "counts.csv", dtype={"area": str})
    counts.loc[0, "count"] += 1
    counts.to_csv(study.folder / "counts.csv", index=False)
    changed = covidst_dist.run(study.sweep, study.out, quiet=True)
    assert set(changed.comparison["fit"]).isdisjoint(first.comparison["fit"])
    assert covidst_dist.Results(study.out).panel.grid("count")[0, 0] == counts.loc[0, "count"]
    assert (study.out / "notes.txt").read_text() == "mine"


def test_kill_9_orphans_no_worker_and_loses_no_finished_fit(study, expected_table):
    study.befall("icar", "hold")
    driver = study.spawn("run", "--workers=2")
    until(lambda: len(study.fits()) == 3 and study.starts("icar"), "three fits")
    helpers, kept = psutil.Process(driver.pid).children(recursive=True), study.fits()
    driver.kill()
    finish(driver, exits=-signal.SIGKILL)
    assert len(helpers) == 3
    until(lambda: all(map(is_gone, helpers)), "the workers to exit")
    assert covidst_dist.status(study.out).state == "stopped"

    study.spare("icar")
    study.covidst("run")
    assert kept.items() < study.fits().items()
    assert_same_table(study.comparison(), expected_table)
    runs = RunLog(open_folder(study.out)).all()
    assert not any(Path(run.private_folder).exists() for run in runs)


def test_failed_cells_name_their_cause_spoil_no_other_and_run_again(study, expected_table):
    study.befall("iid", "raise")
    study.befall("icar", "crash")
    output = study.covidst("run", "--workers=2", exits=1)
    failed = messages(study)
    assert failed.keys() == {"iid", "icar"}
    assert "ZeroDivisionError: planted" in failed["iid"]
    assert "after 3 attempts" in failed["icar"]
    assert "SIGSEGV" in failed["icar"]
    assert (len(study.starts("iid")), len(study.starts("icar"))) == (1, 3)
    assert "Failed [space=iid]" in output
    assert study.comparison()["rank"].dropna().tolist() == [1, 2]
    assert "planted" in (study.out / "report.html").read_text()

    study.spare("iid")
    study.spare("icar")
    study.covidst("run")
    assert_same_table(study.comparison(), expected_table)


def test_a_fit_that_is_slower_than_estimated_holds_up_no_other(study):
    priors = [{"pc": [1, 0.01 * step]} for step in range(1, 31)]
    study.configure(grid=[{"space": "bym2"}, {"space": "iid", "prior": priors}])
    study.befall("bym2", "hold")
    driver = study.spawn("run", "--workers=2")
    until(lambda: len(study.fits()) == 30, "all the others")
    study.spare("bym2")
    finish(driver)
    assert len(study.starts("bym2")) == 1


def test_a_fit_that_outgrows_the_memory_is_stopped(study):
    study.configure(grid={"space": ["none", "iid"]})
    study.befall("iid", "swell 1100000000")
    study.covidst("run", study.profile(backend="local", memory="1 GB"), exits=1)
    assert messages(study).keys() == {"iid"}
    assert "ran out of memory" in messages(study)["iid"]


def test_a_promised_gpu_that_is_missing_fails_only_the_cells_that_need_it(study):
    study.environment["CUDA_VISIBLE_DEVICES"] = ""
    study.configure(
        model={"time": "rw1"}, grid=[{"space": "iid"}, {"space": "icar", "solver": "block"}]
    )
    study.covidst("run", study.profile(backend="local", workers=2, gpus=1), exits=1)
    assert messages(study).keys() == {"icar"}
    assert "was promised a GPU and has none" in messages(study)["icar"]


def test_two_drivers_share_a_folder(study, expected_table):
    study.befall("bym2", "hold")
    drivers = [study.spawn("run", "--workers=1") for _ in range(2)]
    until(lambda: len(study.starts("bym2")) == 2, "both to start the same fit")
    study.spare("bym2")
    for driver in drivers:
        finish(driver)
    assert len(os.listdir(study.out / "fits")) == 4
    assert_same_table(study.comparison(), expected_table)


def test_a_driver_whose_folder_is_taken_over_writes_no_table(study):
    study.befall("bym2", "hold")
    first = study.spawn("run", "--workers=1")
    until(lambda: study.starts("bym2"), "the first run to start")
    study.configure(grid={"space": ["leroux"]})
    study.covidst("run")
    study.spare("bym2")
    assert "Another sweep has taken over" in finish(first, exits=1)
    assert study.comparison()["space"].tolist() == ["leroux"]


def test_a_submitted_run_shows_its_progress_and_can_be_cancelled(study, expected_table):
    study.befall("icar", "hold")
    assert "Submitted" in study.covidst("submit", "--workers=2")
    until(lambda: (now := covidst_dist.status(study.out)).done == 3 and now.running, "three fits")
    shown = study.covidst("status")
    assert "3 done, 1 running, 0 failed, 0 waiting" in shown
    assert "Time left" in shown
    assert "Dashboard: http://127.0.0.1:" in shown
    worker = psutil.Process(study.starts("icar")[0])
    assert covidst_dist.cancel(study.out) == 1
    until(lambda: is_gone(worker), "the worker to exit")
    assert covidst_dist.status(study.out).state == "cancelled"

    study.spare("icar")
    study.covidst("submit")
    until(lambda: not covidst_dist.status(study.out).is_active, "the second run")
    assert_same_table(study.comparison(), expected_table)


def test_a_brief_sweep_starts_no_process_and_leaves_the_callers_as_it_was(
    study, expected_table, monkeypatch
):
    def listeners():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before, during, real = (list(sys.path), listeners()), set(), ModelFit.compute

    def compute(work, *arguments):
        during.update(listeners() - before[1])
        return real(work, *arguments)

    monkeypatch.setattr(ModelFit, "compute", compute)
    monkeypatch.delattr(Local, "_in_processes")
    covidst_dist.run(study.sweep, study.out, quiet=True)
    assert_same_table(study.comparison(), expected_table)
    assert [address.ip for address in during] == ["127.0.0.1"] * 3
    assert (sys.path, listeners()) == before


def test_a_plain_script_needs_no_main_guard(study):
    script = study.folder / "script.py"
    script.write_text(
        "import covidst_dist\n"
        "print('once')\n"
        "print(covidst_dist.run('sweep.yaml', 'out', workers=2, quiet=True).best)\n"
    )
    # A user's file must not stand in for a library on the workers.
    (study.folder / "numba.py").write_text("raise SystemExit")
    done = subprocess.run(
        [sys.executable, "-P", script], cwd=study.folder, capture_output=True, text=True
    )
    assert (done.stdout.split("\n")[:-2], done.stderr) == (["once"], "")
    assert done.stdout.split("\n")[-2].startswith("space=")


def test_a_notebook_cell_runs_a_sweep_on_tables_and_a_failed_analysis_spoils_nothing(
    tmp_path, monkeypatch
):
    real = analyses.run_analysis
    monkeypatch.setattr(
        analyses,
        "run_analysis",
        lambda request, study: 1 / 0 if request.name == "area_trends" else real(request, study),
    )
    sweep = in_memory(model={"space": "icar"}, analyses=["area_trends", "risk_classes"])

    async def cell():
        return covidst_dist.run(sweep, tmp_path, quiet=True)

    results = asyncio.run(cell())
    assert "area_trends failed" in results.notes[0]
    assert results.analyses["risk_classes"]["area"][0] == "000"
    alone = covidst_dist.fit(covidst_dist.Model(space="icar"), sweep["data"])
    assert results.fit("model").criteria == pytest.approx(alone.criteria, rel=1e-6)
    drawn = covidst_dist.draws(results.fit("model"), results.panel, 500)["log_risk"].mean("draw")
    assert abs(drawn - alone.dataset["log_risk_mean"]).max() < 0.03
