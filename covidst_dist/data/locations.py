"""One point an area, in projected kilometres, for the models that use distance."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel
from covidst_dist.data import projection
from covidst_dist.data.maps import Map
from covidst_dist.data.settings import DataSettings

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries

_DECLARE = (
    "Add `crs: EPSG:27700` or the like under `data`, or for a plain drawing `map_unit_km: 1` with "
    "the length of its unit."
)


def with_locations(
    panel: Panel, area_map: Map | None, settings: DataSettings, notes: list[str]
) -> Panel:
    """The panel with `location_km`, or else with the reason in `no_locations`."""
    crs = area_map.crs if area_map else settings.crs
    if points := settings.points:
        xy = np.column_stack([_coordinate(panel, name) for name in (points.x, points.y)])
        located = _located(panel, xy, points.crs or crs, settings.map_unit_km, notes)
        if area_map and (crs or not points.crs):
            _check_near_polygons(xy, points.crs, area_map)
        return located
    if area_map is None:
        return panel
    xy = shapely.get_coordinates(shapely.point_on_surface(area_map.shapes))
    try:
        return _located(panel, xy, crs, settings.map_unit_km, notes)
    except InputError as flaw:
        # Most models need no distances, so only those that do are refused.
        reason = f"{area_map.table.label} gives no distances. {flaw}"
        return Panel(panel.dataset.assign_attrs(no_locations=reason))


def to_km(places: "GeoDataFrame | GeoSeries", panel: Panel) -> Array:
    """Places in the plane of `panel.locations`. A polygon stands for one point inside it."""
    _ = panel.locations
    shapes = places.geometry.to_numpy()
    if (blank := shapely.is_missing(shapes) | shapely.is_empty(shapes)).any():
        raise InputError(f"These places have no geometry: {listed(places.index[blank])}.")
    xy, attrs = shapely.get_coordinates(shapely.point_on_surface(shapes)), panel.dataset.attrs
    is_declared = projection.is_on_earth(places.crs)
    if "map_unit_km" in attrs or "location_crs" not in attrs:
        if is_declared:
            raise InputError(
                "The areas have no reference system, so places that have one cannot be set among "
                "them. Declare it with `crs` under `data`, or give the places in the map's units."
            )
        return xy * attrs.get("map_unit_km", 1)
    if not is_declared:
        raise InputError(
            "The places have no reference system. Declare it, as in `places.set_crs('EPSG:4326')`."
        )
    return projection.in_km(xy, places.crs, attrs["location_crs"])


def _located(
    panel: Panel, xy: Array, crs: str | None, unit_km: float | None, notes: list[str]
) -> Panel:
    attrs: dict[str, object]
    if crs:
        plane = projection.plane_for(xy, crs)
        km, attrs = projection.in_km(xy, crs, plane), {"location_crs": plane}
        if (error := projection.distortion(xy, crs, plane)) > projection.MOST_DISTORTION:
            notes.append(f"The map is so wide that distances on it are up to {error:.0%} off.")
    elif unit_km:
        km = xy * unit_km
        attrs = {"location_crs": f"map units of {unit_km:g} km", "map_unit_km": unit_km}
    else:
        raise InputError(f"The coordinates have no reference system. {_DECLARE}")
    # To the millimetre, so that a projection's last bits do not change the panel's digest.
    located = panel.dataset.assign(location_km=(("area", "axis"), km.round(6)))
    return Panel(located.assign_attrs(attrs))


def _coordinate(panel: Panel, name: str) -> Array:
    values = panel.grid(name)
    if values.dtype == object:
        raise InputError(f"`points` needs numbers, but column '{name}' holds labels.")
    least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if (unclear := least != most).any():
        raise InputError(
            f"`points` needs one value of '{name}' for each area, but it is blank or changes by "
            f"week for {listed(panel.areas[unclear])}. Correct it, or remove `points`."
        )
    return least


def _check_near_polygons(xy: Array, crs: str | None, area_map: Map) -> None:
    """Swapped columns or a wrong system put most points far from their own areas."""
    if crs and area_map.crs:
        xy = projection.transform(xy, crs, area_map.crs)
    reach = np.sqrt(shapely.area(area_map.shapes))
    far = ~shapely.dwithin(area_map.shapes, shapely.points(xy), reach)
    if far.mean() > 0.5:
        raise InputError(
            f"Most `points` lie far from their polygons in {area_map.table.label}: "
            f"{listed(area_map.areas[far])}. Check their `crs`, and that x is east and y is north."
        )
