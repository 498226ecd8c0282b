"""A 1 km grid of Great Britain to England's 6,789 areas: `python -m benchmarks.rasters`."""

import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import rioxarray  # noqa: F401
import xarray as xr
from exactextract import exact_extract

from benchmarks.ingest import covidst_ingest, measured
from benchmarks.inputs import real_data
from covidst_dist.data.store import open_panel

WEEKS = 35


def main() -> None:
    england, rng = real_data() / "england_cases", np.random.default_rng(0)
    coords = {"y": np.arange(1_299_500, 0, -1000.0), "x": np.arange(500, 700_000, 1000.0)}
    coords = {"time": pd.date_range("2020-03-21", periods=WEEKS, freq="7D")} | coords
    values = rng.random((WEEKS, 1300, 700), np.float32)
    series = xr.DataArray(values, coords, name="z").rio.write_crs(27700)
    data = (
        f"data:\n  counts: {england}/counts.csv.gz\n  areas: {england}/areas.gpkg\n"
        f"  covariates: [{england}/areas.csv]\n"
        f'  suppressed: {{"": [0, 2]}}\n  week_ends: saturday\n'
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        series[0].rio.to_raster(folder / "z.tif")
        series[0].drop_vars(["time", "spatial_ref"]).to_dataframe().to_csv(folder / "z.csv")
        series.to_netcdf(folder / "z.nc")
        for label, rasters in {
            "no raster": "{}",
            "GeoTIFF": "{z: z.tif}",
            "CSV of points": "{z: {path: z.csv, crs: EPSG:27700}}",
            f"NetCDF, {WEEKS} weeks": "{z: z.nc}",
            "GeoTIFF, by overlap": "{z: {path: z.tif, cells: overlap}}",
        }.items():
            (folder / "sweep.yaml").write_text(f"{data}  rasters: {rasters}")
            print(f"{label:<22}{measured(covidst_ingest, folder)}", flush=True)
        started = time.perf_counter()
        areas = geopandas.read_file(england / "areas.gpkg").sort_values("area")
        peer = exact_extract(folder / "z.tif", areas, "mean", output="pandas")["mean"]
        print(f"exactextract alone, warm: {time.perf_counter() - started:.1f} s")
        gap = np.abs(open_panel(folder / "panel.zarr").dataset["z"].values - peer).max()
        print(f"Largest difference from it, by overlap: {gap:.1g}")


if __name__ == "__main__":
    main()
