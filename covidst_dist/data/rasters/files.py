"""The layers that one entry of `rasters` names."""

import glob
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.data.rasters.images import NO_DATE, from_points, layers_of, open_image
from covidst_dist.data.rasters.landsat import scene_layer
from covidst_dist.data.rasters.layers import Layer
from covidst_dist.data.rasters.settings import Raster
from covidst_dist.data.sources import Reader, expand_path

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods", ".parquet"}
_DATE = r"(?<!\d)(\d{4}[-_.]\d\d[-_.]\d\d|\d{7,8}|\d{4}[-_.]\d\d)(?!\d)"
#: By the number of digits: a date, a year and the day in it, or a month.
_DATE_FORMS = {8: "%Y%m%d", 7: "%Y%j", 6: "%Y%m"}


def open_layers(reader: Reader, name: str, raster: Raster) -> tuple[list[Layer], bool]:
    """The layers, and whether they come from tables, which list only the cells that have data."""
    if isinstance(raster.path, xr.Dataset | xr.DataArray):
        return layers_of(raster.path, raster, f"data.rasters.{name}"), False
    files = _files(reader, raster.path)
    if raster.atmosphere is not None:
        if None in files:
            raise InputError(
                f"`rasters: {name}:` has `atmosphere`, so its `path` names _MTL.txt files."
            )
        atmospheres = reader.table(raster.atmosphere, "atmosphere", "date", "transmittance")
        return [scene_layer(path, atmospheres) for path in files if path], False
    layers, is_table = [], False
    for path, day in files.items():
        if is_table := path is None or path.suffix.lower() in _TABLE_SUFFIXES:
            axes = [raster.x] if raster.x else ["x", "lon", "longitude", "easting"]
            table = reader.table(path or raster.path, f"rasters.{name}", *axes)
            image = from_points(table, raster, name)
            layers += layers_of(image, raster, table.label, day)
        elif path:
            layers += layers_of(open_image(path), raster, path.name, day)
    return layers, is_table


def _files(reader: Reader, source: object) -> dict[Path | None, np.datetime64]:
    """Each file, with the date that its name gives. None stands for a table in memory."""
    if not (isinstance(source, Path) and re.search(r"\*|(?<!\$)\{date\}", str(source))):
        return {reader.file(source): NO_DATE}
    pattern = str(expand_path(source, reader.base))
    pieces = re.split(r"(\*|\{date\})", pattern)
    wild = {"*": ".*?", "{date}": _DATE}
    form = re.compile("".join(wild.get(piece, re.escape(piece)) for piece in pieces))
    starred = "".join("*" if piece in wild else glob.escape(piece) for piece in pieces)
    names = sorted(glob.glob(re.sub(r"\*+", "*", starred)))
    if not names:
        raise InputError(f"No file matches {pattern}. Correct the pattern.")
    return {Path(name): _date_in(name, form) if "{date}" in pieces else NO_DATE for name in names}


def _date_in(name: str, form: re.Pattern[str]) -> np.datetime64:
    found = form.fullmatch(name)
    digits = re.sub(r"\D", "", found[1]) if found else ""
    try:
        return np.datetime64(datetime.strptime(digits, _DATE_FORMS[len(digits)]), "D")
    except (KeyError, ValueError):
        raise InputError(
            f"{Path(name).name} has no date in the place of {{date}}. It may be written "
            "2020-03-01, 20200301, 2020061 (the day of the year) or 2020-03."
        ) from None
