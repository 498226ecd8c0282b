"""Finding and opening what the settings point to."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.delimited import read_delimited
from covidst_dist.data.settings import DataSettings, File, Spelling
from covidst_dist.data.tables import Table, table_from_frame

_MAP_SUFFIXES = {".gpkg", ".shp", ".geojson", ".json", ".fgb", ".zip"}
_UNREAD_SUFFIXES = {".xlsx", ".xls", ".ods", ".parquet", ".rds"}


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

    def path(self, source: Any) -> Path | None:
        """Where a source is, or None if it is in memory."""
        given = source.path if isinstance(source, File) else source
        if not isinstance(given, Path):
            return None
        path = expand_path(given, self.base)
        if not os.path.exists(path):
            raise InputError(
                f"The file {path} does not exist. Correct the path; a relative one starts from "
                f"{self.base.resolve()}."
            )
        return path

    def key_names(self, source: Any, role: str) -> list[str]:
        """What a source may call its `area` or `week` column, the likeliest first."""
        own = getattr(source, role) if isinstance(source, File) else None
        return [own] if own else [getattr(self.settings.columns, role), role]

    def table(self, source: Any, setting: str, *keys: str) -> Table:
        """A source as a table. Its header has an area or week column, or one of the `keys`."""
        path = self.path(source)
        if path is None or path.suffix.lower() in _MAP_SUFFIXES:
            return self.table_of(self.frame(source), source, setting)
        if path.suffix.lower() in _UNREAD_SUFFIXES:
            raise InputError(f"{path.name} is in a format that is not read. Save it as CSV.")
        names = [*self.key_names(source, "area"), *self.key_names(source, "week"), *keys]
        return read_delimited(path, path.name, self._spelling(source), names)

    def table_of(self, frame: pd.DataFrame, source: Any, setting: str) -> Table:
        path = self.path(source)
        label = path.name if path else f"data.{setting}"
        if frame.empty:
            raise InputError(f"{label} has no rows of data. Check that it is the right one.")
        return table_from_frame(label, frame, self._spelling(source))

    def frame(self, source: Any) -> pd.DataFrame:
        """A source that is in memory or in a map file."""
        path = self.path(source)
        if path is not None:
            return _read_map_file(path, source.layer if isinstance(source, File) else None)
        if isinstance(source, xr.Dataset):
            return source.to_dataframe()
        if not isinstance(source, pd.DataFrame):
            raise InputError("A panel serves as `counts` only. Give a table or a map here.")
        return source

    def _spelling(self, source: Any) -> Spelling:
        names = set(Spelling.model_fields)
        own = source.model_dump(include=names, exclude_unset=True) if type(source) is File else {}
        return Spelling(**self.settings.model_dump(include=names) | own)


def _read_map_file(path: Path, layer: str | None) -> pd.DataFrame:
    import geopandas
    from shapely.errors import ShapelyError

    try:
        if layer is None:
            layers = geopandas.list_layers(path).dropna()["name"].tolist()
            if len(layers) > 1:
                raise InputError(
                    f"{path.name} has the layers {listed(layers)}. Choose one, as in "
                    f"`areas: {{path: {path.name}, layer: {layers[0]}}}`."
                )
            layer = layers[0] if layers else None
        return geopandas.read_file(path, layer=layer)
    except (RuntimeError, OSError, UnicodeError, ShapelyError) as error:
        raise InputError(
            f"{path.name} cannot be read as a map. Give a whole GeoPackage, shapefile or GeoJSON "
            f"file. The reader says: {error}"
        ) from None
