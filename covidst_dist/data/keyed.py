"""Tables whose rows are known by area, by week or by both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import listed
from covidst_dist.data.dates import read_dates
from covidst_dist.data.ids import id_column, mismatch, read_ids
from covidst_dist.data.neighbours import Region
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Table, by_distinct

_TOTALS = {"total", "totals", "grand total"}


@dataclass(frozen=True, eq=False)
class Keyed:
    table: Table
    #: The table's own name for `area`, `week` or both.
    headers: dict[str, str]
    #: Each row's id under `area`, and its day under `week`.
    keys: dict[str, Array]

    @property
    def value_columns(self) -> list[str]:
        return [name for name in self.table.cells if name not in self.headers.values()]

    def take(self, kept: Array) -> "Keyed":
        keys = {role: values[kept] for role, values in self.keys.items()}
        return replace(self, table=self.table.take(kept), keys=keys)


def read_keyed(reader: Reader, source: Any, setting: str, *, needs_area: bool = True) -> Keyed:
    table = reader.table(source, setting)
    week = table.find(*reader.key_names(source, "week"))
    # A single period has one blank week.
    if week and not table.text(week).any():
        table = replace(table, cells={k: v for k, v in table.cells.items() if k != week})
        week = None
    return with_keys(reader, table, source, week, needs_area=needs_area)


def with_keys(
    reader: Reader, table: Table, source: Any, week: str | None = None, *, needs_area: bool = True
) -> Keyed:
    area_names = reader.key_names(source, "area")
    headers = {}
    if needs_area or week is None or table.find(*area_names):
        headers["area"] = id_column(table, area_names)
    if week:
        headers["week"] = week
    table = without_totals(table, list(headers.values()), reader.notes)
    keys = {
        role: read_ids(table, name, reader.settings.id_width)
        if role == "area"
        else read_dates(table, name)
        for role, name in headers.items()
    }
    return Keyed(table, headers, keys)


def without_totals(table: Table, keys: list[str], notes: list[str]) -> Table:
    """Without the rows of sums that spreadsheets add, which would pass for an area or a week."""
    for name in keys:
        is_total = by_distinct(table.text(name), lambda text: text.lower() in _TOTALS, bool)
        if is_total.any() and not is_total.all():
            notes.append(f"{table.label}: left out the totals {table.locate(name, is_total)}.")
            table = table.take(~is_total)
    return table


def within(region: Region, keyed: Keyed, notes: list[str], *, may_be_wider: bool) -> Keyed:
    """The rows of the region's areas. Others may be left out only if no area lacks a row."""
    if "area" not in keyed.keys:
        return keyed
    ids = keyed.keys["area"]
    inside = region.areas.get_indexer(ids) >= 0
    if inside.all():
        return keyed
    if not may_be_wider or len(set(ids[inside])) < len(region.areas):
        raise mismatch(keyed.table, keyed.headers["area"], ids, region.areas, region.origin)
    notes.append(
        f"{keyed.table.label}: left out the rows of ids that are not in {region.origin}: "
        f"{listed(sorted(set(ids[~inside])))}."
    )
    return keyed.take(inside)


def check_unique(keyed: Keyed, **more_keys: Array) -> None:
    keys = pd.DataFrame(keyed.keys | more_keys)
    repeated = keys.duplicated(keep=False).to_numpy()
    if not repeated.any():
        return
    first = keys[repeated].iloc[0]
    same = (keys == first).all(axis=1).to_numpy()
    which = ", ".join(f"{role} {str(key).removesuffix(' 00:00:00')}" for role, key in first.items())
    remedy = "Remove the repeats, or add them up."
    for role in {"area", "week"} - set(keyed.keys):
        remedy += f" If a column holds the {role}, name it with `columns: {{{role}: NAME}}`."
    if not more_keys and "area" in keyed.keys:
        remedy += " If counts come by age or sex, name that column with `strata: {by: NAME}`."
    name = next(iter(keyed.headers.values()))
    raise keyed.table.fault(
        name,
        f"{which} has more than one row: {keyed.table.locate(name, same)}; "
        f"{np.count_nonzero(repeated):,} rows share their keys in all. {remedy}",
    )
