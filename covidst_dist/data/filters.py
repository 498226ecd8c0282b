"""The rows and columns of a file that its `where` and `drop` settings keep."""

import re
from collections.abc import Collection
from datetime import date

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data.dates import read_dates
from covidst_dist.data.file_settings import WEEKDAYS, Condition, File
from covidst_dist.data.numerals import cell_key, is_ambiguous, is_blank, is_marked, read_numbers
from covidst_dist.data.periods import weekday
from covidst_dist.data.tables import Table

_TRUTHS = {"true": "1", "false": "0"}


def filtered(table: Table, own: File) -> Table:
    for name, condition in own.where.items():
        header = table.require(name, "where")
        kept = _meets(table, header, condition)
        if not kept.any():
            raise table.fault(
                header,
                f"`where` keeps no row. The column holds {listed(table.coded(header)[1], 12)}.",
            )
        if not kept.all():
            rows = counted(len(kept), "row")
            table.note(f"`where` on '{header}' leaves out {(~kept).sum():,} of {rows}.")
        table = table.take(kept)
    for pattern in own.drop:
        if not (dropped := matching(list(table.cells), [pattern])).any():
            raise InputError(f"{table.label}: `drop` finds no column '{pattern}'. Correct it.")
        table = table.only(
            name for name, is_out in zip(table.cells, dropped, strict=True) if not is_out
        )
    return table


def matching(texts: Collection[str], patterns: Collection[str]) -> Array:
    """Which texts equal a pattern, but for case, spaces and a full stop. `*` is anything."""

    def key(text: str) -> str:
        return _TRUTHS.get(plain := cell_key(text).rstrip(".") or text, plain)

    keys = set(map(key, patterns))
    starred = "|".join(re.escape(it).replace(r"\*", ".*") for it in keys if "*" in it) or "(?!)"
    found = (it in keys or bool(re.fullmatch(starred, it)) for it in map(key, texts))
    return np.fromiter(found, bool, len(texts))


def _meets(table: Table, name: str, condition: Condition) -> Array:
    kept = np.ones(len(table.rows), bool)
    if condition.one_of:
        kept &= _holds(table, name, condition.one_of)
    if condition.none_of:
        kept &= ~_holds(table, name, condition.none_of)
    bounds = {np.greater_equal: condition.min, np.less_equal: condition.max}
    if condition.weekday or any(bound is not None for bound in bounds.values()):
        kept &= ~is_blank(table, name)
    for compare, bound in bounds.items():
        if isinstance(bound, date) and kept.any():
            kept[kept] = compare(read_dates(table.take(kept.copy()), name), np.datetime64(bound))
        elif isinstance(bound, float) and kept.any():
            kept[kept] = compare(read_numbers(table.take(kept.copy()), name), bound)
    if condition.weekday and kept.any():
        days = read_dates(table.take(kept.copy()), name)
        kept[kept] = weekday(days) == WEEKDAYS.index(condition.weekday)
    return kept


def _holds(table: Table, name: str, values: Collection[str]) -> Array:
    codes, texts = table.coded(name)
    found = np.zeros(len(codes), bool)
    # Only a whole number is sought by its value, since the codes 1.1 and 1.100 differ.
    is_unclear = np.fromiter(map(is_ambiguous, texts), bool, len(texts))[codes]
    for value in values:
        rows = matching(texts, [value])[codes]
        if is_unclear.any() and value.lstrip("-").isdigit():
            rows |= is_unclear & is_marked(table, name, value)
        if not rows.any():
            table.note(f"`where` finds no '{value}' in '{name}', among {listed(texts)}.")
        found |= rows
    return found
