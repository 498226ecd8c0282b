"""Layers from GeoTIFF and other images, from NetCDF and Zarr, and from tables of grid points."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rioxarray
import xarray as xr
from pyproj import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.data import limits
from covidst_dist.data.dates import read_dates
from covidst_dist.data.keyed import groups
from covidst_dist.data.numerals import likely_marker, read_numbers
from covidst_dist.data.periods import DAY
from covidst_dist.data.rasters.layers import Layer, Window, lattice_of
from covidst_dist.data.rasters.settings import Raster
from covidst_dist.data.tables import Table

NO_DATE = np.datetime64("NaT", "D")
_AXES = (("x", "y"), ("lon", "lat"), ("longitude", "latitude"), ("easting", "northing"))
_IN_DEGREES = ("lon", "longitude")
_UNREADABLE = (RasterioError, OSError, ValueError, KeyError)


def open_image(path: Path) -> xr.DataArray | xr.Dataset:
    """Lazily, with the file's own no-data value, scale and offset applied."""
    try:
        if path.suffix.lower() == ".zarr":
            return xr.open_zarr(path, decode_coords="all", chunks=None)
        if path.suffix.lower() in {".nc", ".nc4"}:
            return xr.open_dataset(path, decode_coords="all", cache=False)
        with warnings.catch_warnings():
            warnings.simplefilter("error", NotGeoreferencedWarning)
            image: Any = rioxarray.open_rasterio(path, mask_and_scale=True, cache=False)
        return image[0] if isinstance(image, list) else image
    except (*_UNREADABLE, NotGeoreferencedWarning) as error:
        raise InputError(
            f"{path.name} cannot be read as a raster. Give a whole GeoTIFF, NetCDF file or the "
            f"like, with its place on the Earth. The reader says: {error}"
        ) from None


def layers_of(
    source: xr.DataArray | xr.Dataset, raster: Raster, label: str, day: np.datetime64 = NO_DATE
) -> list[Layer]:
    """A layer for each time in the source, or else one that is dated `day`."""
    image = _variable(source, raster, label)
    x, y = _axes([str(dim) for dim in image.dims if dim in image.coords], raster, label)
    crs = _crs(image.rio.crs, raster, x, label)
    if crs and CRS(crs).is_geographic and image[x].max() > 180 + abs(image[x].diff(x)).max():
        image = image.assign_coords({x: (image[x] + 180) % 360 - 180})
    image = _in_order(_in_order(image, x, 1), y, -1)
    lattice = lattice_of(image[x].values, image[y].values[::-1], crs, label)
    if raster.band:
        if raster.band > image.sizes.get("band", 1):
            raise InputError(f"{label} has no band {raster.band}. Correct `band`.")
        image = image.isel(band=raster.band - 1, missing_dims="ignore")
    times = [dim for dim in image.dims if image[dim].dtype.kind == "M"][:1]
    image = image.squeeze([d for d, size in image.sizes.items() if size == 1 and d not in times])
    if extra := [dim for dim in image.dims if dim not in {x, y, *times}]:
        raise InputError(
            f"{label} has several layers along {listed(extra)}, which are no ordinary dates. "
            "Choose one of several bands with `band: 1`, or save one layer for each date."
        )

    def read(at: dict[Any, int], window: Window) -> Array:
        try:
            part = image.variable.isel({**at, y: window[0], x: window[1]})
            values = part.transpose(y, x).values.astype(float)
        except _UNREADABLE as error:
            raise InputError(f"{label} is damaged: {error}. Fetch it again.") from None
        if raster.nodata is None and (marker := likely_marker(values)):
            raise InputError(
                f"{label} holds {marker:.9g}, which looks like a marker of no data. Beside its "
                f"`path`, add `nodata: {marker:.9g}`; or `nodata: .nan` if it is a real value."
            )
        return _in_units(values, image, raster)

    if not times:
        return [Layer(label, day, lattice, partial(read, {}))]
    days = image[times[0]].values.astype(DAY)
    return [Layer(label, it, lattice, partial(read, {times[0]: at})) for at, it in enumerate(days)]


def from_points(table: Table, raster: Raster, name: str) -> xr.DataArray:
    """A table with a row for each cell's centre, and perhaps for each date, as an image."""
    x, y = _axes(list(table.cells), raster, table.label)
    values = read_numbers(table, table.require(raster.variable or name, "variable"))
    coords, places = {}, []
    if dated := table.find("date", "time", "day"):
        coords["time"], place = np.unique(read_dates(table, dated), return_inverse=True)
        places.append(place)
    for axis in (y, x):
        coords[axis], place = _even_axis(table, axis)
        places.append(place)
    shape = [len(it) for it in coords.values()]
    limits.check_limit(table.label, int(np.prod(shape, dtype=float)), limits.MOST_CELLS, "cells")
    group, first = groups(*places)
    if len(first) < len(group):
        where = table.locate(x, np.bincount(group)[group] > 1)
        raise table.fault(x, f"a point has more than one row: {where}. Date the rows in `date`.")
    image = np.full(shape, np.nan)
    image[tuple(places)] = values
    return xr.DataArray(image, coords, list(coords))


def _even_axis(table: Table, name: str) -> tuple[Array, Array]:
    """The evenly spaced centres among which a column's values lie, and the place of each."""
    unmarked = table.spelling.model_copy(update={"missing": []})
    values = read_numbers(replace(table, spelling=unmarked), name)
    if np.isnan(values).any():
        raise table.fault(name, f"a coordinate is blank: {table.locate(name, np.isnan(values))}.")
    distinct = np.sort(pd.unique(values))
    if len(distinct) < 2:
        return distinct, np.zeros(len(values), int)
    gaps = np.diff(distinct)
    steps = np.round(gaps / gaps.min())
    if np.abs(gaps / gaps.min() - steps).max() > 0.2 or steps.sum() > 100 * len(distinct):
        raise table.fault(
            name, "the points lie on no even grid. Give them in the grid's own system."
        )
    centres = np.linspace(distinct[0], distinct[-1], int(steps.sum()) + 1)
    return centres, np.append(0, steps.cumsum()).astype(int)[np.searchsorted(distinct, values)]


def _variable(source: xr.DataArray | xr.Dataset, raster: Raster, label: str) -> xr.DataArray:
    if isinstance(source, xr.DataArray):
        return source
    names = [str(name) for name, values in source.data_vars.items() if values.ndim >= 2]
    if raster.variable is None and len(names) != 1:
        raise InputError(f"{label} has the variables {listed(names)}. Choose one with `variable`.")
    if raster.variable not in {None, *names}:
        raise InputError(f"{label}: {unknown('variable', raster.variable, names)}")
    return source[raster.variable or names[0]]


def _axes(names: list[str], raster: Raster, label: str) -> tuple[str, str]:
    spelled = {name.lower(): name for name in names}
    for x, y in [(raster.x, raster.y)] if raster.x and raster.y else _AXES:
        if x.lower() in spelled and y.lower() in spelled:
            return spelled[x.lower()], spelled[y.lower()]
    raise InputError(
        f"{label} has no known axes among {listed(names) or 'its coordinates'}. Name them with `x` "
        "and `y`. A rotated or curved grid must first be resampled to an upright one."
    )


def _crs(own: Any, raster: Raster, x: str, label: str) -> str | None:
    if own and raster.crs and not CRS(own).equals(raster.crs, ignore_axis_order=True):
        raise InputError(
            f"{label} declares its own reference system, {CRS(own).name}. Remove `crs`."
        )
    crs = own or raster.crs or (x.lower() in _IN_DEGREES and "EPSG:4326")
    return CRS(crs).to_wkt() if crs else None


def _in_order(image: xr.DataArray, axis: str, direction: int) -> xr.DataArray:
    steps = np.diff(image[axis].values) * direction
    if (steps < 0).all():
        return image.isel({axis: slice(None, None, -1)})
    return image.sortby(axis, ascending=direction > 0) if (steps < 0).any() else image


def _in_units(values: Array, image: xr.DataArray, raster: Raster) -> Array:
    """The settings speak of the numbers as stored, and replace the file's own scale and offset."""
    if raster.nodata is None and raster.scale is None and raster.offset is None:
        return values
    scale, offset = image.encoding.get("scale_factor", 1), image.encoding.get("add_offset", 0)
    stored = (values - offset) / scale
    if (scale, offset) != (1, 0) and np.dtype(image.encoding.get("dtype", float)).kind in "iu":
        stored = stored.round()
    if raster.nodata is not None:
        stored[np.isclose(stored, raster.nodata, rtol=1e-7, atol=0)] = np.nan
    scale = scale if raster.scale is None else raster.scale
    return stored * scale + (offset if raster.offset is None else raster.offset)
