"""Tables with a column a period or a column an area, turned into rows of area and period."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data import limits
from covidst_dist.data.cells import Column, as_array
from covidst_dist.data.dates import is_date
from covidst_dist.data.file_settings import File
from covidst_dist.data.filters import matching
from covidst_dist.data.numbered import split
from covidst_dist.data.tables import Table, name_key


def from_period_columns(table: Table, own: File, value: str, week: str, period: str) -> Table:
    """Each value's columns are those whose header is its prefix and then a date or a number."""
    prefixes = own.values if isinstance(own.values, dict) else {value: ""}
    blocks = {name: _dated(table, prefix, period) for name, prefix in prefixes.items()}
    labels = list(dict.fromkeys(label for block in blocks.values() for label in block))
    stacked = {header for block in blocks.values() for header in block.values()}
    rest = [header for header in table.cells if header not in stacked]
    for name, block in blocks.items():
        first, *_, last = [*block.values()] * 2
        table.note(f"'{name}' is read from {counted(len(block), 'column')}, '{first}' to '{last}'.")
    columns = {name: [block.get(label) for label in labels] for name, block in blocks.items()}
    return _stacked(table, rest, week, labels, columns)


def from_area_columns(table: Table, own: File, value: str, area: str, keys: Sequence[str]) -> Table:
    """Every column is an area, but for the `keys` that date the rows or the one that names them."""
    if own.names:
        return _transposed(table, table.require(own.names, "names"), own, area)
    if not keys:
        raise InputError(
            f"{table.label} has a column an area, and none of its columns {listed(table.cells, 4)} "
            "is known to date the rows. Name it with `week: NAME` beside the file's `path`; or, if "
            "each row is another variable, name the column of their names with `names: NAME`."
        )
    areas = [header for header in table.cells if header not in keys]
    return _stacked(table, keys, area, areas, {value: areas})


def _dated(table: Table, prefix: str, period: str) -> dict[str, str]:
    """The header of each period's column."""
    start, found, others = name_key(prefix), {}, {}
    for header in table.cells:
        if name_key(header).startswith(start):
            label = name_key(header)[len(start) :].strip("_-:") if start else header
            if split(label, period) or is_date(label, table.spelling.date_format):
                found[label] = header
            else:
                others[label] = header
    if not found:
        raise InputError(
            f"{table.label}: no header is {f'{prefix!r} and then ' if prefix else ''}a date or the "
            f"number of a {period}. They are: {listed(table.cells, 20)}. If the dates follow other "
            "words, give those, as in `values: {count: cases_}`; for a header of two rows, add "
            "`header_rows: 2`."
        )
    shapes = set(map(_shape, found))
    if spoilt := [header for label, header in others.items() if _shape(label) in shapes]:
        raise InputError(
            f"{table.label}: these headers look like the other {period}s, but name none: "
            f"{listed(spoilt)}. Correct them, or leave them out with `drop`."
        )
    return found


def _shape(label: str) -> str:
    """A header's form, without its digits, separators and any mark of a footnote."""
    bare = re.sub(r"[\s_]*([(\[].*|provisional|[\W_]*)$", "", name_key(label))
    return re.sub(r"[\W_]+", " ", re.sub(r"\d+", "0", bare))


def _stacked(
    table: Table,
    repeated: Sequence[str],
    key: str,
    labels: Sequence[str],
    columns: Mapping[str, Sequence[str | None]],
) -> Table:
    height = len(table.rows)
    limits.check_limit(table.label, height * len(labels), limits.MOST_CELLS, "cells")
    label, row = np.divmod(np.arange(height * len(labels), dtype=np.int32), height)
    made = {name: _end_to_end(table, headers) for name, headers in columns.items()}
    made[key] = Column.of(labels).take(label)
    return table.only(repeated).take(row).with_columns(made)


def _end_to_end(table: Table, headers: Sequence[str | None]) -> Column:
    is_text = any(header is None or table.is_text(header) for header in headers)
    read, blank = table.arrow_text if is_text else table.arrow, Column.of([""] * len(table.rows))
    return Column(
        lambda: pa.concat_arrays([read(header) if header else blank.load() for header in headers]),
        is_text,
    )


def _transposed(table: Table, names: str, own: File, area: str) -> Table:
    labels = table.text(names)
    wanted = own.values if isinstance(own.values, dict) else {label: label for label in labels}
    areas = [header for header in table.cells if header != names]
    cells = Column.of(as_array(_end_to_end(table, areas).load()))
    columns = {area: Column.of(areas)}
    for name, label in wanted.items():
        is_row = matching(labels, [label]) if own.values else labels == label
        if is_row.sum() != 1:
            where = f": {table.locate(names, is_row)}" if is_row.any() else ""
            raise table.fault(
                names,
                f"{is_row.sum()} rows are called '{label}'{where}. Under `values`, name rows that "
                "stand once, or choose a column of unique names with `names`.",
            )
        columns[name] = cells.take(is_row.argmax() + len(labels) * np.arange(len(areas)))
    rows = np.flatnonzero([header != names for header in table.cells]) + 1
    return replace(table, cells=columns, rows=rows, flaws={}, row_word="column")
