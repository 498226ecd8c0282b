"""What scheduling costs. Run on an idle machine: python -m benchmarks.scheduling [PART ...]

overhead    10,000 tiny cells on one worker: the time that is not fitting, and the driver's memory
memory      200 mid-sized cells on one worker: its memory as they go by
pinned      a long NUTS fit with the whole run pinned to one core, as SLURM may pin it: its memory
throughput  two workers against two independent processes
scaling     the real placement rules on 100 simulated workers, from measured cell times
"""

import heapq
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

import covidst_dist
from covidst_dist import Graph, Model, Panel
from covidst_dist.data.store import open_panel, save_panel
from covidst_dist.sweep.dispatch.placement import Placement, Slot
from covidst_dist.sweep.dispatch.tasks import Task, missing_tasks
from covidst_dist.sweep.processes.node import worker_environment
from covidst_dist.sweep.processes.shape import NodeShape

#: What the simulation charges for each cell, on the driver and on its worker. See `overhead`.
DRIVER_SECONDS, STORE_SECONDS = 0.004, 0.010


def write_sweep(folder: Path, side: int, weeks: int, model: dict, grid: object) -> Path:
    """A sweep on counts simulated over a square lattice."""
    index = np.arange(side**2).reshape(side, side)
    pairs = [np.stack([line[:-1], line[1:]], axis=1) for line in (*index, *index.T)]
    blank = np.ones((side**2, weeks))
    panel = Panel.from_arrays(Graph(side**2, np.concatenate(pairs)), blank, expected=20 * blank)
    truth = Model(space="bym2", interaction="I" if weeks > 1 else "none")
    values = {"space_sd": 0.4, "space_phi": 0.7, "interaction_sd": 0.15}
    save_panel(covidst_dist.simulate(truth, panel, values).panel, folder / "panel.zarr")
    sweep = {"data": "panel.zarr", "model": model, "grid": grid}
    (folder / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    return folder / "sweep.yaml"


def priors(count: int) -> list[dict]:
    return [{"pc": [1 + step / 100, 0.01]} for step in range(count)]


def watched_run(sweep: Path, workers: int, *launcher: str) -> tuple[float, pd.DataFrame]:
    """The command's time, and samples of the fits stored and the megabytes in use."""
    out = sweep.with_name("out")
    command = [*launcher, sys.executable, "-m", "covidst_dist.cli", "run", sweep, "--out", out]
    started, samples = time.perf_counter(), []
    run = psutil.Popen([*command, f"--workers={workers}"], stdout=subprocess.DEVNULL)
    while run.poll() is None:
        try:
            helpers = [child.memory_info().rss for child in run.children(recursive=True)]
            fits = len(os.listdir(out / "fits")) if (out / "fits").exists() else 0
            megabytes = run.memory_info().rss / 1e6, max(helpers, default=0) / 1e6
            samples.append((fits, *megabytes, sum(run.cpu_times()[:2])))
        except psutil.Error:
            pass
        time.sleep(0.25)
    if run.returncode:
        raise SystemExit(f"The sweep exited with {run.returncode}.")
    return time.perf_counter() - started, pd.DataFrame(
        samples, columns=["fits", "driver", "worker", "driver_cpu"]
    )


def by_progress(samples: pd.DataFrame, process: str, cells: int) -> str:
    marks = (0.1, 0.25, 0.5, 0.75, 0.95)
    return ", ".join(
        f"{samples.loc[samples['fits'] >= mark * cells, process].iloc[0]:.0f} MB at {mark:.0%}"
        for mark in marks
    )


def overhead(folder: Path, cells: int = 10_000) -> None:
    # Without a weekly covariate a lag changes nothing, so it and `draws` only multiply the cells.
    grid = {"lag": list(range(100)), "draws": list(range(100, 100 + cells // 100))}
    seconds, samples = watched_run(write_sweep(folder, 4, 1, {}, grid), workers=1)
    fitting = pd.read_csv(folder / "out" / "comparison.csv")["seconds"].sum()
    print(f"{cells:,} cells in {seconds:.0f} s, of which {fitting:.0f} s fitting")
    print(f"overhead, from start to report: {1000 * (seconds - fitting) / cells:.1f} ms a cell")
    spent = samples[samples["fits"].between(1, cells - 1)].iloc[[0, -1]].diff().iloc[-1]
    print(
        f"the driver's processor time: {1000 * spent['driver_cpu'] / spent['fits']:.1f} ms a cell"
    )
    print(f"driver: {by_progress(samples, 'driver', cells)}; peak {samples['driver'].max():.0f} MB")


def memory(folder: Path, cells: int = 200) -> None:
    grid = {"space": ["icar", "bym2"], "prior": priors(cells // 2)}
    _, samples = watched_run(write_sweep(folder, 60, 1, {}, grid), workers=1)
    print(f"worker over {cells} cells of 3,600 areas: {by_progress(samples, 'worker', cells)}")


def pinned(folder: Path) -> None:
    sweep = write_sweep(folder, 30, 1, {"space": "bym2", "engine": "nuts", "draws": 2000}, {})
    seconds, samples = watched_run(
        sweep, 1, "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))
    )
    quarters = np.array_split(samples["worker"].to_numpy(), 4)
    peaks = ", ".join(f"{quarter.max():.0f}" for quarter in quarters)
    print(f"NUTS on 900 areas in {seconds:.0f} s; the worker's peak in each quarter: {peaks} MB")


def fit_alone(folder: Path, half: int) -> None:
    """One of the independent processes: it fits every other cell and stores nothing."""
    from covidst_dist.scoring.evaluate import evaluate

    panel = Panel(open_panel(folder / "panel.zarr").dataset.compute())
    sweep = yaml.safe_load((folder / "sweep.yaml").read_text())
    for draws in sweep["grid"]["draws"][half::2]:
        evaluate(Model(**sweep["model"], draws=draws), panel)


def throughput(folder: Path, cells: int = 200) -> None:
    grid = {"draws": list(range(100, 100 + cells))}
    sweep = write_sweep(folder, 80, 1, {"space": "bym2"}, grid)
    environment = os.environ | worker_environment(NodeShape(cores=2, memory=10**10), 0)
    started = time.perf_counter()
    pair = [
        subprocess.Popen([sys.executable, __file__, "alone", folder, half], env=environment)
        for half in "01"
    ]
    if any([process.wait() for process in pair]):
        raise SystemExit("An independent process failed.")
    alone = time.perf_counter() - started
    together, _ = watched_run(sweep, workers=2)
    print(f"{cells} cells of 6,400 areas: {alone:.1f} s alone, {together:.1f} s as a sweep")
    print(f"throughput, from start to report: {alone / together:.0%}")


def simulated_efficiency(measured: dict[Task, float], workers: int) -> float:
    """Fitting time over workers x elapsed time. Placement sees only the estimates."""
    placement = Placement(measured, expects_gpus=False)
    placement.slots = {str(n): Slot(str(n), str(n), str(n), 10**12) for n in range(workers)}
    now = driver_free = 0.0
    free = dict.fromkeys(placement.slots.values(), 0.0)
    endings: list[tuple[float, int, Slot]] = []
    order = itertools.count()
    while True:
        for slot, task in placement.assign():
            driver_free = max(driver_free, now) + DRIVER_SECONDS
            free[slot] = max(free[slot], driver_free) + measured[task] + STORE_SECONDS
            heapq.heappush(endings, (free[slot], next(order), slot))
        if not endings:
            return sum(measured.values()) / (workers * now)
        now, _, slot = heapq.heappop(endings)
        slot.tasks.pop(0)


def scaling(folder: Path, workers: int = 100) -> None:
    grid = {
        "space": ["icar", "bym2"],
        "time": ["rw1", "ar1"],
        "interaction": ["none", "I", "II", "III", "IV"],
    }
    sweep = write_sweep(folder, 12, 26, {}, grid)
    results = covidst_dist.run(sweep, folder / "out", workers=1, quiet=True)
    seconds = results.comparison.set_index("fit")["seconds"]
    print(f"20 space-time cells of 144 x 26: {seconds.min():.1f} to {seconds.max():.1f} s each")
    for copies in (10, 50, 500):
        tasks = (missing_tasks(results.plan, results.panel, ()) for _ in range(copies))
        measured = {task: seconds[task.fit] for task in itertools.chain(*tasks)}
        efficiency = simulated_efficiency(measured, workers)
        print(f"{len(measured):,} such cells on {workers} workers: {efficiency:.0%} efficient")


PARTS = {part.__name__: part for part in (overhead, memory, pinned, throughput, scaling)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["alone"]:
        fit_alone(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        for name in sys.argv[1:] or PARTS:
            with tempfile.TemporaryDirectory() as scratch:
                PARTS[name](Path(scratch))
