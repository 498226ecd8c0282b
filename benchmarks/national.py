"""Whole-map fits: `python -m benchmarks.national [--weeks N] [--map FILE] [INTERACTION...]`.

Counts are simulated on England's 6,789 areas, and 0 to 2 are hidden. Each fit has a new process.
The map is kept in FILE if that is given. Once it exists, the engine's own libraries are enough, as
in a bare JAX container.
"""

import argparse
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import covidst_dist
from benchmarks.inputs import real_data
from covidst_dist.core import skew
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate

TRUTH = {
    "space_sd": 0.3,
    "space_phi": 0.7,
    "time_sd": 0.5,
    "interaction_sd": 0.6,
    "interaction_rho": 0.83,
    "interaction_range": 60.0,
}


def save_map(path: Path) -> None:
    folder = real_data() / "england_cases"
    data = {
        "counts": folder / "counts.csv.gz",
        "areas": folder / "areas.gpkg",
        "covariates": [folder / "areas.csv"],
        "suppressed": {"": [0, 2]},
    }
    real = covidst_dist.ingest({"data": data})
    columns = {name: real.grid(name)[:, 0] for name in ("population", "imd", "pm25")}
    with path.open("wb") as file:
        np.savez(file, edges=real.graph.edges, locations=real.locations, **columns)


def blank_panel(path: Path, weeks: int) -> Panel:
    saved = np.load(path)
    expected = 8e-4 * saved["population"][:, None] * np.exp(1.3 * np.sin(np.arange(weeks) / 9))
    graph, covariates = Graph(len(expected), saved["edges"]), {n: saved[n] for n in ("imd", "pm25")}
    panel = Panel.from_arrays(graph, 0 * expected, expected=expected, **covariates)
    return Panel(panel.dataset.assign(location_km=(("area", "axis"), saved["locations"])))


def row(path: Path, interaction: str, weeks: int) -> str:
    main = {} if interaction == "matern_ar1" else {"space": "bym2", "time": "rw1"}
    model = Model(covariates=["imd", "pm25"], interaction=interaction, **main)
    truth = covidst_dist.simulate(model, blank_panel(path, weeks), TRUTH, {"imd": 0.1})
    count = truth.panel.dataset["count"]
    lower = (0 * count).where(count <= 2)
    hidden = truth.panel.dataset.assign(
        count=count.where(count > 2), count_lower=lower, count_upper=lower + 2
    )
    fit = evaluate(model, Panel(hidden))
    moments = [fit.dataset[f"log_risk_{name}"].values for name in ("mean", "sd", "skew")]
    low, high = (skew.quantile(*moments, p) for p in (0.025, 0.975))
    found = fit.hyperparameters.query("name.str.startswith('interaction')")
    cells = [
        f"{weeks}",
        f"`{interaction}`",
        f"`{fit.diagnostics['solver']}`",
        fit.diagnostics["device"],
        f"{fit.seconds:.0f}",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}",
        f"{(moments[0] - truth.predictor).mean():+.4f}",
        f"{((low < truth.predictor) & (truth.predictor < high)).mean():.1%}",
        f"{fit.criteria['ls_numerical_error']:.0f}",
        ", ".join(f"{value:.3g}" for value in found["median"]),
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interactions", nargs="*", default=["I", "IV", "matern_ar1"])
    parser.add_argument("--weeks", type=int, default=108)
    parser.add_argument("--map", type=Path)
    options = parser.parse_args()
    # As in a sweep's workers.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Weeks | Interaction | Solver | Device | Time (s) | Memory (GB) | Bias ", end="")
    print("| Coverage | Error of `ls` | sd, rho, range |\n" + "| --- " * 10 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        path = options.map or Path(scratch, "map.npz")
        if not path.exists():
            save_map(path)
        for kind in options.interactions:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(row, path, kind, options.weeks).result(), flush=True)


if __name__ == "__main__":
    main()
