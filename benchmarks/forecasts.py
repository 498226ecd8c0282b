"""Forecast sweeps on the real data: `python -m benchmarks.forecasts [--keep DIR] [NAME ...]`.

Sweeps run through the command line from cold, with default settings and a worker on each core.
With `--keep`, results stay in that folder and a later run resumes, so its times mean nothing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarks.inputs import real_data, simulated, space_time
from covidst_dist.forecast.forecasters import FORECASTERS, function_of
from covidst_dist.forecast.history import History

UPPSALA = Path(__file__).resolve().parents[1] / "configs" / "uppsala.yaml"
#: The first and the last week to predict.
PERIODS = {
    "england_districts": ("2021-01-02", "2021-12-25"),
    "us_states": ("2021-01-04", "2021-12-27"),
    "flu_bybw": ("2007-01-01", "2008-12-22"),
}


def run(title: str, sweep: dict[str, Any], out: Path) -> None:
    file = out.with_suffix(".yaml")
    file.write_text(yaml.safe_dump(sweep))
    command = [sys.executable, "-m", "covidst_dist.cli", "run", str(file), "--out", str(out)]
    stored, started = len(list(out.glob("fits/*"))), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    print(f"{title}: {len(list(out.glob('fits/*'))) - stored} cells in {seconds:.1f} s")
    print(pd.read_csv(out / "forecast_scores.csv").to_string(index=False), flush=True)


def uppsala(folder: Path) -> None:
    """The paper's 33 weeks. The last of them then arrives as a weekly update."""
    sweep = yaml.safe_load(UPPSALA.read_text())
    earlier = sweep | {"data": sweep["data"] | {"weeks": [None, "2021-06-21"]}}
    run("Uppsala, but for the last week", earlier, folder / "uppsala")
    run("Its update", sweep, folder / "uppsala")


def of_counts(name: str, **forecast: Any) -> dict[str, Any]:
    source, (first, last) = real_data() / name, PERIODS[name]
    data = {
        "counts": str(next(source.glob("counts.csv*"))),
        "areas": str(source / "areas.gpkg"),
        "covariates": [str(source / "areas.csv")],
        "weeks": [None, last],
    }
    return {"data": data, "forecast": {"first": first, **forecast}}


def refits(folder: Path) -> None:
    run("flu_bybw, bayes alone", of_counts("flu_bybw", forecasters=["bayes"]), folder / "refits")


def skill(folder: Path) -> None:
    for name in PERIODS:
        run(name, of_counts(name), folder / name)


def horizons(folder: Path) -> None:
    sweep = of_counts("us_states", horizons=[1, 2, 3, 4], forecasters=["naive", "bayes"])
    run("us_states, four horizons", sweep, folder / "horizons")


def sizes(folder: Path) -> None:
    """One origin in this process, on simulated counts."""
    for areas in 20, 680, 6800:
        history = History.of(simulated(space_time("II"), areas, 52), False)
        seconds = {name: _seconds(name, history) for name in FORECASTERS}
        # The smallest only loads the libraries.
        if areas > 20:
            print(f"{areas} x 52:", *(f"{name} {s:.2f} s," for name, s in seconds.items()))


def arima(folder: Path) -> None:
    """Against statsforecast, which is no dependency: install it to run this."""
    from statsforecast.models import AutoARIMA

    table = pd.read_csv(real_data() / "positivity" / "counts.csv")
    shares = table.pivot(index="area", columns="week", values="positivity").to_numpy(copy=True)

    def theirs(values: np.ndarray) -> float:
        return AutoARIMA().forecast(values, 1)["mean"][0]

    def ours(values: np.ndarray) -> float:
        from covidst_dist.forecast.forecasters.arima_search import choose, predict

        return predict(choose(values), values, 1)[0]

    for name, method in ("statsforecast", theirs), ("ours", ours):
        method(shares[0])
        started = time.perf_counter()
        errors = [method(each[:week]) - each[week] for each in shares for week in (25, 35, 45)]
        seconds = (time.perf_counter() - started) / len(errors)
        rmse = np.sqrt(np.mean(np.square(errors)))
        print(f"{name}: {1000 * seconds:.1f} ms a series, RMSE {rmse:.4f}")


def _seconds(name: str, history: History) -> float:
    started = time.perf_counter()
    function_of(name)(history, 1, np.random.default_rng(0))
    return time.perf_counter() - started


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (uppsala, refits, skill, horizons, sizes, arima)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks))
    parser.add_argument("--keep", type=Path, metavar="DIR")
    given = parser.parse_args()
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.names or [each for each in benchmarks if each != "arima"]:
            benchmarks[name](given.keep or Path(scratch))
