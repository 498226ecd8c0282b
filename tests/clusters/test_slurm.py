import re
import shlex

import pandas as pd
import pytest

from covidst_dist import Results
from tests.clusters.slurm_rig import slurm_rig
from tests.forecast.epidemics import run_here
from tests.sweep.study import SPACES, Study, assert_same_table, finish, until

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def rig():
    with slurm_rig() as rig:
        yield rig


class SlurmStudy(Study):
    def __init__(self, folder, rig):
        super().__init__(folder, rig.prefix, **rig.environment)
        self.rig, self.private = rig, folder.parent / "private 100%"

    def site(self, **settings):
        usual = {
            "backend": "slurm",
            "queue": "main",
            "cores": 2,
            "memory": "2 GB",
            "walltime": "00:20:00",
            "interface": "lo",
            "login_host": "login.example.org",
            "private_folder": str(self.private),
            "driver": {"queue": "main", "cores": 1, "memory": "2 GB"},
        }
        return self.profile(**usual | settings)

    def jobs(self, role="", state=""):
        listing = self.rig.run("squeue", "--noheader", "--format=%i %j %T").splitlines()
        return [
            number
            for number, name, now in map(str.split, listing)
            if role in ("", "worker" if name.endswith("worker") else "driver")
            and state in ("", now)
        ]

    def logs(self):
        return "".join(log.read_text() for log in sorted(self.private.glob("*/*.log")))

    def wait(self, condition, seconds=120):
        return until(condition, lambda: f"{self.rig.logs()}\n{self.logs()}", seconds, pause=0.3)

    def wait_for_the_end(self, seconds=180):
        self.wait(lambda: not self.jobs(), seconds)
        assert not list(self.private.glob("*/key.pem"))


@pytest.fixture
def study(rig, tmp_path):
    study = SlurmStudy(tmp_path / "a study's $(folder); x", rig)
    yield study
    for role in ("driver", "worker"):
        if jobs := study.jobs(role):
            rig.run("scancel", *jobs, check=False)
    study.wait(lambda: not study.jobs())


def test_a_submitted_sweep_scales_down_and_survives_a_cancelled_worker(study, expected_table):
    study.befall("icar", "hold")
    study.befall("bym2", "hold")
    study.covidst("submit", study.site(cores=1, max_jobs=3, setup=["echo set up"]))
    study.wait(lambda: len(study.fits()) == 2 and study.starts("icar") and study.starts("bym2"))
    study.wait(lambda: len(study.jobs("worker")) == 2)
    study.spare("bym2")
    study.wait(lambda: len(study.fits()) == 3 and len(study.jobs("worker")) == 1)

    shown = study.wait(lambda: "3 done, 1 running" in (now := study.covidst("status")) and now)
    assert re.search(r"ssh -J login.example.org -N -L (\d+):127.0.0.1:\1 .*\n.*:\1/\w{32}/", shown)
    study.covidst("report")
    assert len(study.comparison()) == 3

    study.rig.run("scancel", *study.jobs("worker"))
    study.wait(lambda: len(study.starts("icar")) == 2)
    study.spare("icar")
    study.wait_for_the_end()
    assert "space=icar runs again: its worker was cancelled" in study.logs()
    assert "set up" in study.logs()
    assert "finished" in study.covidst("status")
    assert_same_table(study.comparison(), expected_table)


def test_a_fit_longer_than_the_walltime_resumes_in_the_next_job(study, expected_table):
    study.befall("icar", "last 52")
    study.covidst("submit", study.site(walltime="00:01:00"))
    study.wait_for_the_end(300)
    assert len(study.starts("icar")) >= 2
    assert "its worker reached its walltime" in study.logs()
    assert "DUE TO TIME LIMIT" not in study.logs()
    assert not list(study.out.glob(".covidst/checkpoints/*"))
    assert_same_table(study.comparison(), expected_table)


def test_a_killed_driver_frees_its_nodes_and_two_new_ones_finish(study, expected_table):
    study.befall("icar", "hold")
    study.covidst("submit", study.site())
    study.wait(lambda: len(study.fits()) == 3 and study.starts("icar"))
    kept = study.fits()
    study.rig.run("scancel", "--signal=KILL", "--batch", *study.jobs("driver"))
    study.wait(lambda: not study.jobs())
    assert "stopped" in study.covidst("status")
    study.covidst("cancel")

    for _ in range(2):
        study.covidst("submit", study.site())
    study.wait(lambda: len(study.starts("icar")) == 3)
    study.spare("icar")
    study.wait_for_the_end()
    assert kept.items() < study.fits().items()
    assert "Error" not in study.logs()
    assert_same_table(study.comparison(), expected_table)


def test_cancel_leaves_no_job_running_or_queued(study):
    for space in SPACES:
        study.befall(space, "hold")
    # The driver holds part of one node, so only two of these jobs can start.
    study.covidst("submit", study.site(cores=4, threads=4, max_jobs=4))
    study.wait(lambda: len(study.jobs("worker", "RUNNING")) == 2)
    study.wait(lambda: any(map(study.starts, SPACES)))
    assert "2 running, 2 queued" in study.covidst("status")
    assert "Cancelled" in study.covidst("cancel")
    assert not study.jobs()
    assert not list(study.private.glob("*/key.pem"))
    assert "cancelled" in study.covidst("status")


def test_a_gpu_job_has_a_worker_for_each_device_and_says_that_they_are_not_real(study):
    study.configure(
        model={"time": "rw1"}, grid=[{"space": "iid"}, {"space": "icar", "solver": "block"}]
    )
    study.befall("iid", "hold")
    driver = study.spawn("run", study.site(cores=3, gpus=2, memory="4 GB"))
    study.wait(lambda: study.starts("iid"))
    assert "gpu:2" in study.rig.run("squeue", "--noheader", "--format=%b")
    workers = study.rig.run("ps", "-eww", "e", "-o", "command").splitlines()
    devices = [
        re.search(r"CUDA_VISIBLE_DEVICES=(\S*)", line)[1]
        for line in workers
        if "processes.worker" in line
    ]
    assert sorted(devices) == ["", "0", "1"]
    study.spare("iid")
    assert "was promised a GPU and has none" in finish(driver, exits=1)
    status = study.comparison().set_index("space")["status"]
    assert (status["icar"], status["iid"] == "failed") == ("failed", False)
    study.wait_for_the_end()


def test_a_full_disk_stops_the_run_and_loses_no_fit(study, expected_table):
    study.out.mkdir()
    study.rig.run("mount", "-t", "tmpfs", "-o", "size=4m", "small", study.out)
    disk = study.rig.seen_from_outside(study.out)
    study.befall("icar", "hold")
    driver = study.spawn("run", study.site())
    study.wait(lambda: len(list(disk.glob("fits/*"))) == 3 and study.starts("icar"))
    study.rig.run("sh", "-c", f"cat /dev/zero >{shlex.quote(f'{study.out}/filler')}", check=False)
    study.spare("icar")
    assert "No space left on device. Finished fits are kept" in finish(driver, exits=1)
    study.wait_for_the_end()
    assert len(list(disk.glob("fits/*"))) == 3

    (disk / "filler").unlink()
    study.covidst("run", study.site())
    study.out = disk
    assert_same_table(study.comparison(), expected_table)


def test_a_profile_that_slurm_refuses_is_bad_input(study):
    assert (
        "invalid partition" in study.covidst("submit", study.site(queue="absent"), exits=2).lower()
    )
    assert not study.out.exists()


def test_workers_that_cannot_start_end_the_run_with_their_log(study):
    output = study.covidst("run", study.site(setup=["modul load python"], max_jobs=3), exits=1)
    assert "ended before a worker joined" in output
    assert "modul: command not found" in output
    study.wait_for_the_end()


def test_a_forecast_sweep_gives_the_forecasts_of_this_machine(study, tmp_path):
    forecast = {
        "first": "2021-02-08",
        "features": ["x"],
        "forecasters": ["naive", "bayes", "ensemble"],
    }
    study.configure(model=None, grid=None, forecast=forecast)
    study.covidst("submit", study.site())
    study.wait_for_the_end()
    expected = run_here(study.sweep, tmp_path / "here").forecasts
    pd.testing.assert_frame_equal(Results(study.out).forecasts, expected, rtol=1e-6)
