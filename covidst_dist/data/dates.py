"""Dates as people write them. Day and month are told apart by the whole column, or by a setting."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow.compute as pc

from covidst_dist.core.arrays import Array
from covidst_dist.data.cells import Column, tested
from covidst_dist.data.periods import DAY
from covidst_dist.data.tables import Table

_TIME_OF_DAY = r"[T\s]+\d{1,2}:\d\d.*"
_SEPARATOR = re.compile(r"[-/.,_\s]+")
#: The name of the weekday, and the ends of 1st and of Sept.
_ORNAMENT = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", re.I
)
_ISO = "%Y %m %d"
_FORMATS = (
    _ISO,
    "%Y%m%d",
    *(f"{order} {year}" for order in ("%d %m", "%m %d") for year in ("%Y", "%y")),
    "%y %m %d",
    *(f"%d {month} {year}" for month in ("%b", "%B") for year in ("%Y", "%y")),
    *(f"{month} %d %Y" for month in ("%b", "%B")),
    "%d%b%Y",
    "%Y %b %d",
)
_SPREADSHEET = "excel"


def read_dates(table: Table, name: str) -> Array:
    """A column as days. Any time of day is dropped, with no change of time zone."""
    codes, texts = _without_times(table, name).coded(name)
    declared = table.spelling.date_format
    # One setting serves all tables, so those with ISO dates stay readable.
    forms = [_words(declared), _ISO] if declared else _FORMATS
    readings = {form: _read_until_failure(texts, form) for form in forms}
    best = max(readings.values(), key=len)
    if len(best) < len(texts):
        spelled = f" of the form {declared}" if declared else " written like the others"
        remedy = (
            'Write dates like 2020-03-01, or state their form, as in `date_format: "%d/%m/%Y"`, or '
            f"`date_format: {_SPREADSHEET}` for a spreadsheet's day numbers."
            if texts[len(best)]
            else f'Fill it in, or leave such rows out with `where: {{{name}: {{not: ""}}}}` beside '
            "the file's `path`."
        )
        where = table.locate(name, codes == len(best))
        raise table.fault(
            name, f"not a date{spelled if best or declared else ''}: {where}. {remedy}"
        )
    (form, best), *rivals = (item for item in readings.items() if len(item[1]) == len(texts))
    for other_form, other in [] if declared else rivals:
        if other != best:
            first = next(at for at, day in enumerate(best) if day != other[at])
            raise table.fault(
                name,
                f"'{texts[first]}' could be {best[first]} or {other[first]}. State the order under "
                f'`data`: `date_format: "{form.replace(" ", "/")}"` or '
                f'`date_format: "{other_form.replace(" ", "/")}"`.',
            )
    if not declared and form.startswith(("%d %m", "%m %d", "%y")):
        table.note(f"the dates in '{name}' fit only the form {form.replace(' ', '/')}.")
    return np.array(best, dtype=DAY)[codes]


def is_date(text: str, declared: str | None) -> bool:
    forms = [_words(declared), _ISO] if declared else _FORMATS
    return any(_read_until_failure([text], form) for form in forms)


def _without_times(table: Table, name: str) -> Table:
    """So that a line list has hundreds of distinct dates to read, and not millions."""
    cells = table.sound(name)
    if not (cells.is_text and tested(cells.read(), lambda it: pc.match_substring(it, ":")).any()):
        return table
    days = pc.replace_substring_regex(table.arrow(name), _TIME_OF_DAY, "")
    return table.with_columns({name: Column(lambda: days, is_text=True)})


def _words(text: str) -> str:
    text = re.sub(rf"{_TIME_OF_DAY}|[T\s]+%[HI].*|^%[aA]", "", text)
    return _SEPARATOR.sub(" ", _ORNAMENT.sub("", text)).strip()


def _read_until_failure(texts: Array | list[str], form: str) -> list[date]:
    days = []
    with suppress(ValueError, OverflowError, re.error):
        for text in texts:
            days.append(_read(text, form))
    return days


def _read(text: str, form: str) -> date:
    if form.lower() == _SPREADSHEET:
        return date(1899, 12, 30) + timedelta(int(float(text.replace(",", "."))))
    words = _words(text)
    # Without this, year and week number 202011 would pass as 1 January.
    if form == "%Y%m%d" and len(words) != len("20200301"):
        raise ValueError(words)
    return datetime.strptime(words, form).date()
