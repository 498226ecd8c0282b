"""From a file's own rows to one row for each area and period."""

import numpy as np

from covidst_dist.core.errors import InputError
from covidst_dist.data.adding import add_days, add_parts, check_totals_listed, count_cases
from covidst_dist.data.cumulative import differences
from covidst_dist.data.derived import with_derived
from covidst_dist.data.file_settings import WEEKDAYS
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.periods import Calendar, weekday
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.weeks import check_years


def calendar_of(counts: Keyed, settings: DataSettings) -> Calendar | None:
    """None for weekly counts whose dates may open their weeks or close them."""
    if settings.period != "week":
        return Calendar(settings.period)
    if day := settings.week_starts or settings.week_ends:
        return Calendar("week", WEEKDAYS.index(day), closes=bool(settings.week_ends))
    if counts.is_numbered:
        return Calendar("week", int(weekday(counts.keys["week"][0])))
    if "week" in counts.keys and (counts.own.daily or counts.own.line_list):
        day = "sunday" if counts.table.spelling.week_system == "mmwr" else "monday"
        counts.table.note(f"weeks start on {day.title()}. `week_starts` sets another day.")
        return Calendar("week", WEEKDAYS.index(day))
    return None


def needed(calendar: Calendar | None, label: str) -> Calendar:
    if calendar is None:
        raise InputError(
            f"The days of {label} are to be put into the counts' weeks, but a week's date may be "
            "its first day or its last. Say which under `data`, as in `week_starts: monday` or "
            "`week_ends: saturday`."
        )
    return calendar


def by_period(
    keyed: Keyed, calendar: Calendar | None, settings: DataSettings, *, is_counts: bool = False
) -> Keyed:
    own, label = keyed.own, keyed.table.label
    keyed = keyed.with_table(with_derived(keyed.table, own.derive, settings))
    if is_dated := "week" in keyed.keys:
        check_years(keyed)
    elif own.daily:
        raise InputError(f"{label} is `daily`, but has no dates. Name their column with `week`.")
    if keyed.is_numbered and calendar:
        keyed = keyed.with_key("week", keyed.keys["week"] + 6 * calendar.closes)
        _check_system(keyed, calendar)
    if own.line_list:
        return count_cases(keyed, needed(calendar, label) if is_dated else None, settings)
    if own.cumulative:
        check_totals_listed(keyed, settings)
    if own.add_up:
        keyed = add_parts(keyed, settings)
    if own.daily:
        keyed = add_days(keyed, needed(calendar, label), settings, is_counts=is_counts)
    return differences(keyed, settings) if own.cumulative else keyed


def _check_system(keyed: Keyed, calendar: Calendar) -> None:
    dates = keyed.keys["week"][:1]
    if not np.array_equal(calendar.date_of(dates), dates):
        theirs, ours = weekday(calendar.first_day(np.array([dates[0], *calendar.date_of(dates)])))
        raise keyed.table.fault(
            keyed.headers["week"],
            f"these numbered weeks start on {WEEKDAYS[theirs].title()}, and the counts' weeks on "
            f"{WEEKDAYS[ours].title()}, so no two cover the same days. Check `week_system`, or "
            "give this table by day.",
        )
