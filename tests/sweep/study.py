"""A small study on disk, and the means to drive it as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

import covidst_dist

SPACES = ["none", "iid", "icar", "bym2"]
MISHAPS = Path(__file__).with_name("mishaps")
COVIDST = [sys.executable, "-m", "covidst_dist.cli"]


def tables(weeks=6):
    """Counts on a chain of 12 areas, whose ids have leading zeros."""
    rng = np.random.default_rng(0)
    areas = [f"{number:03}" for number in range(12)]
    dates = pd.date_range("2021-01-04", periods=weeks, freq="7D")
    counts = pd.MultiIndex.from_product([areas, dates], names=["area", "week"]).to_frame(False)
    counts["expected"] = 30.0
    counts["x"] = rng.normal(size=len(counts)).round(3)
    risk = np.repeat(0.5 * np.sin(np.arange(12) / 2), weeks) + 0.2 * counts["x"]
    counts["count"] = rng.poisson(30 * np.exp(risk))
    links = pd.DataFrame({"area": areas[:-1], "neighbour": areas[1:]})
    return counts, links


def in_memory(**settings):
    counts, links = tables()
    return {"data": {"counts": counts, "graph": links}, **settings}


class Study:
    def __init__(self, folder, prefix=(), python=sys.executable, **environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.program = folder, [*prefix, python, *COVIDST[1:]]
        self.sweep, self.out, self.mishaps = (
            folder / "sweep.yaml",
            folder / "out",
            folder / "mishaps",
        )
        self.mishaps.mkdir()
        search = os.pathsep.join(filter(None, [str(MISHAPS), os.environ.get("PYTHONPATH")]))
        self.environment = {"PYTHONPATH": search, "MISHAPS": str(self.mishaps), **environment}
        counts, links = tables()
        counts.to_csv(folder / "counts.csv", index=False)
        links.to_csv(folder / "links.csv", index=False)
        self.configure()

    def configure(self, **settings):
        usual = {
            "data": {"counts": "counts.csv", "graph": "links.csv"},
            "model": {"covariates": ["x"]},
            "grid": {"space": SPACES},
        }
        self.sweep.write_text(yaml.safe_dump(usual | settings, sort_keys=False))

    def profile(self, **settings):
        path = self.folder / "profile.yaml"
        path.write_text(yaml.safe_dump(settings))
        return f"--cluster={path}"

    def befall(self, space, mishap):
        (self.mishaps / space).write_text(mishap)

    def spare(self, space):
        (self.mishaps / space).unlink()

    def starts(self, space):
        """The process of each attempt at a fit that has a mishap."""
        log = self.mishaps / f"{space}.starts"
        return [int(pid) for pid in log.read_text().split()] if log.exists() else []

    def spawn(self, command, *options):
        places = [self.sweep, "--out", self.out] if command in ("run", "submit") else [self.out]
        return subprocess.Popen(
            [*self.program, command, *map(str, places), *options],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def covidst(self, command, *options, exits=0):
        return finish(self.spawn(command, *options), exits)

    def fits(self):
        """When each stored fit was written."""
        return {path.parent: path.stat().st_mtime_ns for path in self.out.glob("fits/*/zarr.json")}

    def comparison(self):
        return pd.read_csv(self.out / "comparison.csv")


def finish(process, exits=0):
    try:
        output, _ = process.communicate(timeout=400)
    finally:
        process.kill()
    assert exits is None or process.returncode == exits, output
    assert "Traceback" not in output, output
    return output


def local_table(folder):
    """The comparison that an undisturbed run on this machine gives."""
    study = Study(folder)
    covidst_dist.run(study.sweep, study.out, workers=1, quiet=True)
    return study.comparison()


def assert_same_table(found, expected):
    pd.testing.assert_frame_equal(
        found.drop(columns="seconds"), expected.drop(columns="seconds"), rtol=1e-6
    )


def until(condition, what, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, (
            f"Still waiting for {what() if callable(what) else what}"
        )
        time.sleep(pause)
    return answer


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.parent.name != "drafts")
    return {path: path.read_bytes() for path in files if path.is_file()}
