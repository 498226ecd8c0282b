"""Delimited text, as people and spreadsheets save it."""

import csv
import gzip
import io
import zlib
from array import array
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.chunks import CHUNK_CELLS
from covidst_dist.data.limits import MOST_TEXT_BYTES
from covidst_dist.data.settings import Spelling
from covidst_dist.data.tables import Table, by_distinct, name_key, table_from_columns

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50


def read_delimited(path: Path, label: str, spelling: Spelling, keys: Collection[str]) -> Table:
    """Read a table whose header is the line that names one of the `keys`."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            file.seek(MOST_TEXT_BYTES)
            if file.read(1):
                raise InputError(
                    f"{label} is past the limit of {MOST_TEXT_BYTES:,} bytes of text. Remove the "
                    "columns or weeks that are not needed."
                )
            file.seek(0)
            with io.TextIOWrapper(file, spelling.encoding) as lines:
                return _parse(lines, label, spelling, keys)
    except csv.Error as error:
        raise InputError(f"{label} is not a CSV table ({error}). Check its quotes.") from None
    except UnicodeError:
        raise InputError(
            f"{label} is not {spelling.encoding} text. Save it as CSV in UTF-8, or state its "
            "encoding under `data`, such as `encoding: cp1252` or `encoding: utf-16`."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{label} cannot be read: {error}. Check the file.") from None


def _parse(lines: Iterator[str], label: str, spelling: Spelling, keys: Collection[str]) -> Table:
    top = [next(lines, "").removeprefix("\N{BYTE ORDER MARK}")]
    top += islice(lines, _HEADER_WITHIN_LINES - 1)
    skipped, separator = _find_header(top, keys)
    reader = csv.reader(
        chain(top[skipped:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    header = next(reader, [])
    width = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    chunks, rows = [], array("q")
    cells: list[str] = []
    for record in reader:
        if not "".join(record).strip():
            continue
        row = skipped + reader.line_num
        if len(record) != width:
            if len(record) < width or "".join(record[len(header) :]).strip():
                raise InputError(
                    f"{label}, line {row}: the header has {width} columns but this line has "
                    f"{len(record)}: {listed(repr(cell[:40]) for cell in record)}. Give it one "
                    f"cell a column, quote cells that hold {separator!r}, or remove the line."
                )
            record = record[:width]
        cells += record
        rows.append(row)
        if len(cells) >= CHUNK_CELLS:
            chunks.append(_shared(cells))
            cells = []
    if not rows:
        raise InputError(f"{label} has no rows of data. Check that it is the right file.")
    chunks.append(_shared(cells))
    columns = (
        (header[at], np.concatenate([it[at::width] for it in chunks])) for at in range(width)
    )
    return table_from_columns(label, columns, np.array(rows), spelling, separator)


def _shared(cells: list[str]) -> Array:
    """Equal texts as one object, since a long table's ids and dates would fill the memory."""
    return by_distinct(np.array(cells, dtype=object), str)


def _find_header(lines: list[str], keys: Collection[str]) -> tuple[int, str]:
    """The number of lines above the header, and the separator."""
    wanted = set(map(name_key, keys))

    def likeness(choice: tuple[int, str]) -> tuple[bool, int]:
        cells = next(csv.reader([lines[choice[0]]], delimiter=choice[1], skipinitialspace=True))
        names = [name_key(cell) for cell in cells if cell.strip()]
        return not wanted.isdisjoint(names), len(names)

    choices = [(at, separator) for at in range(len(lines)) for separator in _SEPARATORS]
    return max(choices, key=likeness, default=(0, ","))
