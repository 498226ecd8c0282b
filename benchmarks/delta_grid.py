"""Times the Delta study's 20 cells, without held-out refits: `python -m benchmarks.delta_grid`.

Two plain processes stand in for a sweep's workers, with their environment.
"""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.processes.node import worker_environment
from covidst_dist.sweep.processes.shape import NodeShape
from covidst_dist.sweep.sweep_file import read_sweep

CONFIG = Path(__file__).resolve().parents[1] / "configs" / "us_delta.yaml"

if __name__ == "__main__":
    started, prepared = time.perf_counter(), prepare(read_sweep(CONFIG))
    models = [Model.from_settings(cell.settings) for cell in prepared.plan.cells]
    models = [model for model in models if model.interaction == "none"]
    models.sort(key=lambda model: (model.lag, -model.coefficient_clusters))
    os.environ |= worker_environment(NodeShape(cores=2, memory=0), 0)
    print("| S | Lag | Seconds | Status | R-hat | DIC3 | MPL | MSPE |\n" + "| --- " * 8 + "|")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for fit in pool.map(partial(evaluate, panel=prepared.panel), models):
            scores = " | ".join(f"{fit.criteria[name]:.0f}" for name in ("dic3", "mpl", "mspe"))
            print(
                f"| {fit.model['coefficient_clusters']} | {fit.model['lag']} | {fit.seconds:.0f} "
                f"| {fit.verdict.status} | {fit.diagnostics['r_hat']:.2f} | {scores} |",
                flush=True,
            )
    print(f"{len(models)} cells in {time.perf_counter() - started:.0f} s.")
