"""Times of fits with all criteria, and of the command line: `python -m benchmarks.fits [PART...]`.

Parts: reference, large, growth, cold, clusters, nuts. Each prints a table in Markdown.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import covidst_dist
from benchmarks.inputs import random_map, real_data, simulated, space_time
from benchmarks.tables import Rows, show
from covidst_dist.core.panel import Panel
from covidst_dist.inference import dbsc
from covidst_dist.model.laplacian import laplacian
from covidst_dist.model.spec import Model

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
ENGLAND = ["isol", "hdd", "airq", "pct_85plus_of_65plus"]
TORONTO = ["pct_higher_education", "pct_immigrants"]


def seconds(model: Model, panel: Panel) -> float:
    """Through the Python API, with nothing about the graph left over from an earlier fit."""
    laplacian.cache_clear()
    started = time.perf_counter()
    covidst_dist.fit(model, panel)
    return time.perf_counter() - started


def real(name: str, weeks: tuple[str, str] | None = None) -> Panel:
    folder = real_data() / name
    counts = next(folder.glob("counts.csv*"), folder / "areas.csv")
    data = {"counts": counts, "areas": folder / "areas.gpkg", "covariates": [folder / "areas.csv"]}
    return covidst_dist.ingest({"data": {**data, "weeks": weeks}})


def with_reference() -> Iterator[tuple[str, str, Model, Panel]]:
    england, scotland = real("england_deaths"), real("scotland_lip")
    for space in ("none", "iid", "icar", "leroux", "bym", "bym2"):
        yield (
            "england_deaths",
            space.replace("none", "glm"),
            Model(covariates=ENGLAND, space=space),
            england,
        )
    for space in ("icar", "bym2"):
        yield "scotland_lip", space, Model(covariates=["aff"], space=space), scotland
    toronto = real("toronto", ("2020-03-01", "2020-09-20"))
    for interaction in ("none", "I", "II", "III", "IV"):
        yield "toronto", interaction, space_time(interaction, *TORONTO), toronto
    yield (
        "england_districts",
        "I",
        space_time("I"),
        real("england_districts", ("2020-03-21", "2021-03-13")),
    )


def reference() -> Rows:
    """Warm: the median of three fits after a first."""
    table = pd.read_csv(
        real_data().parent / "reference" / "inla_criteria.csv", keep_default_na=False
    )
    theirs = table.set_index(["dataset", "model"])["wall_s"]
    yield ["Data", "Model", "covidst (s)", "R-INLA (s)", "Ratio"]
    for dataset, name, model, panel in with_reference():
        ours = sorted([seconds(model, panel) for _ in range(4)][1:])[1]
        peer = theirs[dataset, name]
        yield [dataset, name, f"{ours:.3f}", f"{peer:.2f}", f"{peer / ours:.0f}"]


def nuts() -> Rows:
    yield [
        "Data",
        "Model",
        "Fast engine (s)",
        "NUTS (s)",
        "Least effective draws",
        "Gap in DIC",
        "Gap in WAIC",
    ]
    for dataset, name, model, panel in with_reference():
        if name in ("bym2", "II"):
            sampled = covidst_dist.fit(replace(model, engine="nuts"), panel)
            fast = covidst_dist.fit(model, panel)
            gaps = [f"{fast.criteria[c] - sampled.criteria[c]:+.1f}" for c in ("dic", "waic")]
            times = f"{seconds(model, panel):.2f}", f"{sampled.seconds:.0f}"
            yield [dataset, name, *times, f"{sampled.diagnostics['ess']:.0f}", *gaps]


def _first_fit(model: Model, make: Callable[[], Panel]) -> list[str]:
    panel = make()
    taken = seconds(model, panel)
    # A long fit is not repeated: compiling is a small part of it.
    again = f"{seconds(model, panel):.1f}" if taken < 10 else ""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    name = model.space if model.interaction == "none" else f"type {model.interaction}"
    return ["{:,} x {}".format(*panel.shape), name, f"{taken:.1f}", again, f"{peak:.1f}"]


def _in_new_processes(cases: list[tuple[str, Model, Callable[[], Panel]]]) -> Rows:
    """Each is a process's first fit, with an empty JAX cache, so that compiling is included."""
    yield ["Data", "Areas x weeks", "Model", "First fit (s)", "Second (s)", "Peak memory (GB)"]
    for name, model, make in cases:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                yield [name, *pool.submit(_first_fit, model, make).result()]
            del os.environ["JAX_COMPILATION_CACHE_DIR"]


def large() -> Rows:
    year = partial(real, "england_districts", ("2020-03-21", "2021-03-13"))
    return _in_new_processes(
        [
            ("england_districts", space_time("IV"), year),
            ("england_districts", space_time("IV"), partial(real, "england_districts")),
            *(
                ("flu_bybw", space_time(kind), partial(real, "flu_bybw"))
                for kind in ("I", "II", "III", "IV")
            ),
        ]
    )


def growth() -> Rows:
    spatial, weekly = Model(covariates=["x"], space="bym2"), space_time("IV", "x")
    sizes = [(spatial, 7_000, 1), (spatial, 70_000, 1), (weekly, 140, 89), (weekly, 140, 890)]
    return _in_new_processes([("simulated", size[0], partial(simulated, *size)) for size in sizes])


def clusters() -> Rows:
    """DBSC alone, and then the whole study from a cold command line."""
    yield ["Task", "Time (s)"]
    for areas in (6_791, 67_910):
        graph, residuals = random_map(areas), np.random.default_rng(0).normal(size=areas)
        for order in (1, 8):
            started = time.perf_counter()
            dbsc.partition(residuals, graph, order)
            yield [
                f"DBSC of order {order} on {areas:,} areas",
                f"{time.perf_counter() - started:.2f}",
            ]
    study = (CONFIGS / "england_clusters.yaml").read_text()
    for label, setting in ("in-sample", "held_out: none"), ("with held-out ranking", ""):
        with tempfile.TemporaryDirectory() as scratch:
            (sweep := Path(scratch, "sweep.yaml")).write_text(study + setting)
            yield [
                f"90 cells, {label}",
                command_seconds(["run", str(sweep), "--out", f"{scratch}/out"], {}),
            ]


def command_seconds(arguments: list[str], variables: dict[str, str]) -> str:
    started, program = time.perf_counter(), Path(sys.executable).with_name("covidst")
    ended = subprocess.run([program, *arguments], env=os.environ | variables, capture_output=True)
    failure = f" (exit status {ended.returncode})" if ended.returncode else ""
    return f"{time.perf_counter() - started:.2f}{failure}"


def cold() -> Rows:
    """A new process and a new folder. The first run ever also has empty compiler caches."""
    real_data()
    yield ["Command", "First run ever (s)", "Later runs (s)"]
    commands = [
        ["demo"],
        *(["run", str(CONFIGS / f"{name}.yaml")] for name in ("england_deaths", "toronto")),
    ]
    for command in commands:
        with tempfile.TemporaryDirectory() as scratch:
            caches = {
                "NUMBA_CACHE_DIR": f"{scratch}/numba",
                "JAX_COMPILATION_CACHE_DIR": f"{scratch}/jax",
            }
            times = [
                command_seconds([*command, "--out", f"{scratch}/{run}"], caches) for run in range(2)
            ]
        yield [f"`covidst {' '.join(Path(word).name for word in command)}`", *times]


PARTS = {part.__name__: part for part in (reference, large, growth, cold, clusters, nuts)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        show(PARTS[part]())
