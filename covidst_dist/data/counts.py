"""The outcome, in which missing, suppressed and zero are three things."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.data.columns import holders, no_column
from covidst_dist.data.grid import Grid
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.numerals import is_blank, is_marked, note_plausible_markers, to_numbers
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.tables import Table

BOUNDS = ("count_lower", "count_upper")
#: Publishers hide counts below a threshold of at most this.
_HIGHEST_THRESHOLD = 20
#: Fewer counts than this next to the least one are no evidence of a threshold.
_FEWEST_AT_THRESHOLD = 8
#: Periods of rises that earn a note, and that make a series long.
_RISES_TO_DOUBT, _LONG_RISE = 6, 26
#: Rises so small that chance would as often make them falls: enough in a short and a long series.
_SLIGHT_RISES = (100, 10)


def count_variables(
    tables: Sequence[Keyed], grid: Grid, settings: DataSettings, *, continuous: bool
) -> dict[str, xr.Variable]:
    """`count`, and its bounds if any cell is suppressed."""
    name = settings.columns.count
    found = holders(tables, name)
    if not found:
        raise no_column(tables, name, "Name the outcome with `columns: {count: NAME}`.")
    versions: dict[str, list[tuple[str, xr.Variable]]] = {key: [] for key in ("count", *BOUNDS)}
    for keyed, header in found:
        if list(keyed.keys) != list(tables[0].keys):
            raise keyed.table.fault(
                header,
                f"the outcome needs one value for each row of {tables[0].table.label}. Rename or "
                "remove this column.",
            )
        parts = read_counts(keyed.table, header, settings, continuous=continuous)
        for key, values in zip(versions, parts, strict=True):
            versions[key].append((keyed.table.label, grid.place(keyed, values)))
    merged = {key: grid.merge(name, placed) for key, placed in versions.items()}
    count, lower, upper = (grid.spread(variable).copy() for variable in merged.values())
    if settings.absent_rows == "zero":
        absent = np.isnan(count) & np.isnan(lower) & _has_no_row(found[0][0], grid)
        count[absent] = 0
        found[0][0].table.note(f"{absent.sum():,} cells without a row have a count of 0.")
    if not continuous:
        _check_not_cumulative(*found[0], count)
    # A range of one value is an exact count.
    count = np.where(lower == upper, lower, count)
    variables = {"count": xr.Variable(("area", "week"), count, merged["count"].attrs)}
    is_range = np.isnan(count) & ~np.isnan(lower)
    if is_range[:, grid.earlier :].any():
        for key, bound in zip(BOUNDS, (lower, upper), strict=True):
            variables[key] = xr.Variable(("area", "week"), np.where(is_range, bound, np.nan))
    return variables


def read_counts(
    table: Table, name: str, settings: DataSettings, *, continuous: bool = False
) -> tuple[Array, Array, Array]:
    """Each row's exact count, and the least and most that a suppressed one can be."""
    lower, upper = np.full((2, len(table.rows)), np.nan)
    whole = not continuous
    for marker, bounds in settings.suppressed.items():
        marked = is_marked(table, name, marker, whole=whole)
        lower[marked], upper[marked] = bounds
    suppressed = ~np.isnan(lower)
    blank = is_blank(table, name, whole=whole) & ~suppressed
    count = to_numbers(table, name, blank | suppressed, whole=whole)
    unread = np.isnan(count) & ~blank & ~suppressed
    if unread.any():
        at_fault = unread if continuous else unread | (count < 0)
        markers = pd.unique(table.text(name)[at_fault])[:4]
        raise table.fault(
            name, f"not a count: {table.locate(name, at_fault)}. {declare(markers, count)}"
        )
    note_plausible_markers(table, name, blank)
    if not (continuous or table.cells[name].is_computed):
        blank &= ~is_marked(table, name, *table.spelling.missing, whole=whole)
        if blank.any() and not suppressed.any() and _has_threshold(count):
            remedy = declare(pd.unique(table.text(name)[blank]), count)
            raise table.fault(
                name,
                f"the counts look suppressed: {np.count_nonzero(blank):,} cells are blank and no "
                f"positive count is below {count[count > 0].min():g}. See "
                f"{table.locate(name, blank)}. {remedy}",
            )
    return count, lower, upper


def declare(markers: Array, count: Array) -> str:
    """The lines to add for markers among the counts, with the ranges that they seem to hide."""
    least = count[count > 0].min(initial=np.inf)
    lowest = int((count == 0).any())

    def likely_range(marker: str) -> str:
        if below := re.fullmatch(r"<\s*([1-9]\d*)", marker):
            return f"[0, {int(below[1]) - 1}]"
        return f"[{lowest}, {least - 1:g}]" if 1 < least <= _HIGHEST_THRESHOLD else "[LEAST, MOST]"

    ranges = ", ".join(f'"{marker[:40]}": {likely_range(marker)}' for marker in markers)
    quoted = ", ".join(f'"{marker[:40]}"' for marker in markers)
    return (
        f"For small counts that are hidden, add `suppressed: {{{ranges}}}` under `data`, with the "
        f"publisher's range. For unknown counts, add `missing: [{quoted}]`."
    )


def _check_not_cumulative(keyed: Keyed, name: str, count: Array) -> None:
    if keyed.own.line_list or "cumulative" in keyed.own.model_fields_set:
        return
    steps = np.diff(count, axis=1)
    rises = steps > 0
    periods, falls = int(rises.any(axis=0).sum()), (steps < 0).sum()
    if periods < _RISES_TO_DOUBT or falls > rises.sum() / 50:
        return
    doubt = (
        "the counts hardly ever fall, like running totals. Beside the file's `path`, add "
        "`cumulative: true` if they are, or `cumulative: false` if they are not."
    )
    # An epidemic that never falls outruns its own noise, whereas totals also creep.
    slight = (rises & (steps < np.maximum(np.sqrt(abs(count)), count / 25)[:, 1:])).sum()
    if slight >= max(_SLIGHT_RISES[periods >= _LONG_RISE], 20 * falls):
        raise keyed.table.fault(name, doubt)
    keyed.table.note(doubt)


def _has_threshold(count: Array) -> bool:
    """Whether the positive counts start abruptly above 1, rather than thinning out."""
    positive = count[count > 0]
    least = positive.min(initial=np.inf)
    if not 1 < least <= _HIGHEST_THRESHOLD:
        return False
    lowest, next_lowest = np.histogram(positive, least - 0.5 + np.array([0, 3, 6]))[0]
    return bool(lowest >= max(_FEWEST_AT_THRESHOLD, next_lowest / 3))


def _has_no_row(keyed: Keyed, grid: Grid) -> Array:
    """The cells without a row, from the table's first week on."""
    has_row = ~np.isnan(grid.spread(grid.place(keyed, np.ones(len(keyed.table.rows)))))
    return ~has_row & np.maximum.accumulate(has_row.any(axis=0))
