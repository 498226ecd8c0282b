"""Weeks and months that go by number or name, with a year: 2020-W12, wk_12, March."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.data.periods import DAY
from covidst_dist.data.tables import Table

_WEEK = r"(?:w|wk|week|kw)[-_. ]*"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for letters in (3, 4, None)
}
_LONE = re.compile(rf"(?:{_WEEK}|m)?(?P<number>\d{{1,3}})(?:\.0)?|(?P<name>[a-z]{{3,9}})\.?", re.I)
#: Forms that can only be a year and a week.
_MARKED = re.compile(rf"(?P<year>\d{{4}})[-_/ ]?{_WEEK}(?P<number>\d\d?)", re.I)
_WITH_YEAR = (
    _MARKED,
    re.compile(r"(?P<year>\d{4})(?:[-_/ ]|m|(?=\d\d$))(?P<number>\d\d?)", re.I),
    re.compile(rf"(?:{_WEEK})?(?P<number>\d\d?)[-_/., ]+(?P<year>\d{{4}})", re.I),
    re.compile(r"(?P<name>[a-z]{3,9})[-_/., ]*(?P<year>\d{4}|\d\d)", re.I),
    re.compile(r"(?P<year>\d{4})[-_/., ]*(?P<name>[a-z]{3,9})", re.I),
)


def split(text: str, period: str) -> tuple[int | None, int] | None:
    """The year, if the text has one, and the number of the week or month."""
    for form in (*_WITH_YEAR, _LONE) if period != "day" else ():
        if match := form.fullmatch(text):
            parts = match.groupdict()
            year = int(parts["year"]) if parts.get("year") else None
            year = year + 2000 if year is not None and year < 100 else year
            if parts.get("number") and not (period == "month" and re.search(_WEEK, text, re.I)):
                return year, int(parts["number"])
            if period == "month" and (month := _MONTH_NUMBERS.get(str(parts.get("name")).lower())):
                return year, month
    return None


def read_numbered(table: Table, name: str, period: str) -> Array | None:
    """The first day of each row's period, or None unless the column is numbered throughout."""
    if table.spelling.date_format and period == "month" and "%d" in table.spelling.date_format:
        return None
    codes, texts = table.coded(name)
    parts = []
    for text in texts:
        if (part := split(text, period)) is None:
            return None
        parts.append(part)
    system = table.spelling.week_system
    if period == "week" and system is None and not all(map(_MARKED.fullmatch, texts)):
        raise table.fault(
            name,
            f"week numbers, such as {table.locate(name, codes == 0)}, mean different days in "
            "different systems. Add `week_system: iso` (from Monday) or `week_system: mmwr` (from "
            "Sunday) under `data`. If they are months, add `period: month`.",
        )
    years = np.array([year or 0 for year, _ in parts])[codes]
    numbers = np.array([number for _, number in parts])
    runs_on = False
    if not years.all():
        years = np.where(years > 0, years, _years(table, name, period))
        _check_seasons(table, name, codes, numbers, years, period)
        runs_on = _is_fixed(table) and numbers.max() > (53 if period == "week" else 12)
    pairs, distinct = pd.factorize(years * 1000 + numbers[codes])
    days = [_first_day(*divmod(int(pair), 1000), period, system, runs_on) for pair in distinct]
    if None in days:
        year = distinct[days.index(None)] // 1000
        where = table.locate(name, pairs == days.index(None))
        kind = f"{(system or 'iso').upper()} week" if period == "week" else period
        raise table.fault(name, f"{year} has no such {kind}: {where}. Correct it or its year.")
    return np.array(days, DAY)[pairs]


def _check_seasons(
    table: Table, name: str, codes: Array, numbers: Array, years: Array, period: str
) -> None:
    """A season's one year is wrong after New Year. The numbers are in the order of first use."""
    wraps = (numbers[:-1] >= (52 if period == "week" else 12)) & (numbers[1:] == 1)
    is_in_order = (np.diff(numbers) == 1).sum() >= len(numbers) - 2
    for at in np.flatnonzero(wraps & is_in_order):
        before, after = (years[np.argmax(codes == code)] for code in (at, at + 1))
        if before == after:
            raise table.fault(
                name,
                f"the numbers start again at 1, so not all are of {before}. Give each {period} its "
                "own year, in its text or in a column that `year` names.",
            )


def _is_fixed(table: Table) -> bool:
    return (table.spelling.year or "").isdecimal()


def _years(table: Table, name: str, period: str) -> Array:
    stated = table.spelling.year
    if stated and _is_fixed(table):
        return np.array(int(stated))
    column = table.require(stated, "year") if stated else table.find("year")
    if column is None:
        raise InputError(
            f"{table.label}: the {period}s in '{name}' have no year. Add `year: 2020`, or the name "
            "of a column of years, beside the file's `path`."
        )
    years = table.each(column, lambda text: (re.fullmatch(r"(\d{4})(\.0+)?", text) or "00")[1], int)
    if not years.all():
        raise table.fault(column, f"not a year: {table.locate(column, years == 0)}. Correct it.")
    return years


def _first_day(
    year: int, number: int, period: str, system: str | None, runs_on: bool
) -> date | None:
    if number < 1 or not 0 < year < 9900:
        return None
    if period == "month":
        more_years, month = divmod(number - 1, 12)
        return date(year + more_years, month + 1, 1) if runs_on or not more_years else None
    day = _week_one(year, system) + timedelta(weeks=number - 1)
    return day if runs_on or day < _week_one(year + 1, system) else None


def _week_one(year: int, system: str | None) -> date:
    """In both systems, week 1 is the one that holds 4 January."""
    fourth = date(year, 1, 4)
    return fourth - timedelta((fourth.weekday() + (system == "mmwr")) % 7)
