"""A GeoPackage that holds each polygon once, and shows any table by area as a layer."""

import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import geopandas
import pandas as pd
import pyogrio

from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import crs, polygons

#: Long-term releases of QGIS warn of any later version.
_VERSION = {"VERSION": "1.3"}


def on_polygons(panel: Panel, table: pd.DataFrame) -> geopandas.GeoDataFrame:
    """A table with an `area` column, in the map's own reference system."""
    shapes = polygons(panel)
    if shapes is None:
        raise InputError("The data has no polygons. Give a map as `areas` under `data`.")
    geometry = shapes[panel.areas.get_indexer(pd.Index(table["area"]))]
    return geopandas.GeoDataFrame(table, geometry=geometry, crs=crs(panel))


def write_geopackage(
    path: Path, areas: geopandas.GeoDataFrame, tables: Mapping[str, pd.DataFrame]
) -> None:
    with warnings.catch_warnings():
        # A map may declare no system, and ingest has said so.
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(areas, path, "areas", "GPKG", dataset_options=_VERSION)
    for name, table in tables.items():
        # As times they would lack the zone that the format demands.
        dates = dict.fromkeys(table.select_dtypes("datetime"), "date32[pyarrow]")
        pyogrio.write_dataframe(table.astype(dates), path, f"{name}_table", "GPKG", use_arrow=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE UNIQUE INDEX areas_by_id ON areas (area)")
        for name, table in tables.items():
            _add_view(database, name, list(table.columns), "name" in areas)


def _add_view(database: sqlite3.Connection, name: str, columns: list[str], has_names: bool) -> None:
    """A spatial view, as GDAL defines one."""
    shown = [f"t.{_quoted(column)}" for column in columns]
    if has_names and "name" not in columns:
        shown.insert(1, "areas.name")
    database.execute(
        f"CREATE VIEW {_quoted(name)} AS SELECT t.fid AS OGC_FID, areas.geom, {', '.join(shown)} "
        f"FROM {_quoted(f'{name}_table')} t JOIN areas ON areas.area = t.area"
    )
    database.execute(
        "INSERT INTO gpkg_contents (table_name, identifier, data_type, min_x, min_y, max_x, max_y, "
        "srs_id) SELECT :name, :name, data_type, min_x, min_y, max_x, max_y, srs_id "
        "FROM gpkg_contents WHERE table_name = 'areas'",
        {"name": name},
    )
    database.execute(
        "INSERT INTO gpkg_geometry_columns SELECT :name, column_name, geometry_type_name, srs_id, "
        "z, m FROM gpkg_geometry_columns WHERE table_name = 'areas'",
        {"name": name},
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
