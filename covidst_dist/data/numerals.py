"""Numbers as people write them. A mark that could be decimal or grouping is never guessed."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covidst_dist.core.arrays import Array
from covidst_dist.data.cells import Column, as_array
from covidst_dist.data.tables import Table

#: What R, pandas, databases and spreadsheets write for a missing value.
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})
_MARKERS = (-999, -999.9, -9999, -9999.9, -32767, -32768, -99999, -999999)
#: Images mark gaps with the largest float of single precision, or one near it.
_VAST = 1e30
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
    blank = table.has_text(name, _BLANKS) if table.is_text(name) else np.isnan(table.column(name))
    return blank | is_marked(table, name, *missing)


def is_marked(table: Table, name: str, *markers: str) -> Array:
    """Which cells hold one of the markers. -99 is also found as -99.0, and S as s."""
    marked, wanted = np.zeros(len(table.rows), bool), set(map(cell_key, markers))
    if not markers or table.cells[name].is_computed:
        return marked
    cells = table.arrow(name)
    # Millions of distinct measurements are ruled out at once, and the rest looked at one by one.
    if table.is_text(name):
        maybe = ~as_array(pc.match_substring_regex(cells, r"^-?\d+([.,]\d+)?$"))
        for key in filter(None, wanted):
            maybe |= as_array(pc.starts_with(cells, key))
    else:
        maybe = np.isnan(numbers := as_array(cells))
        maybe |= np.isin(numbers, [_parse(key, ".") for key in wanted])
    marked[maybe] = table.take(maybe).each(name, lambda text: cell_key(text) in wanted, bool)
    return marked


def cell_key(text: str) -> str:
    """What two spellings of one cell have in common."""
    return re.sub(r"(?<=\d)[.,]0+$", "", _plain(text).replace(" ", "").casefold())


def to_numbers(table: Table, name: str, skipped: Array) -> Array:
    """A column as floats: NaN in the skipped cells, and in those that hold no finite number."""
    cells = table.arrow(name).filter(~skipped)
    numbers = np.full(len(skipped), np.nan)
    if not table.is_text(name):
        numbers[~skipped] = as_array(cells)
    elif (plain := _plain_numbers(table, cells)) is not None:
        numbers[~skipped] = plain
    else:
        coded = cells.dictionary_encode()
        distinct = _parse_distinct(table, name, as_array(coded.dictionary))
        numbers[~skipped] = distinct[as_array(coded.indices)]
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def read_numbers(table: Table, name: str, missing: Collection[str] = ()) -> Array:
    """A column that must hold numbers or blanks."""
    blank = is_blank(table, name, missing)
    if table.is_text(name) and pc.all(pc.ends_with(table.arrow(name).filter(~blank), "%")).as_py():
        bare = pc.utf8_rtrim(table.arrow(name), "% \N{NARROW NO-BREAK SPACE}")
        table = table.with_columns({name: Column(lambda: bare, is_text=True)})
        table.note(f"column '{name}' is in per cent, and 8% is read as 8.")
    numbers = to_numbers(table, name, blank)
    if (unread := np.isnan(numbers) & ~blank).any():
        raise table.fault(
            name,
            f"not a number: {table.locate(name, unread)}. Write plain numbers, list markers of "
            "missing values under `missing`, or list a column of labels under `categories`.",
        )
    return numbers


def likely_marker(values: Array) -> float | None:
    """A usual number for "no data", if one stands far from all other values."""
    least = np.fmin.reduce(values, None, initial=np.inf)
    if least in _MARKERS and not ((values > least) & (values < least / 2)).any():
        return float(least)
    vast = values[np.isfinite(values) & (np.abs(values) > _VAST)]
    return float(vast[0]) if len(vast) else None


def distinct_sample(cells: pa.Array) -> list[str]:
    """Up to a thousand distinct texts, from all along a column."""
    distinct = cells.take(np.arange(0, len(cells), 1 + len(cells) // 100_000)).unique()
    return distinct[:: 1 + len(distinct) // 1000].to_pylist()


def _point_is_decimal(table: Table) -> bool:
    # Semicolons come from the places where a point groups thousands.
    decimal = table.spelling.decimal
    return decimal == "." or (decimal is None and table.separator != ";")


def _plain_numbers(table: Table, cells: pa.Array) -> Array | None:
    """The usual column, in one step: numbers with no grouping and a known decimal mark."""
    mark = table.spelling.decimal or _evident_decimal(distinct_sample(cells))
    if mark is None and _point_is_decimal(table):
        mark = "."
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    with suppress(pa.ArrowInvalid):
        with_points = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        return as_array(with_points.cast(pa.float64()))
    return None


def _parse_distinct(table: Table, name: str, texts: Array) -> Array:
    decimal: str | None = table.spelling.decimal
    readings = {mark: np.array([_parse(text, mark) for text in texts]) for mark in _GRAMMARS}
    if decimal:
        return readings[decimal]
    differs = (readings["."] < readings[","]) | (readings["."] > readings[","])
    decimal = _evident_decimal(texts)
    if decimal is None and differs.any():
        if _point_is_decimal(table) and "," not in "".join(texts):
            return readings["."]
        others = (column.load() for column in table.cells.values() if column.is_text)
        decimal = _evident_decimal(text for cells in others for text in distinct_sample(cells))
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
