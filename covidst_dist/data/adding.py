"""Many rows into one for each area and period: cases, parts of an area, and days."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data.cells import Column
from covidst_dist.data.columns import numbers_or_labels
from covidst_dist.data.counts import read_counts
from covidst_dist.data.filters import matching
from covidst_dist.data.keyed import WHOLES, Keyed, check_unique, groups
from covidst_dist.data.numerals import read_numbers
from covidst_dist.data.periods import DAY, Calendar, shifted
from covidst_dist.data.settings import DataSettings

_LONG_GAP_DAYS = 182


def count_cases(keyed: Keyed, calendar: Calendar | None, settings: DataSettings) -> Keyed:
    """A line list's number of rows in each cell. The calendar is for a list that has dates."""
    table, complete = keyed.table, np.array(["NaT"] * 2, "datetime64[D]")
    if calendar:
        days = keyed.keys["week"]
        keyed = keyed.with_key("week", calendar.date_of(days))
        complete = keyed.ends
        if keyed.listed_days is not None:
            complete = _widened(complete, calendar.date_of(keyed.listed_days), calendar.period)
            days = keyed.listed_days[keyed.listed_days <= calendar.last_day(complete)[1]]
        if days.max() < calendar.last_day(complete)[1] and not keyed.is_numbered:
            table.note(
                f"the last row is dated {days.max()}, so the {calendar.period} of {complete[1]} "
                "may be incomplete. `weeks` can leave it out."
            )
        _note_gaps(keyed, days, calendar)
    strata = stratum_key(keyed, settings)
    group, first = groups(*keyed.keys.values(), *strata.values())
    table.note(f"counted {counted(len(group), 'row')}. A cell without a row has a count of 0.")
    kept = [*keyed.headers.values(), *filter(None, [_stratum_column(keyed, settings)])]
    cells = replace(keyed, table=table.only(kept)).take(first)
    counts = {str(keyed.value): Column.computed(np.bincount(group))}
    return replace(cells, table=cells.table.with_columns(counts), complete=complete)


def _note_gaps(keyed: Keyed, days: Array, calendar: Calendar) -> None:
    """Cells that would pass for low counts: a period cut by `where`, and a long gap."""
    table, name = keyed.table, keyed.headers["week"]
    for header, condition in keyed.own.where.items():
        if table.find(header) == name and isinstance(condition.min, date):
            start = np.array([condition.min], DAY)
            if calendar.first_day(calendar.date_of(start)) < start:
                table.note(f"`where` cuts into the first {calendar.period}, at {condition.min}.")
    present = np.sort(pd.unique(days.view(np.int64))).view(DAY)
    for at in np.flatnonzero(np.diff(present).astype(int) > _LONG_GAP_DAYS):
        table.note(
            f"no row lies between {present[at]} and {present[at + 1]}, so those counts are 0. "
            "Check for a mistyped year, or choose one stretch with `weeks`."
        )


def _widened(ends: Array, with_rows: Array, period: str) -> Array:
    """Over the adjoining periods whose rows were all filtered out, and so hold true zeros."""
    for end, step in enumerate((-1, 1)):
        while (beyond := shifted(ends, step, period)[end]) in with_rows:
            ends[end] = beyond
    return ends


def add_parts(keyed: Keyed, settings: DataSettings) -> Keyed:
    """One row from those that share their keys, such as the sexes, or areas that were merged."""
    group, first = groups(*keyed.keys.values(), *stratum_key(keyed, settings).values())
    table, parts = keyed.table, np.bincount(group)
    area = groups(keyed.keys.get("area", np.zeros(len(group)))[first])[0]
    most = np.zeros(area.max() + 1, int)
    np.maximum.at(most, area, parts)
    is_short = _short(
        keyed, parts < most[area], "have fewer rows than others of their area", settings
    )
    sums = _summed(keyed, settings, settings.columns.population, *cumulative_columns(keyed))
    _check_no_whole(keyed, group, first, sums)
    if keyed.own.cumulative and settings.absent_rows == "zero" and "week" in keyed.keys:
        _check_no_part_ends(keyed.take(first), area, parts)
    table.note(f"added up {listed(sums)}, from {counted(len(group), 'row')} into {len(first):,}.")
    merged = _merged(keyed, group, first, sums, is_short, settings, average=False)
    people = table.find(settings.columns.population)
    if people and people not in map(table.find, keyed.own.sums) and len(first) < len(group):
        codes = table.coded(people)[0]
        if (codes == codes[first][group]).all():
            flaw = (
                "it is the same in all rows that are added up, so it may be the whole's or each "
                "part's. List it in `sums`, or `drop` it and give it in another table."
            )
            return merged.with_table(merged.table.with_flaws({people: flaw}))
    return merged


def _check_no_whole(keyed: Keyed, group: Array, first: Array, sums: list[str]) -> None:
    """A row for both sexes, beside one for each, would count every case twice."""
    table = keyed.table
    for name in keyed.value_columns:
        if table.is_text(name) and name not in sums and name not in table.flaws:
            codes, labels = table.coded(name)
            is_mixed = np.bincount(group, codes != codes[first][group]) > 0
            if (is_whole := matching(labels, WHOLES)[codes] & is_mixed[group]).any():
                raise table.fault(
                    name,
                    f"these rows look like sums of the others: {table.locate(name, is_whole)}. "
                    "Keep them alone, or all but them, with `where`, as in "
                    f'`where: {{{name}: {{not: "{labels[codes[is_whole][0]]}"}}}}`. If they are '
                    "parts like the rest, `drop` this column.",
                )


def _check_no_part_ends(merged: Keyed, area: Array, parts: Array) -> None:
    """No row means no change, but a part without one would take its total out of the sum."""
    order = np.lexsort((merged.keys["week"], area))
    is_fewer = np.zeros(len(area), bool)
    is_fewer[order[1:]] = (np.diff(parts[order]) < 0) & (np.diff(area[order]) == 0)
    if is_fewer.any():
        name = merged.headers["week"]
        raise merged.table.fault(
            name,
            f"an area has fewer rows than on the date before: {merged.table.locate(name, is_fewer)}"
            ". Running totals add up only if every part has one on each date. Fill in those rows, "
            "or remove `absent_rows: zero` to leave such sums missing.",
        )


def add_days(keyed: Keyed, calendar: Calendar, settings: DataSettings, *, is_counts: bool) -> Keyed:
    """One row a period: counts are added up, and other numbers averaged."""
    strata = stratum_key(keyed, settings)
    check_unique(keyed, **strata)
    days, period = keyed.keys["week"], calendar.period
    dates = calendar.date_of(days)
    is_partial = calendar.last_day(dates) > days.max()
    if not keyed.own.cumulative:
        is_partial |= calendar.first_day(dates) < days.min()
    if is_counts and is_partial.all():
        raise InputError(f"{keyed.table.label} covers no whole {period}. Try `period: day`.")
    keyed = keyed.with_key("week", dates)
    if is_counts:
        ends = listed(np.unique(dates[is_partial]))
        keyed = keyed.without(is_partial, f"of a {period} that the file covers in part: {ends}")
        days, dates, is_partial = days[~is_partial], dates[~is_partial], is_partial[~is_partial]
    group, first = groups(*keyed.keys.values(), *stratum_key(keyed, settings).values())
    totals = cumulative_columns(keyed)
    sums = [name for name in _summed(keyed, settings) if name not in totals]
    is_short = np.bincount(group) < calendar.length(dates[first])
    is_short = _short(keyed, is_short & bool(sums), "lack a day", settings) | is_partial[first]
    rest = keyed.table.only(name for name in keyed.table.cells if name not in totals)
    merged = _merged(
        replace(keyed, table=rest), group, first, sums, is_short, settings, average=True
    )
    # A running total is read on a period's last day; with a row only on a change, on its latest.
    latest = np.lexsort((days, group))[np.cumsum(np.bincount(group)) - 1]
    if settings.absent_rows != "zero":
        latest[days[latest] < calendar.last_day(dates[first])] = -1
    at_end = {name: keyed.table.cells[name].take(latest) for name in totals}
    added = f"added up {listed(sums)} and " if sums else ""
    keyed.table.note(f"by {period}, {added}averaged any other daily numbers.")
    return replace(merged, table=merged.table.with_columns(at_end))


def cumulative_columns(keyed: Keyed) -> list[str]:
    stated = keyed.own.cumulative
    if stated is True and keyed.value is None:
        raise InputError(f"{keyed.table.label}: name the totals, as in `cumulative: [deaths]`.")
    names = [str(keyed.value)] if stated is True else stated or []
    return [keyed.table.require(name, "cumulative") for name in names]


def check_totals_listed(keyed: Keyed, settings: DataSettings) -> None:
    """A count or its trials must not stay a running total because `cumulative` passed it over."""
    table, totals = keyed.table, cumulative_columns(keyed)
    formulas = {table.find(name): formula for name, formula in keyed.own.derive.items()}
    for name in _summed(keyed, settings):
        if name in totals:
            continue
        both = f"`cumulative: [{', '.join([*totals, name])}]`"
        words = re.findall(r"`[^`]+`|\w+", formula := formulas.get(name, ""))
        if any(table.find(word.strip("`")) in totals for word in [formula, *words]):
            raise table.fault(name, f"it is derived from a running total, so is one. Write {both}.")
        if keyed.own.cumulative is True:
            raise table.fault(
                name,
                f"`cumulative: true` leaves open whether this too is a running total. Write {both} "
                f"if so, or else `cumulative: [{totals[0]}]`.",
            )


def stratum_key(keyed: Keyed, settings: DataSettings) -> dict[str, Array]:
    name = _stratum_column(keyed, settings)
    return {"stratum": keyed.table.text(name)} if name else {}


def amounts(keyed: Keyed, name: str, settings: DataSettings) -> Array:
    """Numbers that are to be added or subtracted, among which no marker may hide."""
    table = keyed.table
    if name != table.find(settings.columns.count):
        values = read_numbers(table, name)
    else:
        values, lower, _ = read_counts(table, name, settings)
        if (hidden := ~np.isnan(lower)).any():
            raise table.fault(
                name,
                "suppressed counts cannot be added up or subtracted: "
                f"{table.locate(name, hidden)}. Use the publisher's totals, or keep the file's "
                "own period with `period`.",
            )
    is_correction = keyed.own.daily and not keyed.own.cumulative and keyed.own.falls != "refuse"
    if (negative := values < 0).any() and not is_correction:
        raise table.fault(
            name,
            f"negative values cannot be added up: {table.locate(name, negative)}. List markers "
            "under `missing`. For corrections among daily counts, add `falls: revise` to set them "
            "against the other days, or `falls: missing`, beside the file's `path`.",
        )
    if negative.any():
        rule = "set against other days" if keyed.own.falls == "revise" else "taken as missing"
        table.note(f"{negative.sum():,} negative values of '{name}' are {rule}.")
    return np.where(negative, np.nan, values) if keyed.own.falls == "missing" else values


def _stratum_column(keyed: Keyed, settings: DataSettings) -> str | None:
    return keyed.table.find(settings.strata.by) if settings.strata else None


def _summed(keyed: Keyed, settings: DataSettings, *more: str | None) -> list[str]:
    roles = settings.columns
    genomes = [settings.variant.found, settings.variant.sequenced] if settings.variant else []
    found = map(keyed.table.find, (roles.count, roles.trials, roles.expected, *genomes, *more))
    stated = (keyed.table.require(name, "sums") for name in keyed.own.sums)
    return list(dict.fromkeys([*filter(None, found), *stated]))


def _short(keyed: Keyed, is_short: Array, fault: str, settings: DataSettings) -> Array:
    if settings.absent_rows == "zero":
        return np.zeros_like(is_short)
    if is_short.any():
        keyed.table.note(
            f"{is_short.sum():,} cells {fault}, so their sums are missing. If no row means no "
            "case, add `absent_rows: zero`."
        )
    return is_short


def _merged(
    keyed: Keyed,
    group: Array,
    first: Array,
    sums: list[str],
    is_short: Array,
    settings: DataSettings,
    *,
    average: bool,
) -> Keyed:
    """Each group's first row, with its sums. A column that has no one value for it is a flaw."""
    table, columns, flaws = keyed.table, {}, {}
    for name in keyed.value_columns:
        try:
            if name in sums:
                total = np.bincount(group, amounts(keyed, name, settings))
                columns[name] = Column.computed(np.where(is_short, np.nan, total))
                continue
            values = numbers_or_labels(table, name, settings)
        except InputError as flaw:
            flaws[name] = table.problem_in(name, flaw)
            continue
        leading = values[first][group]
        if ((values == leading) | ((values != values) & (leading != leading))).all():
            continue
        if average and values.dtype != object:
            known = ~np.isnan(values)
            total, days = (np.bincount(group, np.where(known, it, 0)) for it in (values, 1))
            columns[name] = Column.computed(total / np.where(days > 0, days, np.nan))
        else:
            flaws[name] = (
                "it differs between rows that are merged. To add it up, list it in `sums`."
            )
    merged = keyed.take(first)
    return merged.with_table(merged.table.with_columns(columns).with_flaws(flaws))
