"""Each entry of `rasters` as a table by area, or by area and period."""

from collections import defaultdict

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data import projection
from covidst_dist.data.by_period import needed
from covidst_dist.data.cells import Column
from covidst_dist.data.hindsight import INTERPOLATED
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.limits import check_size
from covidst_dist.data.maps import Map
from covidst_dist.data.periods import DAY, Calendar
from covidst_dist.data.rasters.files import open_layers
from covidst_dist.data.rasters.layers import Lattice, Layer
from covidst_dist.data.rasters.settings import Raster
from covidst_dist.data.rasters.zonal import zonal_sums
from covidst_dist.data.settings import Window
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Origin, table_from_columns
from covidst_dist.data.weeks import limited_span


def raster_table(
    reader: Reader, name: str, area_map: Map, counts: Keyed, calendar: Calendar | None
) -> Keyed:
    raster = reader.settings.rasters[name]
    origin = Origin(f"rasters.{name}", reader.settings, reader.notes)
    layers, is_table = open_layers(reader, name, raster)
    fills_gaps = raster.gaps == "nearest" or (raster.gaps is None and is_table)
    is_dated = [not np.isnat(layer.day) for layer in layers]
    if len(layers) > 1 and not all(is_dated):
        origin.note(f"its {len(layers)} undated files are pooled. `{{date}}` in `path` dates them.")
    keys = {"area": np.asarray(area_map.areas)}
    if all(is_dated) and "week" in counts.keys:
        calendar = needed(calendar, origin.label)
        weeks, layers = _periods(origin, layers, counts, calendar, reader.settings.weeks)
        daily = _by_day(origin, layers, area_map, raster, fills_gaps)
        values = _by_period(origin, daily, weeks, calendar, raster)
        keys = {"area": np.tile(keys["area"], len(weeks)), "week": weeks.repeat(len(keys["area"]))}
    else:
        daily = _by_day(origin, layers, area_map, raster, fills_gaps)
        values = (daily.sum(skipna=False) if raster.over_time == "sum" else daily.mean()).to_numpy()
    if gaps := int(np.isnan(values).sum()):
        lacking = area_map.areas[np.isnan(np.atleast_2d(values)).any(axis=0)]
        origin.note(
            f"no data for {gaps:,} of {values.size:,} values, in {listed(lacking)}. `gaps: "
            "nearest` fills them in space, and `fill: previous` in time."
        )
    columns = [(name, Column.computed(values.ravel()))]
    table = table_from_columns(origin, columns, np.arange(values.size) + 1)
    looks_ahead = raster.fill == "interpolate" and "week" in keys
    return Keyed(table, {}, keys, hindsight={name: INTERPOLATED} if looks_ahead else {})


def _periods(
    origin: Origin, layers: list[Layer], counts: Keyed, calendar: Calendar, window: Window | None
) -> tuple[Array, list[Layer]]:
    """The periods from the first layer or count to the last that is fitted, and their layers."""
    days, counted_weeks = np.array([layer.day for layer in layers]), counts.ends
    dates, last = calendar.date_of(days), counted_weeks.max()
    if window and window[1]:
        last = min(last, max(np.datetime64(window[1]), counted_weeks.min()))
    if not (dates <= last).any():
        raise InputError(
            f"{origin.label} starts on {days.min()}, after the last counts ({last}). Check its "
            "dates."
        )
    weeks = limited_span(min(dates.min(), counted_weeks.min()), last, calendar.period, origin.label)
    return weeks, [layer for layer, date in zip(layers, dates, strict=True) if date <= last]


def _by_day(
    origin: Origin, layers: list[Layer], area_map: Map, raster: Raster, fills_gaps: bool
) -> pd.DataFrame:
    """Means by day and area. The tiles or hours of one day are pooled."""
    day, days = pd.factorize(pd.DatetimeIndex([it.day for it in layers]), use_na_sentinel=False)
    check_size(len(area_map.areas), len(layers))
    # A tile's nearest cell counts only where no tile covers the area.
    total, weight = np.zeros((2, 2, len(days), len(area_map.areas)))
    on_lattice: dict[Lattice, list[int]] = defaultdict(list)
    for at, layer in enumerate(layers):
        on_lattice[layer.lattice].append(at)
    for lattice, members in on_lattice.items():
        sums = zonal_sums(
            _projected(area_map, layers[members[0]]),
            [layers[at] for at in members],
            by_overlap=raster.cells == "overlap",
            fills_gaps=fills_gaps,
            is_degrees=bool(lattice.crs and CRS(lattice.crs).is_geographic),
        )
        if raster.over_time == "sum" and not days.hasnans and len(set(day[members])) < len(members):
            raise InputError(f"{origin.label} has several layers a day. Give daily sums to add up.")
        for kind, is_kind in enumerate((~sums.is_nearest, sums.is_nearest)):
            np.add.at(total[kind], day[members], sums.total * is_kind)
            np.add.at(weight[kind], day[members], sums.weight * is_kind)
    if not weight.any():
        raise InputError(
            f"{origin.label} has no data in or near any area. Check that it covers the map, and "
            "its `crs`, `x`, `y` and `nodata`."
        )
    own, nearest = total / np.where(weight > 0, weight, np.nan)
    if borrowed := int((np.isnan(own) & ~np.isnan(nearest)).any(axis=0).sum()):
        origin.note(f"the nearest cell serves {counted(borrowed, 'area')} with no cell of data.")
    return pd.DataFrame(np.where(np.isnan(own), nearest, own), days)


def _projected(area_map: Map, layer: Layer) -> Array:
    theirs, ours = layer.lattice.crs, area_map.crs
    if (theirs is None) != (ours is None):
        lacking = layer.label if ours else area_map.table.label
        raise InputError(
            f"{lacking} declares no reference system, so the map cannot be laid on the raster. "
            f"Add `crs: EPSG:27700` or the like, {'beside its `path`' if ours else 'under `data`'}."
        )
    if not (theirs and ours) or CRS(theirs) == CRS(ours):
        return area_map.shapes
    return shapely.transform(area_map.shapes, lambda xy: projection.transform(xy, ours, theirs))


def _by_period(
    origin: Origin, daily: pd.DataFrame, weeks: Array, calendar: Calendar, raster: Raster
) -> Array:
    """By period and area."""
    grouped = daily.groupby(np.searchsorted(weeks, calendar.date_of(daily.index.to_numpy(DAY))))
    values = grouped.mean().reindex(range(len(weeks)))
    if raster.over_time == "sum":
        days = grouped.count().reindex(range(len(weeks)))
        values = (values * days).where(days.eq(calendar.length(weeks), axis=0))
    if raster.fill == "none":
        return values.to_numpy()
    filled = values.ffill() if raster.fill == "previous" else values.interpolate()
    gaps = (filled.notna() & values.isna()).sum().sum()
    origin.note(f"`fill: {raster.fill}` supplies {gaps:,} of {values.size:,} values.")
    return filled.to_numpy()
