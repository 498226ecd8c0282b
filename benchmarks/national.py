"""Whole-map fits: `python -m benchmarks.national [WEEKS [INTERACTION...]]`.

Counts are simulated on England's 6,789 areas, and 0 to 2 are hidden. Each fit has a new process.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import covidst_dist
from benchmarks.inputs import real_data
from covidst_dist.core import skew
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

TRUTH = {
    "space_sd": 0.3,
    "space_phi": 0.7,
    "time_sd": 0.5,
    "interaction_sd": 0.6,
    "interaction_rho": 0.83,
    "interaction_range": 60.0,
}


def blank_panel(weeks: int) -> Panel:
    folder = real_data() / "england_cases"
    data = {
        "counts": folder / "counts.csv.gz",
        "areas": folder / "areas.gpkg",
        "covariates": [folder / "areas.csv"],
        "suppressed": {"": [0, 2]},
    }
    real = covidst_dist.ingest({"data": data})
    expected = 8e-4 * real.grid("population")[:, :1] * np.exp(1.3 * np.sin(np.arange(weeks) / 9))
    covariates = {name: real.grid(name)[:, 0] for name in ("imd", "pm25")}
    panel = Panel.from_arrays(real.graph, 0 * expected, expected=expected, **covariates)
    return Panel(panel.dataset.assign(location_km=real.dataset["location_km"].variable))


def row(interaction: str, weeks: int) -> str:
    main = {} if interaction == "matern_ar1" else {"space": "bym2", "time": "rw1"}
    model = Model(covariates=["imd", "pm25"], interaction=interaction, **main)
    truth = covidst_dist.simulate(model, blank_panel(weeks), TRUTH, {"imd": 0.1})
    count = truth.panel.dataset["count"]
    lower = (0 * count).where(count <= 2)
    hidden = truth.panel.dataset.assign(
        count=count.where(count > 2), count_lower=lower, count_upper=lower + 2
    )
    fit = covidst_dist.fit(model, Panel(hidden))
    moments = [fit.dataset[f"log_risk_{name}"].values for name in ("mean", "sd", "skew")]
    low, high = (skew.quantile(*moments, p) for p in (0.025, 0.975))
    found = fit.hyperparameters.query("name.str.startswith('interaction')")
    cells = [
        f"{weeks}",
        f"`{interaction}`",
        f"`{fit.diagnostics['solver']}`",
        f"{fit.seconds:.0f}",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}",
        f"{(moments[0] - truth.predictor).mean():+.4f}",
        f"{((low < truth.predictor) & (truth.predictor < high)).mean():.1%}",
        f"{fit.criteria['ls_numerical_error']:.0f}",
        ", ".join(f"{value:.3g}" for value in found["median"]),
    ]
    return "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    print("| Weeks | Interaction | Solver | Time (s) | Memory (GB) | Bias | Coverage ", end="")
    print("| Error of `ls` | sd, rho, range |")
    print("| --- " * 9 + "|")
    for kind in sys.argv[2:] or ("I", "IV", "matern_ar1"):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(row, kind, int((*sys.argv[1:], 108)[0])).result(), flush=True)
