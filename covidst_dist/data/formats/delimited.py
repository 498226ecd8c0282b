"""Delimited text, as people and spreadsheets save it, read a block of lines at a time."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data import limits
from covidst_dist.data.cells import TEXT, Column, tested, tidied
from covidst_dist.data.formats import layout
from covidst_dist.data.scratch import Scratch
from covidst_dist.data.tables import Origin, Table, table_from_columns

BLOCK_CHARACTERS = 16_000_000
#: A block is parsed in up to four shares side by side, each larger than this.
_SHARE_BYTES = 1_000_000
_SEPARATORS = ",;\t|"
_CODED = pa.dictionary(pa.int32(), pa.string())
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def zipped_tables(path: Path) -> list[str]:
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        names = (name for name in archive.namelist() if not name.startswith("__MACOSX"))
        return [name for name in names if name.lower().endswith((".csv", ".tsv"))]
    return []


def read_delimited(path: Path, origin: Origin, wanted: layout.Wanted) -> Table:
    label, encoding = origin.label, origin.spelling.encoding
    try:
        with _open(path, label) as file, io.TextIOWrapper(file, encoding) as text:
            return _parse(_Lines(text, label), origin, wanted)
    except csv.Error as error:
        raise InputError(f"{label} is not a CSV table ({error}). Check its quotes.") from None
    except UnicodeError:
        raise InputError(
            f"{label} is not {encoding} text. Save it as CSV in UTF-8, or state its encoding under "
            "`data`, such as `encoding: cp1252` or `encoding: utf-16`. For another kind of file, "
            "state `format: excel` or `format: parquet` beside its `path`."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{label} cannot be read: {error}. Check the file.") from None


def _open(path: Path, label: str) -> Any:
    if path.suffix.lower() != ".zip":
        return _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
    if len(names := zipped_tables(path)) != 1:
        raise InputError(
            f"{label} must hold one CSV table, not {listed(names) or 'none'}. Unzip it."
        )
    with zipfile.ZipFile(path) as archive:
        return archive.open(names[0])


@dataclass
class _Lines:
    """A text by line or by block, within the limits."""

    text: TextIO
    label: str
    #: Lines that were read ahead.
    waiting: list[str] = field(default_factory=list)
    characters: int = 0

    def line(self) -> str:
        if self.waiting:
            return self.waiting.pop(0)
        line = self._counted(self.text.readline(limits.MOST_LINE_CHARACTERS + 1))
        limits.check_limit(self.label, len(line), limits.MOST_LINE_CHARACTERS, "characters a line")
        return line

    def block(self) -> str:
        ahead, self.waiting = self.waiting, []
        return "".join([*ahead, self._counted(self.text.read(BLOCK_CHARACTERS)), self.line()])

    def _counted(self, text: str) -> str:
        self.characters += len(text)
        limits.check_limit(self.label, self.characters, limits.MOST_FILE_BYTES, "bytes of text")
        return text


@dataclass
class _Body:
    """Parses the lines below the header."""

    label: str
    separator: str
    header: list[str]
    positions: list[int]
    lines_read: int
    #: Whether to keep each distinct text once, as suits the few columns of a line list.
    is_coded: bool
    skipped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.width = max((at + 1 for at, name in enumerate(self.header) if name), default=0)

    def regular(self, block: str) -> tuple[list[pa.Array], Array] | None:
        """The cells and line numbers of a block in which every line is one whole row."""
        has_odd_quotes = '"' in block and (block.count('"') % 2 or f'{self.separator} "' in block)
        if has_odd_quotes or not self.positions:
            return None
        content, names = block.encode(), list(map(str, range(len(self.header))))
        read = [names[at] for at in self.positions]
        try:
            parsed = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    block_size=len(content) // 4 + _SHARE_BYTES, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    ignore_empty_lines=False,
                    newlines_in_values='"' in block,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(read, _CODED if self.is_coded else TEXT),
                    include_columns=read,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if parsed.num_rows != np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")) + (
            not block.endswith("\n")
        ):
            return None
        columns = [tidied(column.combine_chunks()) for column in parsed.columns]
        is_filler = np.ones(parsed.num_rows, bool)
        for at, cells in zip(self.positions, columns, strict=True):
            if at and is_filler.any():
                is_filler &= tested(cells, lambda it: pc.equal(it, ""))
        if is_filler.any():
            lines, suspects = block.split("\n"), np.flatnonzero(is_filler)
            records = _records((lines[at] for at in suspects), self.separator)
            is_filler[suspects] = list(map(self._is_filler, records))
            columns = [cells.filter(~is_filler) for cells in columns]
        self.lines_read += parsed.num_rows
        return columns, np.flatnonzero(~is_filler) + self.lines_read - parsed.num_rows + 1

    def irregular(self, block: str, more: Iterator[str]) -> tuple[list[pa.Array], Array]:
        """The same for any block. A quoted cell may run on into `more`."""
        lines = io.StringIO(block).readlines()
        reader = _records(chain(lines, more), self.separator, strict=True)
        records, rows = [], []
        for record in reader:
            if not self._is_filler(record):
                rows.append(self.lines_read + reader.line_num)
                self._check_width(record, rows[-1])
                records.append(record)
            if reader.line_num >= len(lines):
                break
        self.lines_read += reader.line_num
        columns = [pa.array([record[at] for record in records], TEXT) for at in self.positions]
        columns = [cells.dictionary_encode() if self.is_coded else cells for cells in columns]
        return list(map(tidied, columns)), np.array(rows, dtype=np.int64)

    def _is_filler(self, record: list[str]) -> bool:
        if kind := layout.filler(record, self.width):
            self.skipped[kind] += 1
        return kind is not None

    def _check_width(self, record: list[str], row: int) -> None:
        if len(record) < self.width or "".join(record[len(self.header) :]).strip():
            raise InputError(
                f"{self.label}, line {row}: the header has {self.width} columns but this line has "
                f"{len(record)}: {listed(repr(cell[:40]) for cell in record)}. Give it one cell a "
                f"column, quote cells that hold {self.separator!r}, or remove the line."
            )


def _parse(lines: _Lines, origin: Origin, wanted: layout.Wanted) -> Table:
    body, titles = _below_header(lines, wanted)
    pieces: dict[int, list[Callable[[], pa.Array]]] = {at: [] for at in body.positions}
    rows, scratch = [np.empty(0, np.int32)], None
    while block := lines.block():
        columns, numbers = body.regular(block) or body.irregular(block, iter(lines.line, ""))
        limits.check_limit(origin.label, body.lines_read, limits.MOST_ROWS, "rows")
        rows.append(numbers.astype(np.int32))
        if len(block) >= BLOCK_CHARACTERS and not body.is_coded:
            scratch = scratch or Scratch()
        for at, cells in zip(body.positions, columns, strict=True):
            pieces[at].append(scratch.keep_cells(cells) if scratch else partial(pa.array, cells))
    layout.note_skipped(origin, titles, body.skipped)
    numbers = np.concatenate(rows)
    unread: list[Callable[[], pa.Array]] = [partial(pa.repeat, pa.scalar("", TEXT), len(numbers))]
    named = (
        (name, Column(partial(_whole, pieces.get(at, unread)), is_text=True))
        for at, name in enumerate(body.header)
    )
    return table_from_columns(origin, named, numbers, body.separator)


def _whole(pieces: list[Callable[[], pa.Array]]) -> pa.Array:
    return pa.concat_arrays([load() for load in pieces])


def _below_header(lines: _Lines, wanted: layout.Wanted) -> tuple[_Body, int]:
    top = [lines.line().removeprefix("\N{BYTE ORDER MARK}")]
    top += islice(iter(lines.line, ""), layout.HEADER_WITHIN_ROWS)

    def likeness(separator: str) -> tuple[bool, int]:
        # Line by line, so that a stray quote in a title hides nothing.
        records: Iterator[list[str]] = (
            next(_records([line[:100_000]], separator), []) for line in top
        )
        return max(layout.likeness(record, wanted.keys) for record in records)

    separator = max(_SEPARATORS, key=likeness)
    reader = _records(top, separator)
    records, ends = [], [0]
    for record in reader:
        records.append(record)
        ends.append(reader.line_num)
    span, header = layout.find_header(records, wanted)
    lines.waiting = top[ends[span.stop] :]
    body = _Body(
        lines.label,
        separator,
        header,
        wanted.positions(header),
        ends[span.stop],
        wanted.only is not None,
    )
    return body, span.start


def _records(lines: Any, separator: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
