"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import Counter
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError

from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.data import limits
from covidst_dist.data.cells import Column
from covidst_dist.data.formats import layout
from covidst_dist.data.tables import Origin, Table, name_key, number_as_text, table_from_columns

#: About the most that a cell takes in a sheet's XML.
_BYTES_A_CELL = 40


def read_workbook(path: Path, origin: Origin, wanted: layout.Wanted, sheet: str | None) -> Table:
    try:
        _check_extent(path, origin.label)
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as book,
        ):
            name = _chosen_sheet(book, sheet, wanted, origin.label)
            values = _rows(book, name)
        if len(book.sheet_names) > 1:
            origin.note(f"read the sheet '{name}'.")
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{origin.label} cannot be read as a workbook: {error}. Save it again, with no "
            "password. If it is really text, state `format: csv` beside its `path`."
        ) from None
    records = [[_text(cell, origin.spelling.decimal) for cell in row] for row in values]
    span, header = layout.find_header(records[: layout.HEADER_WITHIN_ROWS], wanted)
    kinds = {at: layout.filler(records[at], len(header)) for at in range(span.stop, len(records))}
    layout.note_skipped(origin, span.start, Counter(filter(None, kinds.values())))
    rows = [at for at, kind in kinds.items() if kind is None]
    columns = (
        (name, Column.of([records[row][at] for row in rows])) for at, name in enumerate(header)
    )
    return table_from_columns(origin, columns, np.array(rows) + 1)


def _chosen_sheet(
    book: CalamineWorkbook, sheet: str | None, wanted: layout.Wanted, label: str
) -> str:
    """The named sheet, or else the only one with a column of ids or dates."""
    names = book.sheet_names
    if sheet is not None:
        for name in names:
            if name_key(name) == name_key(sheet):
                return name
        raise InputError(f"{label}: {unknown('sheet', sheet, names)}")

    def has_keys(name: str) -> bool:
        scores = (
            layout.likeness([*map(str, row)], wanted.keys)
            for row in _rows(book, name, layout.HEADER_WITHIN_ROWS)
        )
        return max(scores, default=(False, 0)) > (True, 1)

    likely = names if len(names) == 1 else list(filter(has_keys, names)) or names
    if len(likely) > 1:
        raise InputError(
            f"{label} has the sheets {listed(likely, 20)}. Choose one, as in "
            f"`{{path: {label}, sheet: {likely[0]}}}`."
        )
    return likely[0]


def _rows(book: CalamineWorkbook, name: str, most: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)


def _check_extent(path: Path, label: str) -> None:
    """A sheet is read as a full rectangle, which one stray cell can make vast."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            letters, rows = corner.groups() if corner else (b"", b"0")
            columns = reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)
            cells = max(columns * int(rows), member.file_size // _BYTES_A_CELL)
            limits.check_limit(label, cells, limits.MOST_SHEET_CELLS, "cells from A1 in a sheet")


def _text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        return number_as_text(cell).replace(".", decimal or ".")
    return cell.isoformat() if isinstance(cell, date) else str(cell)
