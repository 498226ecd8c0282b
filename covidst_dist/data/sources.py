"""Finding and opening what the settings point to."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import xarray as xr

from covidst_dist.core.errors import InputError, listed
from covidst_dist.data import limits
from covidst_dist.data.file_settings import File, Spelling, Url, options
from covidst_dist.data.formats.delimited import read_delimited, zipped_tables
from covidst_dist.data.formats.frames import read_parquet, table_from_frame
from covidst_dist.data.formats.layout import Wanted
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.tables import Origin, Table

_PARQUET_SUFFIXES = (".parquet", ".pq", ".geoparquet")
_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys(_PARQUET_SUFFIXES, "parquet"),
    **dict.fromkeys((".gpkg", ".shp", ".dbf", ".geojson", ".json", ".fgb", ".zip"), "map"),
    **dict.fromkeys((".gml", ".kml", ".gdb", ".sqlite", ".topojson"), "map"),
    **dict.fromkeys((".rds", ".rda", ".rdata", ".dta", ".sav", ".sas7bdat", ".pdf"), "unread"),
}


def expand_path(path: str | Path, base: Path) -> Path:
    """A path from a sweep file: relative to `base`, with `${NAME}` taken from the environment."""

    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise InputError(
                f"The path {path} needs the environment variable {match[1]}, which is not set. "
                f"Set it to the folder that holds the data: export {match[1]}=/path/to/data"
            )
        # A shell's relative folder starts from where the user stands, not from the sweep file.
        is_root = match.start() == 0
        given = os.environ[match[1]]
        return os.path.abspath(os.path.expanduser(given)) if is_root else given

    return base / os.path.expanduser(re.sub(r"\$\{(\w+)\}", value, str(path)))


@dataclass(frozen=True)
class Reader:
    """Opens the sources of one `data:` block, and collects notes on what was repaired."""

    settings: DataSettings
    base: Path
    notes: list[str] = field(default_factory=list)
    _downloads: dict[Url, tuple[TemporaryDirectory[str], Path]] = field(default_factory=dict)

    def path(self, source: Any) -> Path | None:
        """Where a source is on this machine, or None if it is in memory or at a URL."""
        given = options(source).path
        if not isinstance(given, Path):
            return None
        path = expand_path(given, self.base)
        if not os.path.exists(path):
            raise InputError(
                f"The file {path} does not exist. Correct the path; a relative one starts from "
                f"{self.base.resolve()}."
            )
        return path

    def file(self, source: Any) -> Path | None:
        """The same, with a URL fetched once and kept until `close`."""
        url = options(source).path
        if not isinstance(url, Url):
            return self.path(source)
        if url not in self._downloads:
            from covidst_dist.data.download import download

            folder = TemporaryDirectory(prefix="covidst-")
            self._downloads[url] = folder, Path(folder.name)
            self._downloads[url] = folder, download(url, Path(folder.name))
        return self._downloads[url][1]

    def close(self) -> None:
        while self._downloads:
            self._downloads.popitem()[1][0].cleanup()

    def key_names(self, source: Any, role: str) -> list[str]:
        """What a source may call its `area` or `week` column, the likeliest first."""
        own, period = options(source), self.settings.period
        if name := getattr(own, role):
            return [name]
        names = [getattr(self.settings.columns, role), role]
        if role == "week" and (period != "week" or own.daily or own.line_list):
            names = [*["date", "day"] * (names[0] == role and period != "month"), *names]
            names += [period, "date", "day"]
        return names

    def table(self, source: Any, setting: str, *keys: str) -> Table:
        """A source as a table. Its header has an area or week column, or one of the `keys`."""
        path, own = self.file(source), options(source)
        kind = path and (own.format or _FORMATS.get(path.suffix.lower(), "csv"))
        if path is None or (kind == "map" and not zipped_tables(path)):
            return self.table_of(self.frame(source), source, setting)
        if kind == "unread":
            raise InputError(f"{path.name} is in a format that is not read. Save it as CSV.")
        limits.check_limit(path.name, path.stat().st_size, limits.MOST_FILE_BYTES, "bytes")
        origin, wanted = self._origin(source, setting), self._wanted(source, keys)
        if kind == "excel":
            from covidst_dist.data.formats.workbooks import read_workbook

            return read_workbook(path, origin, wanted, own.sheet)
        if kind == "parquet":
            return read_parquet(path, origin)
        return read_delimited(path, origin, wanted)

    def table_of(self, frame: pd.DataFrame, source: Any, setting: str) -> Table:
        return table_from_frame(self._origin(source, setting), frame)

    def frame(self, source: Any) -> pd.DataFrame:
        """A source that is in memory or in a map file."""
        path, own = self.file(source), options(source)
        if path is not None:
            is_stated = "encoding" in own.model_fields_set
            return _read_map_file(path, own.layer, own.encoding if is_stated else None)
        if isinstance(own.path, xr.Dataset | xr.DataArray):
            return xr.merge([own.path]).to_dataframe()
        if not isinstance(own.path, pd.DataFrame):
            raise InputError("A panel serves as `counts` only. Give a table or a map here.")
        return own.path

    def _origin(self, source: Any, setting: str) -> Origin:
        path = self.file(source)
        return Origin(path.name if path else f"data.{setting}", self._spelling(source), self.notes)

    def _wanted(self, source: Any, keys: tuple[str, ...]) -> Wanted:
        own, strata = options(source), self.settings.strata
        names = [*self.key_names(source, "area"), *self.key_names(source, "week"), *keys]
        needed = [*own.where, "year", self._spelling(source).year, strata and strata.by]
        only = [name for name in needed if isinstance(name, str)] if own.line_list else None
        return Wanted([own.names] if own.names else names, own.header_rows, only)

    def _spelling(self, source: Any) -> Spelling:
        names = set(Spelling.model_fields)
        own = source.model_dump(include=names, exclude_unset=True) if type(source) is File else {}
        return Spelling(**self.settings.model_dump(include=names) | own)


def _read_map_file(path: Path, layer: str | None, encoding: str | None) -> pd.DataFrame:
    import geopandas
    from shapely.errors import ShapelyError

    try:
        if path.suffix.lower() in _PARQUET_SUFFIXES:
            return geopandas.read_parquet(path)
        if path.suffix.lower() in {".feather", ".arrow"}:
            return geopandas.read_feather(path)
        if layer is None:
            layers = geopandas.list_layers(path).dropna()["name"].tolist()
            if len(layers) > 1:
                raise InputError(
                    f"{path.name} has the layers {listed(layers)}. Choose one, as in "
                    f"`areas: {{path: {path.name}, layer: {layers[0]}}}`."
                )
            layer = layers[0] if layers else None
        return geopandas.read_file(path, layer=layer, encoding=encoding)
    except InputError:
        raise
    except (RuntimeError, OSError, ValueError, ShapelyError) as error:
        raise InputError(
            f"{path.name} cannot be read as a map. Give a whole GeoPackage, shapefile or GeoJSON "
            f"file. The reader says: {error}"
        ) from None
