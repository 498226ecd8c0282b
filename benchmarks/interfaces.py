"""Every feature through the command line from cold, a sweep from Python, and one Python call.

Maps and counts are made up from a seed that nothing was tuned to. BENCHMARK_SEED gives others.
Compiled code is cached before anything is timed. `python -m benchmarks.interfaces [NAME...]` takes
only the features whose names begin so, or `commands`.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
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
    small: Size
    large: Size


def _model(name: str, small: Size, large: Size, **settings: Any) -> Feature:
    return Feature(
        name, {"model": {"covariates": ["x"], **settings}, "held_out": "none"}, small, large
    )


FEATURES = [
    _model("BYM2", (60, 1), (20_000, 1), space="bym2"),
    _model("Matérn", (60, 1), (5_000, 1), space="matern"),
    _model("DBSC", (60, 1), (5_000, 1), space="bym2", dbsc_order=2),
    _model("Type I", (40, 12), (1_000, 52), **WEEKLY, interaction="I"),
    _model("Type IV", (40, 12), (200, 52), **WEEKLY, interaction="IV"),
    _model("Negative binomial", (40, 12), (1_000, 52), **WEEKLY, likelihood="negative_binomial"),
    _model("GWR", (200, 2), (3_000, 8), engine="gwr"),
    _model("Clustered coefficients", (40, 12), (200, 20), **WEEKLY, coefficient_clusters=3),
    Feature(
        "A grid of 8, with analyses",
        {
            "model": WEEKLY,
            "grid": {"time": ["rw1", "ar1"], "interaction": ["none", "I", "II", "III"]},
            "analyses": ["risk_classes", "area_trends", "hotspots"],
        },
        (40, 12),
        (400, 40),
    ),
    Feature(
        "Rolling refits, 6 weeks",
        {"model": WEEKLY | {"interaction": "I"}, "rolling": {"first": "2021-03-22"}},
        (40, 17),
        (2_000, 17),
    ),
    Feature(
        "Forecasts, 6 weeks",
        {"forecast": {"target": "count", "first": "2021-06-21"}},
        (40, 30),
        (400, 30),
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
    path = folder / "sweep.yaml"
    path.write_text(yaml.safe_dump({"data": write_inputs(folder, *size), **settings}))
    return path


def features(names: list[str]) -> Rows:
    yield ["Feature", "Areas x weeks", "`covidst run` (s)", "`run` (s)", "`fit` (s)"]
    for name, settings, *sizes in FEATURES:
        if names and not name.lower().startswith(tuple(map(str.lower, names))):
            continue
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                sweep, alone = _sweep_file(Path(scratch), settings, size), ""
                if set(settings) == {"model", "held_out"}:
                    fit = partial(covidst_dist.fit, settings["model"], covidst_dist.ingest(sweep))
                    fit()
                    alone = _seconds(fit)
                in_python = _seconds(partial(covidst_dist.run, sweep, f"{scratch}/a", quiet=True))
                cold = command_seconds(["run", str(sweep), "--out", f"{scratch}/b"], {})
            yield [name, "{:,} x {}".format(*size), cold, in_python, alone]


def commands() -> Rows:
    yield ["Command", "Areas x weeks", "From cold (s)", "In Python (s)"]
    yield ["`--help`", "", command_seconds(["--help"], {}), ""]
    for size in (40, 12), (3_000, 52):
        with tempfile.TemporaryDirectory() as scratch:
            sweep, results = (
                str(_sweep_file(Path(scratch), {"model": WEEKLY}, size)),
                f"{scratch}/r",
            )
            covidst_dist.run(sweep, results, quiet=True)
            for name, source, call in [
                ("ingest", sweep, covidst_dist.ingest),
                ("explore", sweep, covidst_dist.explore),
                ("export", results, covidst_dist.export),
                ("report", results, covidst_dist.write_report),
            ]:
                places = [[f"{scratch}/{name}{k}"] * (name != "report") for k in range(3)]
                warm = [_seconds(partial(call, source, *out)) for out in places[:2]][1]
                cold = command_seconds([name, source, *(f"--out={out}" for out in places[2])], {})
                yield [f"`{name}`", "{:,} x {}".format(*size), cold, warm]


if __name__ == "__main__":
    show(features(sys.argv[1:]))
    if "commands" in (sys.argv[1:] or ["commands"]):
        show(commands())
