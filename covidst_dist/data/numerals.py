"""Numbers as people write them. A mark that could be decimal or grouping is never guessed."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted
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


def is_blank(table: Table, name: str, *, whole: bool = False) -> Array:
    """Which cells are empty, or hold a usual or declared marker of a missing value."""
    blank = table.has_text(name, _BLANKS) if table.is_text(name) else np.isnan(table.column(name))
    return blank | is_marked(table, name, *table.spelling.missing, whole=whole)


def is_marked(table: Table, name: str, *markers: str, whole: bool = False) -> Array:
    """Which cells hold one of the markers: its text in any case, or its number in any spelling."""
    marked, texts = np.zeros(len(table.rows), bool), set(map(cell_key, markers))
    if not markers or table.cells[name].is_computed:
        return marked
    cells = table.arrow(name)
    if not table.is_text(name):
        numbers = as_array(cells)
        wanted = [*_marker_values(markers), *(_parse(text, ".") for text in texts)]
        return np.isin(numbers, _in_any_precision(wanted)) | (np.isnan(numbers) & ("" in texts))
    # Millions of distinct measurements are ruled out at once, and the rest looked at one by one.
    maybe = ~as_array(pc.match_substring_regex(cells, r"^-?\d+([.,]\d+)?$"))
    for digits in {re.sub(r"\D", "", text).strip("0") for text in texts if _values(text)}:
        maybe |= as_array(pc.match_substring_regex(cells, f"^[-0.,]*{'[.,]?'.join(digits)}[0.,]*$"))
    suspects, wanted = table.take(maybe), _marker_values(markers)
    marked[maybe] = suspects.each(name, lambda text: cell_key(text) in texts, bool)
    if not wanted:
        return marked
    shares = np.zeros(len(marked))
    shares[maybe] = suspects.each(name, lambda text: _share_among(text, wanted), float)
    marked |= shares == 1
    # 99,000 is 99 or 99000, as the rest of its column decides.
    if ((shares > 0) & ~marked).any():
        marked |= np.isin(to_numbers(table, name, marked, whole=whole), wanted)
    return marked


def cell_key(text: str) -> str:
    """What two spellings of one cell have in common."""
    return without_zero_decimals(_plain(text).replace(" ", "").casefold())


def without_zero_decimals(text: str) -> str:
    """7 for 7.0, as a float column writes it; but 7.000 may be seven thousand."""
    return text if is_ambiguous(text) else re.sub(r"(?<=\d)[.,]0+$", "", text)


def is_ambiguous(text: str) -> bool:
    """Whether its one mark could be the decimal one, or group thousands."""
    return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text))


def to_numbers(table: Table, name: str, skipped: Array, *, whole: bool = False) -> Array:
    """A column as floats: NaN in the skipped cells, and in those that hold no finite number.

    `whole` says that it should hold counts, which tells what the comma in 1,234 is.
    """
    cells = table.arrow(name).filter(~skipped)
    numbers = np.full(len(skipped), np.nan)
    if not table.is_text(name):
        numbers[~skipped] = as_array(cells)
    elif (plain := _plain_numbers(table, cells)) is not None:
        numbers[~skipped] = plain
    else:
        coded = cells.dictionary_encode()
        distinct = _parse_distinct(table, name, as_array(coded.dictionary), whole)
        numbers[~skipped] = distinct[as_array(coded.indices)]
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def read_numbers(table: Table, name: str) -> Array:
    """A column that must hold numbers or blanks."""
    blank = is_blank(table, name)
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
    note_plausible_markers(table, name, blank)
    return numbers


def note_plausible_markers(table: Table, name: str, blank: Array) -> None:
    """A marker such as 99, meant for one column, may be a real value in another."""
    plausible = list(filter(_is_plausible, table.spelling.missing))
    if plausible and (cells := int(table.take(blank).each(name, _is_plausible, bool).sum())):
        table.note(
            f"`missing: [{', '.join(plausible)}]` blanks {counted(cells, 'cell')} of '{name}'. "
            "To apply it to one file alone, put it beside that file's `path`."
        )


def _is_plausible(text: str) -> bool:
    return any(value >= 0 for value in _values(text))


def likely_marker(values: Array) -> float | None:
    """A usual number for "no data", if one stands far from all other values."""
    least = np.fmin.reduce(values, None, initial=np.inf)
    is_usual = np.isclose(least, _MARKERS, rtol=1e-7, atol=0).any()
    if is_usual and not ((values > least) & (values < least / 2)).any():
        return float(least)
    vast = values[np.isfinite(values) & (np.abs(values) > _VAST)]
    return float(vast[0]) if len(vast) else None


def distinct_sample(cells: pa.Array) -> list[str]:
    """Up to a thousand distinct texts, from all along a column."""
    distinct = cells.take(np.arange(0, len(cells), 1 + len(cells) // 100_000)).unique()
    return distinct[:: 1 + len(distinct) // 1000].to_pylist()


def _point_is_decimal(table: Table, texts: Collection[str]) -> bool:
    """For a column that does not show its decimal mark, in a file that states none."""
    # Whatever writes twelve and a half as 12.500 also writes 950 as 950.000.
    is_padded = any(text.endswith("0") and is_ambiguous(text) for text in texts)
    # Semicolons come from the places where a point groups thousands.
    return table.separator != ";" and not (is_padded and _has_bare_number(texts))


def _has_bare_number(texts: Iterable[str]) -> bool:
    return any(re.fullmatch(r"[1-9]\d{0,2}", text) for text in texts)


def _plain_numbers(table: Table, cells: pa.Array) -> Array | None:
    """The usual column, in one step: numbers with no grouping and a known decimal mark."""
    sample = distinct_sample(cells)
    mark = table.spelling.decimal or _evident_decimal(sample)
    if mark is None and _point_is_decimal(table, sample):
        mark = "."
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    with suppress(pa.ArrowInvalid):
        with_points = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        return as_array(with_points.cast(pa.float64()))
    return None


def _parse_distinct(table: Table, name: str, texts: Array, whole: bool) -> Array:
    decimal: str | None = table.spelling.decimal
    readings = {mark: np.array([_parse(text, mark) for text in texts]) for mark in _GRAMMARS}
    if decimal:
        return readings[decimal]
    differs = (readings["."] < readings[","]) | (readings["."] > readings[","])
    decimal = _evident_decimal(texts)
    if decimal is None and differs.any():
        if _point_is_decimal(table, texts) and "," not in "".join(texts):
            return readings["."]
        others = (column.load() for column in table.cells.values() if column.is_text)
        decimal = _evident_decimal(text for cells in others for text in distinct_sample(cells))
        if decimal is None and whole and _is_grouped(table, texts):
            return np.fmax(*readings.values())
        if decimal is None:
            where = table.locate(name, table.text(name) == texts[differs][0])
            raise table.fault(
                name,
                f"{where} could hold a decimal mark or a thousands separator. State the decimal "
                'mark beside the file\'s `path`, or for all files under `data`: `decimal: "."` or '
                '`decimal: ","`.',
            )
    return readings[decimal or "."]


def _is_grouped(table: Table, counts: Array) -> bool:
    """Rates with three decimals would have them in every cell, or a comma among semicolons."""
    may_be_decimal = table.separator == ";" and "," in "".join(counts)
    return not may_be_decimal and _has_bare_number(counts)


def _evident_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark, if some numbers can be read with it alone and none with the other alone."""
    evident = set()
    for text in texts:
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(_plain(text))]
        if len(marks) == 1:
            evident.add(marks[0])
    return evident.pop() if len(evident) == 1 else None


def _values(text: str) -> set[float]:
    """What a text is with either decimal mark: no number, one, or two."""
    return {value for mark in _GRAMMARS if not np.isnan(value := _parse(text, mark))}


def _marker_values(markers: Iterable[str]) -> list[float]:
    """A marker such as 1.000 has no sure value, and is found by its text alone."""
    return [value for values in map(_values, markers) if len(values) == 1 for value in values]


def _in_any_precision(values: list[float]) -> Array:
    """A column of single precision holds -999.9 as -999.900024."""
    with np.errstate(over="ignore"):
        rounded = np.array(values, np.float32)
    # A long whole number would round to another, which may be a real value.
    is_fraction = np.array(values) % 1 > 0
    return np.concatenate([values, rounded[is_fraction | (np.abs(values) > _VAST)]])


def _share_among(text: str, wanted: Collection[float]) -> float:
    """Of the text's possible values. A code such as 09 has none."""
    values = set() if re.fullmatch(r"0\d+", text) else _values(text)
    return sum(value in wanted for value in values) / max(len(values), 1)


def _parse(text: str, decimal: str) -> float:
    text = _plain(text)
    if not _GRAMMARS[decimal].fullmatch(text):
        return np.nan
    return float(re.sub(rf"[^-+\deE{decimal}]", "", text).replace(",", "."))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
