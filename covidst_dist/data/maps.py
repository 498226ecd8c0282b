"""The map: one valid polygon an area."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.derived import with_derived
from covidst_dist.data.file_settings import options
from covidst_dist.data.filters import filtered
from covidst_dist.data.ids import id_column, is_excluded, read_ids, sorted_ids
from covidst_dist.data.limits import check_size
from covidst_dist.data.projection import is_on_earth
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Table

_POLYGONAL = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)
_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION


@dataclass(frozen=True, eq=False)
class Map:
    areas: pd.Index
    #: In the order of `areas`.
    shapes: Array
    crs: str | None
    #: The columns beside the polygons, in the order of `areas`.
    table: Table
    id_column: str
    id_width: int | None

    def names(self, column: str) -> pd.Index:
        name = self.table.require(column, "match")
        names = pd.Index(read_ids(self.table, name, self.id_width), dtype=object)
        if (repeated := names.duplicated()).any():
            problem = f"`match` needs unique names, but these repeat: {listed(names[repeated])}."
            raise self.table.fault(name, problem)
        return names


def read_map(reader: Reader) -> Map:
    source, settings = reader.settings.areas, reader.settings
    frame = reader.frame(source)
    table = reader.table_of(frame, source, "areas")
    if getattr(frame, "active_geometry_name", None) is None:
        raise InputError(
            f"{table.label} has no polygons. `areas` takes a map; list a plain table under "
            "`covariates`."
        )
    check_size(len(frame))
    table = filtered(table, options(source))
    name = id_column(table, reader.key_names(source, "area"))
    table = _without_excluded(table, name, settings)
    ids = read_ids(table, name, settings.id_width)
    order = np.argsort(ids, kind="stable")
    table, ids = table.take(order), ids[order]
    shapes = _sound(frame.geometry.to_numpy()[table.rows - 1], ids, table.label, reader)
    if (repeated := pd.Index(ids).duplicated()).any():
        named = listed(sorted_ids(ids[repeated]))
        if not options(source).dissolve:
            raise table.fault(
                name,
                f"more than one polygon has the id {named}. If they are parts of one area, add "
                "`dissolve: true` beside the map's `path`; if not, choose a column of unique ids.",
            )
        table.note(f"dissolved the polygons that share an id: {named}.")
        table, shapes = _dissolved(table, shapes, np.flatnonzero(~repeated))
    crs = _crs(frame.crs, table.label, reader)
    table = with_derived(table, options(source).derive, settings)
    return Map(sorted_ids(ids), shapes, crs, table, name, settings.id_width)


def _without_excluded(table: Table, name: str, settings: DataSettings) -> Table:
    ids = table.text(name)
    if not settings.exclude or not (is_out := is_excluded(ids, settings)).any():
        return table
    if is_out.all():
        raise table.fault(name, "`exclude` leaves no polygon. Exclude fewer ids.")
    table.note(f"left out the polygons under `exclude`: {listed(ids[is_out])}.")
    return table.take(~is_out)


def _dissolved(table: Table, shapes: Array, starts: Array) -> tuple[Table, Array]:
    """One row and one shape for each run of rows. Columns that differ within a run are dropped."""
    leading = np.repeat(starts, np.diff(starts, append=len(shapes)))
    codes = {name: table.coded(name)[0] for name in table.cells if name not in table.flaws}
    shared = [name for name, it in codes.items() if (it == it[leading]).all()]
    if dropped := [name for name in table.cells if name not in shared]:
        table.note(f"left out the columns that differ between parts: {listed(dropped)}.")
    wholes = [shapely.union_all(parts) for parts in np.split(shapes, starts[1:])]
    return table.only(shared).take(starts), np.array(wholes, dtype=object)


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
    # Clipping leaves collections, in which stray lines and points stand beside the polygons.
    for at in np.flatnonzero(shapely.get_type_id(shapes) == _COLLECTION):
        parts = shapely.get_parts(shapely.get_parts(shapes[at]))
        is_polygon = shapely.get_type_id(parts) == _POLYGONAL[0]
        if is_polygon.all() or reader.settings.repair_polygons:
            shapes[at] = shapely.MultiPolygon(parts[is_polygon].tolist())
            reader.notes.append(f"{label}: kept the polygons in the collection of {ids[at]}.")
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
            "line or a mixture. Give each area a polygon, or list it under `exclude`. "
            "`repair_polygons: true` keeps the polygons of a mixture."
        )
    return shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
