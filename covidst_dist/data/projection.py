"""From coordinates in a reference system to a plane in kilometres."""

import numpy as np
from pyproj import CRS, Proj, Transformer

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError

#: A projection that stretches or shrinks distances by more than this does not measure them.
MOST_DISTORTION = 0.02
_DEGREES = "EPSG:4326"


def is_on_earth(crs: str | CRS | None) -> bool:
    """Some files name a system that only says that there is none."""
    return crs is not None and (CRS(crs).is_geographic or CRS(crs).is_projected)


def transform(xy: Array, source: str | CRS, target: str) -> Array:
    """Rows of east and north, whatever order the systems give their axes."""
    transformer = Transformer.from_crs(source, target, always_xy=True)
    return np.column_stack(transformer.transform(*xy.T.tolist()))


def in_km(xy: Array, source: str | CRS, plane: str) -> Array:
    _degrees(xy, source)
    return transform(xy, source, plane) * CRS(plane).axis_info[0].unit_conversion_factor / 1000


def plane_for(xy: Array, source: str) -> str:
    """The points' own projection if it keeps distances there, else one centred on them."""
    if CRS(source).is_projected and distortion(xy, source, source) <= MOST_DISTORTION:
        return source
    lon, lat = np.radians(_degrees(xy, source).T)
    # A mean of directions is right across the 180th meridian and the poles.
    around = (np.cos(lat) * np.exp(1j * lon)).mean()
    lon, lat = np.degrees([np.angle(around), np.arctan2(np.sin(lat).mean(), abs(around))])
    return f"+proj=aeqd +lat_0={lat:.2f} +lon_0={lon:.2f} +datum=WGS84 +units=m"


def distortion(xy: Array, source: str, plane: str) -> float:
    """The largest relative error of a short distance on the plane, at any of the points."""
    factors = Proj(plane).get_factors(*_degrees(xy, source).T.tolist())
    return float(np.abs(np.array([factors.tissot_semimajor, factors.tissot_semiminor]) - 1).max())


def _degrees(xy: Array, source: str | CRS) -> Array:
    degrees = transform(xy, source, _DEGREES)
    if (astray := ~(np.abs(degrees) <= [360, 90]).all(axis=1)).any():
        x, y = xy[astray][0]
        raise InputError(
            f"The point ({x:.10g}, {y:.10g}) is no place on Earth in {CRS(source).name}. Check "
            "the reference system, its unit, and that x is east and y is north."
        )
    return degrees
