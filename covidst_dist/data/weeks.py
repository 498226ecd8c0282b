"""The time axis: consecutive weeks on the weekday of the counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.limits import LONGEST_GAP_WEEKS, MOST_WEEKS
from covidst_dist.data.settings import Window

ONE_PERIOD = np.array(["NaT"], dtype="datetime64[D]")
_WEEK = np.timedelta64(7, "D")
_YEARS = np.array(["1700", "2200"], dtype="datetime64[D]")
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")


def time_axis(
    counts: Keyed, others: Sequence[Keyed], window: Window | None, notes: list[str]
) -> tuple[Array, int]:
    """The weeks from the first in any table to the last to be fitted, and how many precede that."""
    weekly = [keyed for keyed in (counts, *others) if "week" in keyed.keys]
    if "week" not in counts.keys:
        if weekly:
            raise InputError(
                f"{weekly[0].table.label} is weekly, but {counts.table.label} has no week column. "
                "Name that column with `columns: {week: NAME}`, or give one row an area."
            )
        return chosen_weeks(ONE_PERIOD, window, notes), 0
    weekday = int(np.bincount(_weekday(counts.keys["week"])).argmax())
    for keyed in weekly:
        _check_days(keyed, weekday, counts.table.label)
    counted = np.unique(counts.keys["week"])
    fitted = chosen_weeks(np.arange(counted[0], counted[-1] + _WEEK, _WEEK), window, notes)
    _check_gaps(counts, fitted, notes)
    start = min(keyed.keys["week"].min() for keyed in weekly)
    weeks = np.arange(start, fitted[-1] + _WEEK, _WEEK)
    if len(weeks) > MOST_WEEKS:
        raise InputError(
            f"The weeks of {listed(keyed.table.label for keyed in weekly)} run from {start} to "
            f"{fitted[-1]}, past the limit of {MOST_WEEKS:,} weeks. Check for a mistyped year."
        )
    return weeks, len(weeks) - len(fitted)


def chosen_weeks(weeks: Array, window: Window | None, notes: list[str]) -> Array:
    """Those of the counts' weeks that the `weeks` setting keeps."""
    if window is None:
        return weeks
    if pd.isna(weeks[0]):
        raise InputError(
            "`weeks` is set, but the counts have no week column. Name that column with "
            "`columns: {week: NAME}`, or remove `weeks`."
        )
    first, last = np.array([window[0] or weeks[0], window[1] or weeks[-1]], dtype="datetime64[D]")
    chosen = weeks[(weeks >= first) & (weeks <= last)]
    span = f"the counts run from {weeks[0]} to {weeks[-1]}"
    if not len(chosen):
        raise InputError(f"`weeks` [{first}, {last}] holds no week: {span}. Choose dates in there.")
    if first <= weeks[0] - _WEEK or last >= weeks[-1] + _WEEK:
        notes.append(f"`weeks` asks for {first} to {last}, but {span}.")
    if len(chosen) < len(weeks):
        notes.append(f"`weeks` keeps {len(chosen):,} of the {len(weeks):,} weeks of the counts.")
    return chosen


def _weekday(days: Array) -> Array:
    return days.astype(np.int64) % 7


def _check_days(keyed: Keyed, weekday: int, counts: str) -> None:
    table, name, days = keyed.table, keyed.headers["week"], keyed.keys["week"]
    if (remote := (days < _YEARS[0]) | (days >= _YEARS[1])).any():
        raise table.fault(
            name,
            f"dates outside the limits of {_YEARS[0]} and {_YEARS[1]}: "
            f"{table.locate(name, remote)}. Check for a mistyped year.",
        )
    if (astray := _weekday(days) != weekday).any():
        raise table.fault(
            name,
            f"most weeks of {counts} are dated on a {_WEEKDAYS[weekday]}, but not "
            f"{table.locate(name, astray)}. Date every week on the same weekday; add up daily "
            "counts by week first.",
        )


def _check_gaps(counts: Keyed, fitted: Array, notes: list[str]) -> None:
    table, name, days = counts.table, counts.headers["week"], counts.keys["week"]
    has_rows = np.isin(fitted, days)
    present = fitted[has_rows]
    for at in np.flatnonzero(np.diff(present) > (LONGEST_GAP_WEEKS + 1) * _WEEK)[:1]:
        before = days <= present[at]
        raise table.fault(
            name,
            f"no row lies between {present[at]} and {present[at + 1]}, past the limit of "
            f"{LONGEST_GAP_WEEKS} weeks for a gap. Check for a mistyped year in "
            f"{table.locate(name, before if before.mean() < 0.5 else ~before)}, or choose one "
            "stretch with `weeks`.",
        )
    if not has_rows.all():
        notes.append(f"{table.label} has no row for the week of {listed(fitted[~has_rows])}.")
