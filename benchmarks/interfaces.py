"""Every feature through the command line from cold, a sweep from Python, and one Python call.

Maps and counts are made up from a seed that nothing was tuned to. BENCHMARK_SEED gives others.
Compiled code is cached before anything is timed. `python -m benchmarks.interfaces [NAME...]` takes
only the features whose names begin so, or `commands`.
"""

import itertools
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely
import yaml

import covidst_dist
from benchmarks.fits import command_seconds
from benchmarks.tables import Rows, show

Size = tuple[int, int]
WEEKLY = {"covariates": ["x"], "space": "bym2", "time": "rw1"}


class Feature(NamedTuple):
    name: str
    sweep: dict[str, Any]
    #: Small, and then large.
    sizes: list[Size]


def _model(name: str, *sizes: Size, data: Mapping[str, Any] = {}, **settings: Any) -> Feature:
    model = {"covariates": ["x"], **settings}
    return Feature(name, {"data": data, "model": model, "held_out": "none"}, [*sizes])


FEATURES = [
    _model("BYM2", (60, 1), (20_000, 1), space="bym2"),
    _model("Restricted regression", (60, 1), (5_000, 1), space="leroux", restricted=True),
    _model("Matérn", (60, 1), (5_000, 1), space="matern"),
    _model("DBSC", (60, 1), (5_000, 1), space="bym2", dbsc_order=2),
    _model("Type I", (40, 12), (1_000, 52), **WEEKLY, interaction="I"),
    _model("Type IV", (40, 12), (200, 52), **WEEKLY, interaction="IV"),
    _model("Matérn x AR1", (40, 12), (300, 40), time="ar1", interaction="matern_ar1"),
    _model("Negative binomial", (40, 12), (1_000, 52), **WEEKLY, likelihood="negative_binomial"),
    _model(
        "Beta-binomial",
        (40, 12),
        (1_000, 52),
        data={"columns": {"trials": "population"}},
        **WEEKLY,
        likelihood="beta_binomial",
    ),
    _model("NUTS", (60, 1), space="bym2", engine="nuts"),
    _model("GWR", (200, 2), (3_000, 8), engine="gwr"),
    _model("Clustered coefficients", (40, 12), (200, 20), **WEEKLY, coefficient_clusters=3),
    Feature(
        "A grid of 8, with analyses",
        {
            "model": WEEKLY,
            "grid": {"time": ["rw1", "ar1"], "interaction": ["none", "I", "II", "III"]},
            "analyses": ["risk_classes", "area_trends", "hotspots"],
        },
        [(40, 12), (400, 40)],
    ),
    Feature(
        "Held-out ranking of 3, with OLS",
        {
            "model": {"covariates": ["x"]},
            "grid": [{"space": "bym2", "dbsc_order": ["none", 2]}, {"engine": "ols"}],
        },
        [(60, 1), (5_000, 1)],
    ),
    Feature(
        "Rolling refits, 6 weeks",
        {"model": WEEKLY | {"interaction": "I"}, "rolling": {"first": "2021-03-22"}},
        [(40, 17), (2_000, 17)],
    ),
    Feature(
        "Forecasts, 6 weeks",
        {"forecast": {"target": "count", "first": "2021-06-21"}},
        [(40, 30), (400, 30)],
    ),
]


def write_inputs(folder: Path, areas: int, weeks: int) -> dict[str, str]:
    """An epidemic that drifts over Voronoi cells, which none of the models describes exactly."""
    rng = np.random.default_rng([int(os.environ.get("BENCHMARK_SEED", 2718)), areas, weeks])
    points, frame = rng.uniform(1e5, 4e5, (areas, 2)), shapely.box(1e5, 1e5, 4e5, 4e5)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), ordered=True))
    columns = {"area": [f"A{area}" for area in range(areas)], "x": rng.normal(size=areas)}
    columns["population"] = rng.integers(3_000, 30_000, areas)
    table = geopandas.GeoDataFrame(columns, geometry=shapely.intersection(cells, frame), crs=27700)
    table.to_file(folder / "areas.gpkg")
    week = np.arange(weeks)
    log_rate = -7.5 + np.sin(week / 5) + (0.2 * columns["x"] + rng.normal(0, 0.2, areas))[:, None]
    log_rate += 0.4 * np.sin(points[:, :1] / 4e4 + week / 9) * np.cos(points[:, 1:] / 5e4)
    count = rng.poisson(columns["population"][:, None] * np.exp(rng.normal(log_rate, 0.15)))
    rows = {"area": np.repeat(columns["area"], weeks), "count": count.ravel()}
    if weeks > 1:
        rows["week"] = np.tile(pd.date_range("2021-01-04", periods=weeks, freq="7D"), areas)
    pd.DataFrame(rows).to_csv(folder / "counts.csv", index=False)
    return {"counts": str(folder / "counts.csv"), "areas": str(folder / "areas.gpkg")}


def _seconds(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.2f}"


def _sweep_file(folder: Path, settings: dict[str, Any], size: Size) -> Path:
    path, data = folder / "sweep.yaml", {**write_inputs(folder, *size), **settings.get("data", {})}
    path.write_text(yaml.safe_dump(settings | {"data": data}))
    return path


def features(names: list[str]) -> Rows:
    yield ["Feature", "Areas x weeks", "`covidst run` (s)", "`run` (s)", "`fit` (s)"]
    for name, settings, sizes in FEATURES:
        if names and not name.lower().startswith(tuple(map(str.lower, names))):
            continue
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                sweep, alone = _sweep_file(Path(scratch), settings, size), ""
                if set(settings) == {"data", "model", "held_out"}:
                    fit = partial(covidst_dist.fit, settings["model"], covidst_dist.ingest(sweep))
                    fit()
                    alone = _seconds(fit)
                in_python = _seconds(partial(covidst_dist.run, sweep, f"{scratch}/a", quiet=True))
                cold = command_seconds(["run", str(sweep), "--out", f"{scratch}/b"], {})
            yield [name, "{:,} x {}".format(*size), cold, in_python, alone]


def _commands(folder: Path, sweep: str) -> Iterator[tuple[list[str], Callable[[], object]]]:
    """Each as typed and in Python, with a new place for whatever it writes."""
    results, places = str(folder / "results"), (f"{folder}/{k}" for k in itertools.count())
    counts, areas = str(folder / "counts.csv"), str(folder / "areas.gpkg")
    covidst_dist.run(sweep, results, quiet=True)
    yield (
        ["init", counts, f"--areas={areas}", f"--out={next(places)}.yaml"],
        lambda: covidst_dist.init(counts, areas, out=f"{next(places)}.yaml"),
    )
    yield ["run", "--dry-run", sweep], partial(covidst_dist.estimate, sweep)
    for name, source in ("ingest", sweep), ("explore", sweep), ("export", results):
        call = partial(getattr(covidst_dist, name), source)
        yield [name, source, f"--out={next(places)}"], lambda call=call: call(next(places))
    yield ["status", results], partial(covidst_dist.status, results)
    yield ["report", results], partial(covidst_dist.write_report, results)


def commands() -> Rows:
    yield ["Command", "Areas x weeks", "From cold (s)", "In Python (s)"]
    yield ["`--help`", "", command_seconds(["--help"], {}), ""]
    with tempfile.TemporaryDirectory() as scratch:
        sweep = _sweep_file(Path(scratch), FEATURES[0].sweep, (60, 1))
        first = command_seconds(
            ["run", str(sweep), f"--out={scratch}/out"], {"NUMBA_CACHE_DIR": f"{scratch}/numba"}
        )
    yield ["`run`, with nothing compiled yet", "60 x 1", first, ""]
    for size in (40, 12), (3_000, 52):
        with tempfile.TemporaryDirectory() as scratch:
            sweep = _sweep_file(Path(scratch), {"model": WEEKLY}, size)
            for typed, call in _commands(Path(scratch), str(sweep)):
                call()
                name = " ".join(word for word in typed if scratch not in word)
                times = command_seconds(typed, {}), _seconds(call)
                yield [f"`{name}`", "{:,} x {}".format(*size), *times]


if __name__ == "__main__":
    # Notes about the made-up data would break up the tables.
    warnings.simplefilter("ignore", UserWarning)
    show(features(sys.argv[1:]))
    if "commands" in (sys.argv[1:] or ["commands"]):
        show(commands())
