"""Tables whose rows are known by area, by week or by both."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data import wide
from covidst_dist.data.dates import read_dates
from covidst_dist.data.file_settings import File, options
from covidst_dist.data.filters import filtered
from covidst_dist.data.ids import id_column, is_excluded, mismatch, read_ids, same_but_for_case
from covidst_dist.data.neighbours import Region
from covidst_dist.data.numbered import read_numbered
from covidst_dist.data.numerals import is_blank, to_numbers
from covidst_dist.data.periods import shifted
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Table

_TOTALS = {"total", "totals", "grand total"}
#: What publishers call the row for all ages, sexes or other parts together.
WHOLES = (
    *(*_TOTALS, "overall", "persons", "both", "both*sexes", "all", "all*ages", "all*sexes"),
    *("all*genders", "all*persons", "all*people", "all*causes"),
)


@dataclass(frozen=True, eq=False)
class Keyed:
    table: Table
    #: The table's own name for `area`, `week` or both.
    headers: dict[str, str]
    #: Each row's id under `area`, and its day under `week`.
    keys: dict[str, Array]
    own: File = field(default_factory=lambda: options(None))
    #: The name of the outcome, or of the values of a wide table or a line list.
    value: str | None = None
    #: Whether the weeks came by number, and so are dated by their first day.
    is_numbered: bool = False
    #: The first and last week in which no row means no case, as in a line list.
    complete: Array | None = None
    #: The days on which a line list has any row, wanted or not.
    listed_days: Array | None = None
    #: The columns in which later periods have changed a value, each with the repair that did it.
    hindsight: dict[str, str] = field(default_factory=dict)

    @property
    def ends(self) -> Array:
        """The first and last date."""
        days = self.keys["week"] if self.complete is None else self.complete
        return np.array([days.min(), days.max()])

    @property
    def value_columns(self) -> list[str]:
        return [name for name in self.table.cells if name not in self.headers.values()]

    def take(self, kept: Array) -> "Keyed":
        if kept.dtype == bool and kept.all():
            return self
        keys = {role: values[kept] for role, values in self.keys.items()}
        return replace(self, table=self.table.take(kept), keys=keys)

    def with_key(self, role: str, values: Array) -> "Keyed":
        return replace(self, keys=self.keys | {role: values})

    def with_table(self, table: Table) -> "Keyed":
        return replace(self, table=table)

    def without(self, left_out: Array, reason: str) -> "Keyed":
        """Without some rows, which a note counts."""
        self.note_rows(left_out, "left out", reason)
        return self.take(~left_out)

    def note_rows(self, rows: Array, fate: str, reason: str) -> None:
        if not rows.any():
            return
        amount = counted(int(rows.sum()), "row" if self.complete is None else "cell")
        if (cases := self.take(rows)._cases()) is not None:
            amount += f", with {counted(cases, 'case')},"
        self.table.note(f"{fate} {amount} {reason}.")

    def _cases(self) -> int | None:
        """Those that the rows state exactly."""
        if self.own.line_list and self.complete is None:
            return len(self.table.rows)
        name = self.table.find(self.value)
        if name is None or self.own.cumulative:
            return None
        try:
            cases = to_numbers(self.table, name, is_blank(self.table, name), whole=True)
        except InputError:
            return None
        return round(cases[cases > 0].sum()) if (cases % 1 > 0).sum() == 0 else None


def read_keyed(reader: Reader, source: Any, setting: str, *, needs_area: bool = True) -> Keyed:
    """A table's rows with their keys, after `where`, `wide`, `aliases` and `exclude`."""
    own, settings = options(source), reader.settings
    value = own.values if isinstance(own.values, str) else None
    value = value or (settings.columns.count if setting == "counts" else None)
    whole = reader.table(source, setting)
    table = filtered(whole, own)
    if (own.wide or own.line_list) and not (value or own.values or own.names):
        raise InputError(f"{table.label}: say what its values are called, with `values: NAME`.")
    table = _long(reader, table, source, value or "")
    week = table.find(*reader.key_names(source, "week"))
    area_names, headers = reader.key_names(source, "area"), {}
    if not (needs_area or week or table.find(*area_names)):
        week = table.find("date")
    # A single period has one blank week.
    if week and not table.coded(week)[1].any():
        table, week = table.only(name for name in table.cells if name != week), None
    if needs_area or week is None or table.find(*area_names):
        headers["area"] = id_column(table, area_names)
    headers |= {"week": week} if week else {}
    table = without_totals(table, list(headers.values()))
    keyed = Keyed(table, headers, {}, own, value)
    if "area" in headers:
        keyed = _with_ids(reader, keyed)
    if week and own.line_list:
        keyed = replace(keyed, listed_days=_listed_days(whole, week, own))
    return _with_days(keyed, settings.period) if week else keyed


def _listed_days(whole: Table, name: str, own: File) -> Array | None:
    """The days of a line list's rows, with those that only a filter on another column drops."""
    on_dates = {key: it for key, it in own.where.items() if whole.find(key) == name}
    if len(on_dates) == len(own.where):
        return None
    dates = replace(whole.only([name]), notes=[])
    try:
        dates = filtered(dates, own.model_copy(update={"where": on_dates, "drop": []}))
        return np.unique(read_dates(dates.take(~is_blank(dates, name)), name))
    except InputError:
        # A fault in a row that is not wanted stops nothing.
        return None


def _long(reader: Reader, table: Table, source: Any, value: str) -> Table:
    own, period = options(source), reader.settings.period
    area, week = (reader.key_names(source, role) for role in ("area", "week"))
    if own.wide == "weeks":
        return wide.from_period_columns(table, own, value, week[0], period)
    if own.wide == "areas":
        dated = table.find(*week, "date")
        keys = [name for name in (dated, table.find(table.spelling.year, "year")) if dated and name]
        table = wide.from_area_columns(table, own, value, area[0], keys)
        return table.renamed(dated, week[0]) if dated and not own.names else table
    return table


def _with_ids(reader: Reader, keyed: Keyed) -> Keyed:
    settings, name = reader.settings, keyed.headers["area"]
    if settings.exclude:
        codes, ids = keyed.table.coded(name)
        is_out = is_excluded(ids, settings)
        if is_out.all():
            raise keyed.table.fault(name, "`exclude` leaves no row. Exclude fewer ids.")
        named = listed(it or "(blank)" for it in ids[is_out])
        keyed = keyed.without(is_out[codes], f"of the ids under `exclude`: {named}")
    ids = read_ids(keyed.table, name, settings.id_width, settings.aliases)
    return keyed.with_key("area", ids)


def _with_days(keyed: Keyed, period: str) -> Keyed:
    table, name = keyed.table, keyed.headers["week"]
    days = read_numbered(table, name, period)
    if days is not None and keyed.own.daily:
        raise table.fault(name, f"`daily` needs dates, but these are {period}s. Remove it.")
    if days is not None:
        return replace(keyed.with_key("week", days), is_numbered=True)
    days = read_dates(table, name)
    is_by_day = keyed.own.daily or keyed.own.line_list
    return keyed.with_key("week", days if is_by_day else shifted(days, 0, period))


def without_totals(table: Table, keys: list[str]) -> Table:
    """Without rows of sums and repeats of the header, which would pass for an area or a week."""
    for name in keys:
        for kind, words in {"totals": _TOTALS, "repeated header": {name.lower()}}.items():
            is_out = table.has_text(name, words)
            if is_out.any() and not is_out.all():
                table.note(f"left out the {kind} {table.locate(name, is_out)}.")
                table = table.take(~is_out)
    return table


def within(region: Region, keyed: Keyed, *, may_be_wider: bool) -> Keyed:
    """The rows of the region's areas. Others may be left out only if no area lacks a row."""
    if "area" not in keyed.keys:
        return keyed
    known = region.names(keyed.own.match)
    codes, ids = pd.factorize(keyed.keys["area"])
    ids = same_but_for_case(keyed.table, ids, known)
    position = known.get_indexer(ids)
    strays = position < 0
    if strays.any() and (not may_be_wider or len(set(position[~strays])) < len(known)):
        raise mismatch(keyed.table, keyed.headers["area"], ids, known, region.origin)
    keyed = keyed.with_key("area", np.asarray(region.areas)[position][codes])
    return keyed.without(
        strays[codes], f"of ids that are not in {region.origin}: {listed(sorted(ids[strays]))}"
    )


def groups(*keys: Array) -> tuple[Array, Array]:
    """The number of each row's combination of keys, and each combination's first row."""
    rows, combinations = len(keys[0]), 1
    group = np.zeros(rows, np.int64)
    for values in keys:
        codes, distinct = pd.factorize(
            values.view(np.int64) if values.dtype.kind == "M" else values
        )
        group *= len(distinct)
        group += codes
        combinations *= len(distinct)
    if combinations > 2 * rows:
        _, first, group = np.unique(group, return_index=True, return_inverse=True)
        return group, first
    # A slot for every combination spares the sort.
    first = np.full(combinations, rows)
    np.minimum.at(first, group, np.arange(rows))
    return (np.cumsum(first < rows) - 1)[group], first[first < rows]


def check_unique(keyed: Keyed, **more_keys: Array) -> None:
    keys = keyed.keys | more_keys
    group, first = groups(*keys.values())
    if len(first) == len(group):
        return
    repeated = np.bincount(group)[group] > 1
    row = repeated.argmax()
    which = ", ".join(f"{role} {values[row]}" for role, values in keys.items())
    remedy = (
        "Remove the repeats. Or, beside the file's `path`, choose rows with `where`, add them up "
        "with `add_up: true`, or count each as one case with `line_list: true`."
    )
    for role in {"area", "week"} - set(keyed.keys):
        remedy += f" If a column holds the {role}, name it with `columns: {{{role}: NAME}}`."
    if not more_keys and "area" in keyed.keys:
        remedy += " If counts come by age or sex, name that column with `strata: {by: NAME}`."
    name = next(iter(keyed.headers.values()))
    raise keyed.table.fault(
        name,
        f"{which} has more than one row: {keyed.table.locate(name, group == group[row])}; "
        f"{np.count_nonzero(repeated):,} rows share their keys in all. {remedy}",
    )
