"""New cases from running totals."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.data.adding import amounts, cumulative_columns, stratum_key
from covidst_dist.data.cells import Column
from covidst_dist.data.grid import Grid
from covidst_dist.data.hindsight import REVISED
from covidst_dist.data.keyed import Keyed, check_unique, groups
from covidst_dist.data.limits import check_size
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.weeks import own_periods

#: A first total this large, and so many times any later rise, looks like a backlog.
_LARGE_START, _TIMES_ANY_RISE = 50, 3


def differences(keyed: Keyed, settings: DataSettings) -> Keyed:
    """A row for every area and period, with the rise of each running total."""
    if "week" not in keyed.keys:
        raise InputError(f"{keyed.table.label}: `cumulative` needs dates. Name them with `week`.")
    check_unique(keyed, **stratum_key(keyed, settings))
    last = settings.weeks and settings.weeks[1]
    # Cut first, so that a revision after the chosen weeks cannot reach back into them.
    if last and keyed.keys["week"].min() <= np.datetime64(last):
        keyed = keyed.without(keyed.keys["week"] > np.datetime64(last), "after `weeks`")
    ids = keyed.keys.get("area", np.full(len(keyed.table.rows), "all", object))
    # Each stratum of an area has a running total of its own.
    area, first = groups(ids, *stratum_key(keyed, settings).values())
    ids = ids[first]
    weeks = own_periods(keyed, settings.period)
    check_size(len(ids), len(weeks))
    row = np.full((len(ids), len(weeks)), -1)
    row[area, np.searchsorted(weeks, keyed.keys["week"])] = np.arange(len(area))
    series = _Series(keyed, Grid(pd.Index(ids), weeks), row, settings)

    table, totals = keyed.table, cumulative_columns(keyed)
    columns, flaws = {}, dict(table.flaws)
    any_row = np.repeat(row.max(axis=1), len(weeks))
    for name, column in table.cells.items():
        is_fixed = name not in flaws and _is_fixed(table.coded(name)[0], area, row)
        columns[name] = column.take(any_row if is_fixed else row.ravel())
        try:
            columns |= {name: Column.computed(series.rises(name).ravel())} if name in totals else {}
        except InputError as flaw:
            flaws[name] = table.problem_in(name, flaw)
    rows = table.rows[np.where(row.ravel() < 0, any_row, row.ravel())]
    keys = {"area": np.repeat(ids, len(weeks)), "week": np.tile(weeks, len(ids))}
    return replace(
        keyed,
        table=replace(table, cells=columns, rows=rows, flaws=flaws),
        keys={role: keys[role] for role in keyed.keys},
        own=keyed.own.model_copy(update={"cumulative": False}),
        hindsight=series.revised,
    )


def _is_fixed(codes: Array, area: Array, row: Array) -> bool:
    return bool((codes == codes[row.max(axis=1)][area]).all())


@dataclass(frozen=True, eq=False)
class _Series:
    keyed: Keyed
    grid: Grid
    #: The table's row for each area and period, or -1.
    row: Array
    settings: DataSettings
    revised: dict[str, str] = field(default_factory=dict)

    def rises(self, name: str) -> Array:
        own, table = self.keyed.own, self.keyed.table
        totals = np.where(self.row < 0, np.nan, amounts(self.keyed, name, self.settings)[self.row])
        has_begun = np.maximum.accumulate(self.row >= 0, axis=1)
        start = np.nan if own.first_total == "earlier" else 0
        totals[~has_begun] = start
        if self.settings.absent_rows == "zero":
            latest = np.maximum.accumulate((self.row >= 0) * np.arange(totals.shape[1]), axis=1)
            totals = np.take_along_axis(totals, latest, axis=1)
        if own.first_total is None:
            self._check_start(name, totals, has_begun)
        if own.first_total != "earlier":
            table.note(f"the running total '{name}' is taken to be 0 before an area's first row.")
        # Against the last total that is known, so that a gap hides no fall.
        before = pd.DataFrame(totals).ffill(axis=1).shift(axis=1).to_numpy()
        falls = totals < before
        if falls.any():
            self._report(name, falls, before - totals)
        if own.falls == "revise" and falls.any():
            self.revised[name] = REVISED
            least_later = np.fmin.accumulate(totals[:, ::-1], axis=1)[:, ::-1]
            totals = np.where(np.isnan(totals), np.nan, least_later)
        rises = np.diff(totals, axis=1, prepend=start)
        if unknown := int(np.isnan(rises).sum()):
            table.note(f"'{name}' is missing in {unknown:,} cells that lack a total at either end.")
        return np.where(rises < 0, np.nan, rises)

    def _check_start(self, name: str, totals: Array, has_begun: Array) -> None:
        is_first = np.diff(has_begun, axis=1, prepend=False)
        rises = np.nan_to_num(np.diff(totals, axis=1, prepend=0))
        largest = np.where(is_first, 0, rises).max(axis=1, keepdims=True)
        is_backlog = is_first & (rises >= np.maximum(_LARGE_START, _TIMES_ANY_RISE * largest))
        # A later wave may dwarf any backlog, but a file that begins with the epidemic grows.
        opening, following = np.append(rises[:, :2].sum(axis=0), 0)[:2]
        if opening >= max(_LARGE_START, following):
            is_backlog[:, 0] = rises[:, 0] > 0
        if is_backlog.any():
            raise self.keyed.table.fault(
                name,
                f"the first total is large beside the rises after it, for "
                f"{self.grid.locate(is_backlog, totals)}. If it holds cases from before the file "
                "starts, add `first_total: earlier` beside its `path`; if not, `first_total: new`.",
            )

    def _report(self, name: str, falls: Array, sizes: Array) -> None:
        rule, first = self.keyed.own.falls, self.settings.weeks and self.settings.weeks[0]
        fitted = falls & (self.grid.weeks >= np.datetime64(first or self.grid.weeks[0]))
        if rule == "refuse" and fitted.any():
            raise self.keyed.table.fault(
                name,
                f"the running total falls, by the number in brackets: "
                f"{self.grid.locate(fitted, sizes)}. Beside the file's `path`, add `falls: revise` "
                "to lower the totals before a fall, or `falls: missing` to leave its cell blank.",
            )
        outcome = "earlier totals are lowered" if rule == "revise" else "those cells are missing"
        self.keyed.table.note(
            f"'{name}' falls in {falls.sum():,} cells, by {sizes[falls].sum():,.12g} in all, and "
            f"{outcome}: {self.grid.locate(falls, sizes)}."
        )
