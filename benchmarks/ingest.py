"""Time and peak memory of ingest: `python -m benchmarks.ingest [AREAS [WEEKS [COVARIATES]]]`.

The default is ten times England: 67,890 areas by 108 weeks, with small counts suppressed and eight
weekly covariates. Each step runs in a process of its own, so its peak includes the libraries.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv


def area_ids(areas: int) -> np.ndarray:
    return np.array([f"E{area:08}" for area in range(areas)])


def write_map(folder: Path, areas: int) -> None:
    """Square polygons with a population and 16 covariates."""
    import geopandas
    import shapely

    rng = np.random.default_rng(0)
    x, y = 100_000 + 1000 * np.array(np.divmod(np.arange(areas), int(areas**0.5)))
    columns = {f"x{column}": rng.normal(size=areas) for column in range(16)}
    columns |= {"area": area_ids(areas), "population": rng.integers(5000, 15000, areas)}
    squares = shapely.segmentize(shapely.box(x, y, x + 1000, y + 1000), 50)
    geopandas.GeoDataFrame(columns, geometry=squares, crs=27700).to_file(folder / "areas.gpkg")


def append_rows(path: Path, columns: dict[str, Any]) -> None:
    options = pyarrow.csv.WriteOptions(include_header=not path.exists(), quoting_style="none")
    with path.open("ab") as file:
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def write_counts(folder: Path, areas: int, weeks: int, covariates: int) -> None:
    rng, ids = np.random.default_rng(1), pa.array(area_ids(areas))
    for week in np.datetime64("2000-03-04") + 7 * np.arange(weeks):
        count = rng.negative_binomial(1, 0.2, areas)
        rows = {"area": ids, "week": np.full(areas, week), "count": pa.array(count, mask=count < 3)}
        rows |= {f"z{at}": rng.normal(10, 5, areas).round(6) for at in range(covariates)}
        append_rows(folder / "counts.csv", rows)


def command(*arguments: object) -> None:
    """Run `covidst` in this process, which has imported none of it yet."""
    import contextlib
    import io

    from covidst_dist.cli import app

    with contextlib.redirect_stdout(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)


def covidst_ingest(folder: Path) -> None:
    command("ingest", folder / "sweep.yaml", "--out", folder / "panel.zarr")


def open_and_summarise(folder: Path) -> None:
    from covidst_dist.data.store import open_panel
    from covidst_dist.data.summary import summarise

    summarise(open_panel(folder / "panel.zarr"))


def open_and_copy(folder: Path) -> None:
    from covidst_dist.data.store import open_panel, save_panel

    save_panel(open_panel(folder / "panel.zarr"), folder / "copy.zarr")


def _timed(step: Callable[..., None], *arguments: object) -> str:
    started = time.perf_counter()
    step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"{step.__name__:<24}{time.perf_counter() - started:7.1f} s {gigabytes:6.2f} GB"


def measured(step: Callable[..., None], *arguments: object) -> str:
    """The time and peak memory of a step in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_timed, step, *arguments).result()


def main(areas: int = 67_890, weeks: int = 108, covariates: int = 8) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured(write_map, folder, areas)
        measured(write_counts, folder, areas, weeks, covariates)
        (folder / "sweep.yaml").write_text(
            'data: {counts: counts.csv, areas: areas.gpkg, suppressed: {"": [0, 2]}}'
        )
        size = (folder / "counts.csv").stat().st_size / 1e9
        print(f"{areas:,} areas x {weeks:,} weeks, {covariates} weekly covariates: {size:.2f} GB")
        for step in (covidst_ingest, open_and_summarise, open_and_copy):
            print(measured(step, folder), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
