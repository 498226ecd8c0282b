"""Times of the slowest analyses and of the report: `python -m benchmarks.analyses`.

The joinpoint test runs first, with an empty Numba cache, so that its time includes compilation.

With a number of areas, as in `python -m benchmarks.analyses 67890`, it measures instead the time
and peak memory of analyses and report on that many areas by 108 weeks, with a made-up posterior.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.analysis.registry import parse_analyses, run_analysis
from covidst_dist.analysis.study import LEAST_DRAWS, Study
from covidst_dist.core.fit import Fit

GRID = ("area", "week")
WEEKS = 108
SUMMARIES = [
    {"increments": {"x0": 10}},
    "hotspots",
    {"regional_risk": {"by": "region"}},
    "inequality",
    "area_trends",
]
#: These have a row for each area and week.
BY_CELL = ["risk_classes", "relative_risks"]


def timed(label: str, target_seconds: float, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"{label:<68}{time.perf_counter() - started:6.2f} s  (target {target_seconds:g} s)")


def joinpoints() -> None:
    from covidst_dist.analysis.joinpoints import Joinpoints

    # Five clear bends are the slowest case: every test then fits five joinpoints.
    curve = np.interp(np.arange(89), [0, 11, 30, 36, 69, 75, 88], [-5, 1, -1, 1.5, 2.5, 0, 1.5])
    curve += np.random.default_rng(0).normal(0, 0.2, 89)
    for state in ("compiling", "compiled"):
        label = f"Joinpoints: 89 weeks, 5 tests of 4,499 permutations, {state}"
        timed(label, 10, lambda: Joinpoints().select(curve, seed=0))


def variable_selection() -> None:
    from covidst_dist.analysis.variable_selection import VariableSelection

    values = np.random.default_rng(0).normal(size=(140, 21))
    request = VariableSelection(candidates=tuple(f"x{j}" for j in range(20)))
    label = "Variable selection: 20 candidates, 1,048,576 models"
    timed(label, 5, lambda: request.select(values[:, :20], values[:, 20] + values[:, 0]))


def report(out: Path) -> None:
    """A made-up map with as many areas as England has census neighbourhoods."""
    import geopandas
    import shapely

    import covidst_dist
    from covidst_dist.report.page import render

    rng, frame = np.random.default_rng(0), shapely.box(0, 0, 500_000, 600_000)
    centres = shapely.multipoints(rng.uniform(0, [500_000, 600_000], (6791, 2)))
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(centres)), frame)
    areas = geopandas.GeoDataFrame(
        {"area": np.arange(6791), "count": rng.poisson(rng.gamma(9, 1, 6791)), "expected": 9.0},
        geometry=shapely.segmentize(cells, 250),
        crs="EPSG:27700",
    )
    sweep = {
        "data": {"counts": areas.drop(columns="geometry"), "areas": areas[["area", "geometry"]]},
        "model": {"space": "iid"},
        "analyses": ["risk_classes"],
    }
    covidst_dist.run(sweep, out, workers=1, quiet=True)
    vertices = shapely.get_num_coordinates(areas.geometry.values).sum()
    megabytes = (out / "report.html").stat().st_size / 1e6
    label = f"Report: 6,791 polygons of {vertices:,} vertices, {megabytes:.1f} MB"
    timed(label, 1, lambda: render(covidst_dist.Results(out)))


def store_made_up_fit(folder: Path, areas: int) -> None:
    from scipy.special import ndtr

    from benchmarks.ingest import write_counts, write_map
    from covidst_dist.core.panel import Panel
    from covidst_dist.model.spec import Model
    from covidst_dist.scoring.evaluate import evaluate
    from covidst_dist.sweep.prepare import prepare
    from covidst_dist.sweep.store.results_folder import ResultsFolder
    from covidst_dist.sweep.sweep_file import read_sweep

    write_map(folder, areas)
    write_counts(folder, areas, WEEKS, 1)
    ids = pd.read_csv(folder / "counts.csv", nrows=areas)[["area"]]
    data = {"counts": folder / "counts.csv", "areas": folder / "areas.gpkg"}
    data |= {"covariates": [ids.assign(region=ids.index * 9 // areas)], "suppressed": {"": [0, 2]}}
    model = {"covariates": ["x0"]}
    prepared = prepare(read_sweep({"data": data, "model": model, "analyses": SUMMARIES}))
    panel, plan, store = prepared.panel, prepared.plan, ResultsFolder(folder / "results")
    store.begin(plan, panel, None)

    # A fit to a corner of the data lends its tables.
    corner = panel.dataset.isel(area=slice(200), week=slice(3), edge=slice(0))
    attributes = evaluate(Model(**model), Panel(corner)).dataset.attrs
    rng, sd = np.random.default_rng(0), np.full(panel.shape, 0.2)
    mean = rng.normal(0, 0.06, panel.shape).cumsum(axis=1) + rng.normal(0, 0.3, (areas, 1))
    maps = {"observed": panel.is_observed, "pointwise_ls": sd}
    for suffix in ("", "_in_week"):
        parts = {"mean": mean, "sd": sd, "skew": 0 * sd}
        maps |= {f"log_risk{suffix}_{part}": values for part, values in parts.items()}
        maps[f"exceedance{suffix}"] = ndtr(mean / sd)
    fit = Fit(xr.Dataset({name: (GRID, it) for name, it in maps.items()}, panel.labels, attributes))
    store.publish_fit(plan.cells[0].fit, fit, seed=0, panel_digest=plan.panel_digest)


def made_up_draws(study: Study) -> Iterator[xr.Dataset]:
    rng, mean = np.random.default_rng(0), study.fit.dataset["log_risk_mean"].values
    for _ in range(LEAST_DRAWS):
        drawn = ("draw", *GRID), rng.normal(mean[None], 0.2)
        yield xr.Dataset({"log_risk": drawn, "interaction": drawn})


def _analyse_dask_arrays(out: Path, entries: list) -> None:
    from covidst_dist.data.store import open_panel
    from covidst_dist.sweep.store.results_folder import ResultsFolder

    fit = Fit(xr.open_zarr(next(out.glob("fits/*.zarr"))))
    study = Study(open_panel(out / "panel.zarr"), "model", {"model": fit}, seed=0)
    study.plan(*(requests := parse_analyses(entries)))
    with mock.patch.object(Study, "draw_chunks", made_up_draws):
        tables = {name: it for each in requests for name, it in run_analysis(each, study).items()}
    ResultsFolder(out).store_analyses("model", tables, [])


def page(out: Path) -> None:
    import covidst_dist

    covidst_dist.write_report(out)


def analyses(out: Path) -> None:
    _analyse_dask_arrays(out, SUMMARIES + BY_CELL)


def at_scale(folder: Path, areas: int) -> None:
    """Each step runs in a process of its own, so its peak includes Python and the libraries."""
    from benchmarks.ingest import measured

    print(f"{areas:,} areas x {WEEKS} weeks (target: 4 GB)")
    measured(store_made_up_fit, folder, areas)
    for step in (analyses, page):
        print(measured(step, folder / "results"), flush=True)
    print(f"The page has {(folder / 'results' / 'report.html').stat().st_size / 1e6:.1f} MB.")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            at_scale(Path(scratch), int(sys.argv[1]))
            return
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "numba"))
        joinpoints()
        variable_selection()
        report(Path(scratch, "results"))


if __name__ == "__main__":
    main()
