"""The map: one valid polygon an area."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.ids import id_column, read_ids, sorted_ids
from covidst_dist.data.limits import check_size
from covidst_dist.data.projection import is_on_earth
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Table

_POLYGONAL = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


@dataclass(frozen=True, eq=False)
class Map:
    areas: pd.Index
    #: In the order of `areas`.
    shapes: Array
    crs: str | None
    #: The columns beside the polygons, in the file's order.
    table: Table


def read_map(reader: Reader) -> Map:
    source = reader.settings.areas
    frame = reader.frame(source)
    table = reader.table_of(frame, source, "areas")
    if getattr(frame, "active_geometry_name", None) is None:
        raise InputError(
            f"{table.label} has no polygons. `areas` takes a map; list a plain table under "
            "`covariates`."
        )
    check_size(len(frame))
    name = id_column(table, reader.key_names(source, "area"))
    ids = read_ids(table, name, reader.settings.id_width)
    if (repeated := pd.Index(ids).duplicated()).any():
        raise table.fault(
            name,
            f"more than one polygon has the id {listed(sorted_ids(ids[repeated]))}. Dissolve the "
            "parts of each area into one feature, or choose a column of unique ids.",
        )
    order = np.argsort(ids)
    shapes = _sound(frame.geometry.to_numpy()[order], ids[order], table.label, reader)
    return Map(sorted_ids(ids), shapes, _crs(frame.crs, table.label, reader), table)


def _crs(own: CRS | None, label: str, reader: Reader) -> str | None:
    declared = reader.settings.crs
    if own is None or not is_on_earth(own):
        return declared
    if reader.settings.map_unit_km or (
        declared and not own.equals(declared, ignore_axis_order=True)
    ):
        raise InputError(
            f"{label} declares its own reference system, {own.name}. Remove "
            f"`{'crs' if declared else 'map_unit_km'}` from `data`, or correct the file."
        )
    return own.to_string()


def _sound(shapes: Array, ids: Array, label: str, reader: Reader) -> Array:
    invalid = ~shapely.is_valid(shapes) & np.isin(shapely.get_type_id(shapes), _POLYGONAL)
    if invalid.any():
        reasons = zip(ids[invalid], shapely.is_valid_reason(shapes[invalid]), strict=True)
        faults = listed((f"{area} ({reason})" for area, reason in reasons), 5)
        if not reader.settings.repair_polygons:
            raise InputError(
                f"{label} has invalid polygons, whose neighbours cannot be trusted: {faults}. Mend "
                "them, or add `repair_polygons: true` under `data`."
            )
        # Coordinates that are not finite cannot be repaired, and leave no polygon.
        finite = np.array([np.isfinite(shapely.get_coordinates(s)).all() for s in shapes[invalid]])
        broken = np.where(finite, shapes[invalid], None)
        shapes[invalid] = shapely.make_valid(broken, method="structure", keep_collapsed=False)
        reader.notes.append(f"{label}: repaired the invalid polygons of {faults}.")
    shapeless = ~np.isin(shapely.get_type_id(shapes), _POLYGONAL) | shapely.is_empty(shapes)
    if shapeless.any():
        raise InputError(
            f"{label} has no polygon for {listed(ids[shapeless])}: the shape is empty, a point, a "
            "line or a mixture. Give each area a polygon, or remove it."
        )
    return shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
