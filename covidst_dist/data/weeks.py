"""The time axis: consecutive periods, and for weeks the weekday of the counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.file_settings import WEEKDAYS
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.limits import LONGEST_GAP_WEEKS, MOST_PERIODS
from covidst_dist.data.periods import DAY, Calendar, shifted, span, weekday
from covidst_dist.data.settings import DataSettings, Window

ONE_PERIOD = np.array(["NaT"], dtype=DAY)
_YEARS = np.array(["1700", "2200"], dtype=DAY)


def time_axis(
    counts: Keyed, others: Sequence[Keyed], calendar: Calendar | None, settings: DataSettings
) -> tuple[Array, int]:
    """The periods from the first in any table to the last fitted, and how many precede the fit."""
    period, notes = settings.period, counts.table.notes
    dated = [keyed for keyed in (counts, *others) if "week" in keyed.keys]
    if "week" not in counts.keys:
        if dated:
            raise InputError(
                f"{dated[0].table.label} has dates, but {counts.table.label} has no week column. "
                "Name that column with `columns: {week: NAME}`, or give one row an area."
            )
        return chosen_weeks(ONE_PERIOD, settings.weeks, period, notes), 0
    for keyed in dated:
        if period == "week" and "week" in keyed.headers:
            _check_weekday(keyed, counts, calendar)
    fitted = chosen_weeks(
        span(counts.ends[0], counts.ends[1], period), settings.weeks, period, notes
    )
    _check_gaps(counts, fitted, period)
    start = min(keyed.ends[0] for keyed in dated)
    weeks = limited_span(start, fitted[-1], period, listed(keyed.table.label for keyed in dated))
    return weeks, len(weeks) - len(fitted)


def own_periods(keyed: Keyed, period: str) -> Array:
    """The periods from a table's first to its last."""
    if period == "week":
        _check_weekday(keyed, keyed, None)
    days = keyed.keys["week"]
    _check_long_gaps(keyed, np.unique(days))
    return limited_span(days.min(), days.max(), period, keyed.table.label)


def chosen_weeks(weeks: Array, window: Window | None, period: str, notes: list[str]) -> Array:
    """Those of the counts' periods that the `weeks` setting keeps."""
    if window is None:
        return weeks
    if pd.isna(weeks[0]):
        raise InputError(
            "`weeks` is set, but the counts have no week column. Name that column with "
            "`columns: {week: NAME}`, or remove `weeks`."
        )
    first, last = np.array([window[0] or weeks[0], window[1] or weeks[-1]], dtype=DAY)
    chosen = weeks[(weeks >= first) & (weeks <= last)]
    extent = f"the counts run from {weeks[0]} to {weeks[-1]}"
    if not len(chosen):
        raise InputError(
            f"`weeks` [{first}, {last}] holds no {period}: {extent}. Choose dates in there."
        )
    if first <= shifted(weeks[0], -1, period) or last >= shifted(weeks[-1], 1, period):
        notes.append(f"`weeks` asks for {first} to {last}, but {extent}.")
    if len(chosen) < len(weeks):
        notes.append(
            f"`weeks` keeps {len(chosen):,} of the {len(weeks):,} {period}s of the counts."
        )
    return chosen


def check_years(keyed: Keyed) -> None:
    table, name, days = keyed.table, keyed.headers["week"], keyed.keys["week"]
    if (remote := (days < _YEARS[0]) | (days >= _YEARS[1])).any():
        raise table.fault(
            name,
            f"dates outside the limits of {_YEARS[0]} and {_YEARS[1]}: "
            f"{table.locate(name, remote)}. Check for a mistyped year.",
        )


def limited_span(first: np.datetime64, last: np.datetime64, period: str, label: str) -> Array:
    weeks = span(first, last, period)
    if len(weeks) > MOST_PERIODS[period]:
        raise InputError(
            f"The dates of {label} run from {first} to "
            f"{last}, past the limit of {MOST_PERIODS[period]:,} {period}s. Check for a mistyped "
            "year."
        )
    return weeks


def _check_weekday(keyed: Keyed, counts: Keyed, calendar: Calendar | None) -> None:
    table, name = keyed.table, keyed.headers["week"]
    day = calendar.weekday if calendar else np.bincount(weekday(counts.keys["week"])).argmax()
    if (astray := weekday(keyed.keys["week"]) != day).any():
        whose = "the weeks" if calendar else f"most weeks of {counts.table.label}"
        raise table.fault(
            name,
            f"{whose} are dated on a {WEEKDAYS[day].title()}, but not "
            f"{table.locate(name, astray)}. Date every week on the same weekday. If a row is a day "
            "or a case, add `daily: true` or `line_list: true` beside the file's `path`; to fit "
            "days or months, add `period: day` or `period: month` under `data`.",
        )


def _check_gaps(counts: Keyed, fitted: Array, period: str) -> None:
    has_rows = np.isin(fitted, pd.unique(counts.keys["week"].view(np.int64)).view(DAY))
    _check_long_gaps(counts, fitted[has_rows])
    if not has_rows.all() and counts.complete is None:
        label, gaps = counts.table.label, listed(fitted[~has_rows])
        counts.table.notes.append(f"{label} has no row for the {period} of {gaps}.")


def _check_long_gaps(keyed: Keyed, present: Array) -> None:
    table, name = keyed.table, keyed.headers["week"]
    for at in np.flatnonzero(np.diff(present).astype(int) > (LONGEST_GAP_WEEKS + 1) * 7)[:1]:
        before = keyed.keys["week"] <= present[at]
        raise table.fault(
            name,
            f"no row lies between {present[at]} and {present[at + 1]}, past the limit of "
            f"{LONGEST_GAP_WEEKS} weeks for a gap. Check for a mistyped year in "
            f"{table.locate(name, before if before.mean() < 0.5 else ~before)}, or choose one "
            "stretch with `weeks`.",
        )
