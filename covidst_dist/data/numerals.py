"""Numbers as people write them. A mark that could be decimal or grouping is never guessed."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.data.tables import Table, by_distinct

#: What R, pandas, databases and spreadsheets write for a missing value.
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})
_GRAMMARS = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(\d*|[1-9]\d{{0,2}}([{grouping} '\u2019]\d{{3}})+)"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for decimal, grouping in (".,", ",.")
}


def is_blank(table: Table, name: str, missing: Collection[str] = ()) -> Array:
    """Which cells are empty, or hold a usual or declared marker of a missing value."""
    cells = table.column(name)
    if cells.dtype == object:
        blank = by_distinct(cells, lambda text: text.lower() in _BLANKS, bool)
    else:
        blank = np.isnan(cells)
    for marker in missing:
        blank |= is_marked(table, name, marker)
    return blank


def is_marked(table: Table, name: str, marker: str) -> Array:
    """Which cells hold a marker. -99 is also found as -99.0, and S as s."""

    def plain(text: str) -> str:
        return re.sub(r"(?<=\d)[.,]0+$", "", _plain(text).replace(" ", "").casefold())

    wanted = plain(marker)
    return by_distinct(table.text(name), lambda text: plain(text) == wanted, bool)


def to_numbers(table: Table, name: str, skipped: Array) -> Array:
    """A column as floats: NaN in the skipped cells, and in those that hold no finite number."""
    cells = table.column(name)
    numbers = np.full(len(cells), np.nan)
    if cells.dtype == object:
        codes, texts = pd.factorize(cells[~skipped])
        numbers[~skipped] = _parse_distinct(table, name, texts)[codes]
    else:
        numbers[~skipped] = cells[~skipped]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def read_numbers(table: Table, name: str, missing: Collection[str] = ()) -> Array:
    """A column that must hold numbers or blanks."""
    blank = is_blank(table, name, missing)
    numbers = to_numbers(table, name, blank)
    if (unread := np.isnan(numbers) & ~blank).any():
        raise table.fault(
            name,
            f"not a number: {table.locate(name, unread)}. Write plain numbers, list markers of "
            "missing values under `missing`, or list a column of labels under `categories`.",
        )
    return numbers


def _parse_distinct(table: Table, name: str, texts: Array) -> Array:
    decimal: str | None = table.spelling.decimal
    # Semicolons come from the places where a point groups thousands.
    point_is_decimal = decimal == "." or (decimal is None and table.separator != ";")
    if point_is_decimal and not re.search(r"[^-+.0-9eE]", "".join(texts)):
        with suppress(ValueError):
            return texts.astype(float)
    readings = {mark: np.array([_parse(text, mark) for text in texts]) for mark in _GRAMMARS}
    if decimal:
        return readings[decimal]
    differs = (readings["."] < readings[","]) | (readings["."] > readings[","])
    decimal = _evident_decimal(texts)
    if decimal is None and differs.any():
        if point_is_decimal and "," not in "".join(texts):
            return readings["."]
        others = (text for cells in table.cells.values() for text in pd.unique(cells))
        decimal = _evident_decimal(text for text in others if isinstance(text, str))
        if decimal is None:
            where = table.locate(name, table.text(name) == texts[differs][0])
            raise table.fault(
                name,
                f"{where} could hold a decimal mark or a thousands separator. State the decimal "
                'mark under `data`: `decimal: "."` or `decimal: ","`.',
            )
    return readings[decimal or "."]


def _evident_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark, if some numbers can be read with it alone and none with the other alone."""
    evident = set()
    for text in texts:
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(_plain(text))]
        if len(marks) == 1:
            evident.add(marks[0])
    return evident.pop() if len(evident) == 1 else None


def _parse(text: str, decimal: str) -> float:
    text = _plain(text)
    if not _GRAMMARS[decimal].fullmatch(text):
        return np.nan
    return float(re.sub(rf"[^-+\deE{decimal}]", "", text).replace(",", "."))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
