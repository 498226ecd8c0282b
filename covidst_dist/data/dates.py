"""Dates as people write them. Day and month are told apart by the whole column, or by a setting."""

import re
from datetime import date, datetime

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.data.tables import Table

_TIME_OF_DAY = re.compile(r"[T\s]+\d{1,2}:\d\d.*")
_SEPARATOR = re.compile(r"[-/.,\s]+")
_ISO_WEEK = "ISO week"
_FORMATS = (
    _ISO_WEEK,
    "%Y %m %d",
    "%Y%m%d",
    *(f"{order} {year}" for order in ("%d %m", "%m %d") for year in ("%Y", "%y")),
    "%y %m %d",
    *(f"%d {month} {year}" for month in ("%b", "%B") for year in ("%Y", "%y")),
    *(f"{month} %d %Y" for month in ("%b", "%B")),
    "%d%b%Y",
)


def read_dates(table: Table, name: str) -> Array:
    """A column as days. Any time of day is dropped, with no change of time zone."""
    codes, texts = pd.factorize(table.text(name))
    declared = table.spelling.date_format
    readings = {form: _read_until_failure(texts, form) for form in _FORMATS}
    if declared:
        # One setting serves all tables, so those with ISO dates stay readable.
        readings = {"%Y %m %d": readings["%Y %m %d"]}
        stated = _read_until_failure(texts, _words(declared))
        readings = {declared: stated} | ({} if len(stated) == len(texts) else readings)
    best = max(readings.values(), key=len)
    if len(best) < len(texts):
        spelled = f" of the form {declared}" if declared else " written like the others"
        raise table.fault(
            name,
            f"not a date{spelled if best or declared else ''}: "
            f"{table.locate(name, codes == len(best))}. Write each week as a date like 2020-03-01 "
            'or an ISO week like 2020-W10, or state the form, as in `date_format: "%d/%m/%Y"`. '
            "Week numbers and a spreadsheet's day numbers are not dates.",
        )
    (form, best), *rivals = (item for item in readings.items() if len(item[1]) == len(texts))
    for other_form, other in rivals:
        if other != best:
            first = next(at for at, day in enumerate(best) if day != other[at])
            raise table.fault(
                name,
                f"'{texts[first]}' could be {best[first]} or {other[first]}. State the order under "
                f'`data`: `date_format: "{form.replace(" ", "/")}"` or '
                f'`date_format: "{other_form.replace(" ", "/")}"`.',
            )
    return np.array(best, dtype="datetime64[D]")[codes]


def _words(text: str) -> str:
    return _SEPARATOR.sub(" ", re.sub(r"[T\s]+%H.*", "", _TIME_OF_DAY.sub("", text))).strip()


def _read_until_failure(texts: Array, form: str) -> list[date]:
    days = []
    for text in texts:
        try:
            days.append(_read(_words(text), form))
        except (ValueError, re.error):
            break
    return days


def _read(words: str, form: str) -> date:
    if form == _ISO_WEEK and (week := re.fullmatch(r"(\d{4}) ?[Ww](\d\d?)", words)):
        return date.fromisocalendar(int(week[1]), int(week[2]), 1)
    # Without this, year and week number 202011 would pass as 1 January.
    if form == "%Y%m%d" and len(words) != len("20200301"):
        raise ValueError(words)
    return datetime.strptime(words, form).date()
