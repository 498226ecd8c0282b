"""Times of the slowest analyses and of the report: `python -m benchmarks.analyses`.

The joinpoint test runs first, with an empty Numba cache, so that its time includes compilation.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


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


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "numba"))
        joinpoints()
        variable_selection()
        report(Path(scratch, "results"))


if __name__ == "__main__":
    main()
