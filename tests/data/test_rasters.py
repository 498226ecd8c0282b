import geopandas
import numpy as np
import pandas as pd
import pytest
import rioxarray  # noqa: F401
import shapely
import xarray as xr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from covidst_dist.core.errors import InputError
from covidst_dist.data.hindsight import check_no_hindsight
from covidst_dist.data.rasters import zonal
from covidst_dist.data.rasters.landsat import surface_temperature
from tests.data.samples import build, map_of, notes, one_period, refusal, rows, weekly
from tests.shared_data import DATA, needs_data

HALVES = map_of(A=shapely.box(0, 0, 2, 2), B=shapely.box(2, 0, 4, 2)).set_crs(27700)


def image(values, crs=27700, **coords):
    """Cells of size 1 from the origin, with the first row in the north."""
    *_, height, width = np.shape(values)
    coords |= {"y": np.arange(height)[::-1] + 0.5, "x": np.arange(width) + 0.5}
    array = xr.DataArray(np.asarray(values), coords, list(coords), name="z")
    return array.rio.write_crs(crs) if crs else array


def means(raster, areas=HALVES, **more):
    counts = one_period(areas["area"])
    return build(counts=counts, areas=areas, rasters={"z": raster}, **more).grid("z")[:, 0]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.sampled_from([3, 7, 100]))
def test_means_equal_a_plain_loop_whatever_the_tiles(monkeypatch, seed, tile):
    monkeypatch.setattr(zonal, "TILE", tile)
    rng = np.random.default_rng(seed)
    grid = image(rng.normal(size=(12, 14)))
    shapes = shapely.buffer(shapely.points(rng.uniform(1, 11, (9, 2))), rng.uniform(0.05, 3, 9))
    areas = geopandas.GeoDataFrame({"area": list("ABCDEFGHI")}, geometry=shapes, crs=27700)
    x, y = (axis.ravel() for axis in np.meshgrid(grid.x, grid.y))
    values, cells = grid.values.ravel(), shapely.box(x - 0.5, y - 0.5, x + 0.5, y + 0.5)
    by_centre, by_overlap = [], []
    for shape in shapes:
        inside = shapely.contains_xy(shape, x, y)
        nearest = np.hypot(x - shape.centroid.x, y - shape.centroid.y).argmin()
        by_centre.append(values[inside].mean() if inside.any() else values[nearest])
        by_overlap.append(np.average(values, weights=shapely.area(shape.intersection(cells))))
    assert_allclose(means(grid, areas), by_centre)
    assert_allclose(means({"path": grid, "cells": "overlap"}, areas), by_overlap, atol=1e-6)


GRID = image([[1.0, 2, 10, 20], [3, 6, 30, np.nan]])


@pytest.mark.parametrize("form", ["tif", "nc", "zarr", "csv", "south first", "transposed"])
def test_every_form_of_a_grid_gives_the_same_means(tmp_path, form):
    path = tmp_path / f"z.{form}"
    if form == "csv":
        GRID.to_dataframe().dropna().to_csv(path)
        path.write_text("Annual mean\nunits,ug m-3\n\n" + path.read_text())
    elif form in {"tif", "nc", "zarr"}:
        {"tif": GRID.rio.to_raster, "nc": GRID.to_netcdf, "zarr": GRID.to_zarr}[form](path)
    source = {"south first": GRID.sortby("y"), "transposed": GRID.T}.get(form, path)
    assert_allclose(means({"path": source, "crs": "EPSG:27700"}), [3, 20])


def test_stored_numbers_are_scaled_once(tmp_path):
    stored = image(np.array([[100, 300, 0, 500], [100, 300, 0, 700]], np.uint16))
    stored.assign_attrs(scale_factor=0.02).rio.to_raster(tmp_path / "z.tif")
    assert_allclose(means(tmp_path / "z.tif"), [4, 6])
    own = {"path": tmp_path / "z.tif", "nodata": 0, "offset": -1}
    assert_allclose([means(own), means(own | {"scale": 0.02})], [[3, 11]] * 2)


def test_longitudes_from_0_to_360_and_a_map_in_another_system():
    lon = np.arange(0, 360.0)
    world = xr.DataArray([lon, lon, lon], {"lat": [50.0, 51, 52], "lon": lon})
    west, east = (shapely.Point(x, 51).buffer(0.1) for x in (-3, 1))
    assert_allclose(means(world, map_of(A=west, B=east).set_crs(4326).to_crs(27700)), [357, 1])


def test_clouds_and_areas_outside_stay_missing_unless_asked():
    cloudy = GRID.where(GRID.x < 2)
    assert_array_equal(means(cloudy), [3, np.nan])
    assert means({"path": cloudy, "gaps": "nearest"})[1] in {2, 6}
    far = map_of(A=shapely.box(0, 0, 2, 2), B=shapely.box(90, 0, 91, 1)).set_crs(27700)
    assert_array_equal(means({"path": GRID, "gaps": "nearest"}, far), [3, np.nan])


def test_tiles_are_pooled_and_a_neighbouring_tile_lends_nothing(tmp_path):
    GRID.isel(x=[0, 1]).rio.to_raster(tmp_path / "west.tif")
    GRID.isel(x=[2, 3]).rio.to_raster(tmp_path / "east.tif")
    assert_allclose(means(tmp_path / "*.tif"), [3, 20])


@pytest.mark.parametrize(
    ("raster", "message"),
    [
        (image(GRID.values, crs=None), "declares no reference system"),
        ({"path": GRID, "crs": "EPSG:4326"}, "declares its own"),
        (GRID.assign_coords(x=GRID.x + 900), "no data in or near any area"),
        (GRID.assign_coords(x=[0, 1, 2, 9]), "not an even grid"),
        (xr.Dataset({"a": GRID, "b": GRID}), "Choose one with `variable`"),
        (image(np.ones((2, 2, 4)), band=[1, 2]), "`band: 1`"),
        ("none_{date}.tif", "No file matches"),
        (__file__, "cannot be read as a raster"),
    ],
)
def test_faulty_rasters_are_refused(raster, message):
    assert message in refusal(counts=one_period("AB"), areas=HALVES, rasters={"z": raster})


def by_week(raster, weeks=3):
    counts = weekly([1] * 2 * weeks, "AB")
    return build(counts=counts, areas=HALVES, rasters={"z": raster}, week_starts="monday")


def test_days_of_a_grid_become_weeks_and_earlier_ones_serve_lags():
    time = pd.date_range("2020-02-24", periods=24)
    series = image(np.arange(24.0)[:, None, None] * np.ones((2, 4)), time=time)
    assert_array_equal(by_week(series).grid("z")[0], [10, 17, 22])
    assert_array_equal(by_week(series).grid("z", lag=1)[0], [3, 10, 17])
    assert_array_equal(
        by_week({"path": series, "over_time": "sum"}).grid("z")[0], [70, 119, np.nan]
    )


@pytest.mark.parametrize(
    ("fill", "middle"), [("none", np.nan), ("previous", 3), ("interpolate", 6)]
)
def test_files_are_dated_by_name_and_gaps_filled_on_request(tmp_path, fill, middle):
    GRID.rio.to_raster(tmp_path / "v6.1_2020-03-04_a.tif")
    (3 * GRID).rio.to_raster(tmp_path / "v6.1_2020078_b.tif")
    panel = by_week({"path": tmp_path / "v*{date}*.tif", "fill": fill})
    assert_array_equal(panel.grid("z")[0], [3, middle, 9])
    assert "2 of 6 values" in notes(panel)


@pytest.mark.parametrize("marker", [-9999, np.finfo("float32").min])
def test_an_undeclared_marker_enters_no_mean(marker):
    grid = image(np.array([[1, marker, 5, 5], [2, 3, 5, 5]], "float32"))
    message = refusal(counts=one_period("AB"), areas=HALVES, rasters={"z": grid})
    stated = float(message.partition("`nodata: ")[2].partition("`")[0])
    assert_array_equal(means({"path": grid, "nodata": stated}), [2, 5])
    assert means({"path": grid, "nodata": np.nan})[0] < -2000


def test_interpolated_values_serve_no_forecast(tmp_path):
    GRID.rio.to_raster(tmp_path / "2020-03-04.tif")
    panel = by_week({"path": tmp_path / "{date}.tif", "fill": "interpolate"})
    check_no_hindsight(panel, [], "A forecast")
    with pytest.raises(InputError, match="`fill: previous`"):
        check_no_hindsight(panel, ["z"], "A forecast")


def test_surface_temperature_by_the_worked_example():
    radiance, air = np.array(3.342e-4 * 28000 + 0.1), np.array([0.85, 1.3, 2.2])
    red = np.array([0.13, 0.13, 0.13])
    infrared = red * (1 + np.array([0.35, 0.1, 0.8])) / (1 - np.array([0.35, 0.1, 0.8]))
    found = surface_temperature(radiance, red, infrared, air, 774.8853, 1321.0789)
    assert found[0] == pytest.approx(27.5340, abs=1e-4)
    emissivity = np.array([0.979 - 0.035 * 0.13, 0.99])
    black_body = 774.8853 / np.expm1(1321.0789 / (found[1:] + 273.15))
    assert_allclose(0.85 * (emissivity * black_body + (1 - emissivity) * 2.2) + 1.3, radiance)


@pytest.mark.parametrize(
    ("satellite", "bands"), [(8, ("4", "5", "10")), (7, ("3", "4", "6_VCID_1"))]
)
def test_a_landsat_scene_without_its_clouds_and_fill(tmp_path, satellite, bands):
    red, infrared, thermal = bands
    clear, cloud = 0b1000000, 0b1000
    stored = {
        f"BAND_{red}": np.full((2, 4), 8250),
        f"BAND_{infrared}": np.full((2, 4), 11750),
        f"BAND_{thermal}": [[28000, 9000, 20000, 20000], [0, 28000, 20000, 20000]],
        "QUALITY_L1_PIXEL": [[clear, cloud, cloud, cloud], [clear, clear, cloud, cloud]],
    }
    entries = {"SPACECRAFT_ID": f"LANDSAT_{satellite}", "DATE_ACQUIRED": "2020-03-04"}
    for key, values in stored.items():
        image(np.array(values, np.uint16)).rio.to_raster(tmp_path / f"{key}.TIF")
        entries[f"FILE_NAME_{key}"] = f"{key}.TIF"
    for band in (red, infrared):
        entries |= {f"REFLECTANCE_MULT_BAND_{band}": 2e-5, f"REFLECTANCE_ADD_BAND_{band}": -0.1}
    entries |= {f"RADIANCE_MULT_BAND_{thermal}": 3.342e-4, f"RADIANCE_ADD_BAND_{thermal}": 0.1}
    lines = [f'  {key} = "{value}"\n' for key, value in (entries | {"SUN_ELEVATION": 30}).items()]
    (tmp_path / "scene_MTL.txt").write_text("".join(lines))
    air = rows("date transmittance upwelling downwelling", ("2020-03-04", 0.85, 1.3, 2.2))
    raster = {"path": tmp_path / "*_MTL.txt", "atmosphere": air}
    emitted = 774.8853 / np.expm1(1321.0789 / (27.5340 + 273.15))
    celsius = {8: 27.5340, 7: 1282.71 / np.log1p(666.09 / emitted) - 273.15}[satellite]
    assert_allclose(by_week(raster, weeks=1).grid("z")[:, 0], [celsius, np.nan], atol=2e-4)
    raster["atmosphere"] = air.assign(date="2020-03-05")
    message = refusal(counts=one_period("AB"), areas=HALVES, rasters={"z": raster})
    assert "needs one row for 2020-03-04" in message


@needs_data
def test_modis_over_toronto():
    truth = pd.read_csv(DATA / "toronto/raster/zonal_means.csv", dtype={"area": str})
    modis = {"path": "raster/MOD*_{date}.tif", "scale": 0.02, "offset": -273.15, "nodata": 0}
    counts = truth[["area", "date"]].assign(count=1, population=1)
    given = {"counts": counts, "areas": "areas.gpkg", "rasters": {"lst": modis}, "period": "day"}
    found = build(DATA / "toronto", **given).dataset["lst"].to_series()
    found = found[list(zip(truth["area"], pd.to_datetime(truth["date"]), strict=True))].to_numpy()
    has_cells = truth["cells"] > 0
    assert_allclose(found[has_cells], truth["lst_celsius"][has_cells], atol=1e-3)
