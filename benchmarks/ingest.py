"""Time and peak memory of ingest: `python -m benchmarks.ingest [AREAS]`.

The default is ten times England: 67,890 areas by 108 weeks, with small counts suppressed. Each step
runs in a process of its own, so its peak includes Python and the libraries.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from covidst_dist.data.ingest import build_panel
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.store import open_panel, panel_digest, save_panel
from covidst_dist.data.summary import summarise

WEEKS = 108


def write_files(folder: Path, areas: int) -> None:
    """Square polygons with 16 covariates, and weekly counts with one covariate."""
    import geopandas
    import shapely

    rng = np.random.default_rng(0)
    ids = [f"E{area:08}" for area in range(areas)]
    x, y = 100_000 + 1000 * np.array(np.divmod(np.arange(areas), int(areas**0.5)))
    columns = {f"x{column}": rng.normal(size=areas) for column in range(16)}
    columns |= {"area": np.array(ids), "population": rng.integers(5000, 15000, areas)}
    squares = shapely.segmentize(shapely.box(x, y, x + 1000, y + 1000), 50)
    geopandas.GeoDataFrame(columns, geometry=squares, crs=27700).to_file(folder / "areas.gpkg")
    with open(folder / "counts.csv", "w") as file:
        for at, week in enumerate(pd.date_range("2020-03-07", periods=WEEKS, freq="7D").date):
            count = pd.Series(rng.negative_binomial(1, 0.2, areas), dtype="Int64")
            rows = {"area": ids, "week": week, "count": count.where(count > 2)}
            rows["temperature"] = rng.normal(10, 5, areas).round(6)
            pd.DataFrame(rows).to_csv(file, header=not at, index=False)


def ingest(folder: Path) -> None:
    settings = DataSettings(counts="counts.csv", areas="areas.gpkg", suppressed={"": (0, 2)})
    panel = build_panel(settings, folder)
    save_panel(panel, folder / "panel.zarr")
    summarise(panel)


def open_and_summarise(folder: Path) -> None:
    summarise(open_panel(folder / "panel.zarr"))


def open_and_digest(folder: Path) -> None:
    panel_digest(open_panel(folder / "panel.zarr"))


def open_and_copy(folder: Path) -> None:
    save_panel(open_panel(folder / "panel.zarr"), folder / "copy.zarr")


def measured(step: Callable[..., None], *arguments: object) -> str:
    started = time.perf_counter()
    step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"{step.__name__:<20}{time.perf_counter() - started:7.1f} s {gigabytes:6.2f} GB"


def main(areas: int) -> None:
    print(f"{areas:,} areas x {WEEKS} weeks (target: 4 GB)")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        pool.submit(write_files, Path(name), areas).result()
        for step in (ingest, open_and_summarise, open_and_digest, open_and_copy):
            print(pool.submit(measured, step, Path(name)).result(), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 67_890)
