"""Gathering the columns of all tables: numbers or labels, by area, by week or by both."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, unknown
from covidst_dist.core.panel import EARLIER, is_missing
from covidst_dist.data import geometry
from covidst_dist.data.grid import Grid
from covidst_dist.data.keyed import Keyed
from covidst_dist.data.numerals import (
    distinct_sample,
    is_blank,
    likely_marker,
    read_numbers,
    without_zero_decimals,
)
from covidst_dist.data.scratch import set_aside
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.tables import Table, by_distinct, name_key

_RESERVED = {
    *("area", "week", "count", "expected", "population", "trials", "count_lower", "count_upper"),
    "expected_unscaled",
    *("edges", "edge", "end", "earlier_week", "location_km", "axis", "zarr.json"),
    *(geometry.WKB, geometry.OFFSETS, *geometry.DIMENSIONS),
}
#: A number, perhaps with a unit or a sign that keeps it from being read.
_NUMBER_LIKE = re.compile(r"[-+(<>~$€£\u2212\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\D{0,8}\d?")


def holders(tables: Sequence[Keyed], name: str) -> list[tuple[Keyed, str]]:
    """The tables that have a column, each with its own spelling of the name."""
    found = [(keyed, keyed.table.find(name)) for keyed in tables]
    return [(keyed, header) for keyed, header in found if header in keyed.value_columns and header]


def no_column(tables: Sequence[Keyed], name: str, remedy: str) -> InputError:
    names = [header for keyed in tables for header in keyed.value_columns]
    labels = ", ".join(dict.fromkeys(keyed.table.label for keyed in tables))
    return InputError(f"{labels}: {unknown('column', name, names)} {remedy}")


def gather(
    tables: Sequence[Keyed], name: str, grid: Grid, settings: DataSettings, *, as_numbers: bool
) -> xr.Variable:
    """A column from every table that has it. The first table is that of the counts."""
    versions = []
    for keyed, header in holders(tables, name):
        if as_numbers:
            values = read_numbers(keyed.table, header)
        else:
            values = numbers_or_labels(keyed.table, header, settings)
        static = _without_weeks(keyed, values, grid, is_counts=keyed is tables[0])
        versions.append(
            (keyed.table.label, grid.place(keyed, values) if static is None else static)
        )
    return grid.merge(name, versions)


def other_columns(
    tables: Sequence[Keyed],
    grid: Grid,
    settings: DataSettings,
    used: Collection[str],
    notes: list[str],
) -> dict[str, xr.Variable]:
    """Every sound column that has no role. A flaw is refused only in a column that is used."""
    for name in [*used, *settings.categories]:
        if not holders(tables, name):
            raise no_column(tables, name, "Add its table under `covariates`, or correct the name.")
    names = {name_key(name): name for keyed in tables[::-1] for name in keyed.value_columns}
    # Reports label the areas with `name`, however the header is cased.
    names |= {"name": "name"} if "name" in names else {}
    for name in [*used, *settings.columns.model_dump().values()]:
        names.pop(name_key(name or ""), None)
    columns = {}
    for name in sorted({*names.values(), *used}):
        try:
            _check_name(name)
            columns[name] = set_aside(gather(tables, name, grid, settings, as_numbers=False))
        except InputError as flaw:
            if name in used:
                raise
            notes.append(f"Left out a column that is not used. {flaw}")
    return columns


def _check_name(name: str) -> None:
    if name_key(name) in _RESERVED or name.endswith(EARLIER):
        raise InputError(f"The panel gives the name '{name}' another meaning. Rename the column.")
    if re.search(r"^(\.|__)|[/\\\x00-\x1f]", name) or len(name.encode()) > 200:
        raise InputError(
            f"The column name {name!r} cannot be stored. Shorten it, or remove its slashes, line "
            "breaks and leading punctuation. To leave the file as it is, add "
            f"`derive: {{NEW_NAME: {name!r}}}` beside its `path`, and use that name."
        )


def numbers_or_labels(table: Table, name: str, settings: DataSettings) -> Array:
    is_category = name in table.categories or name_key(name) in map(name_key, settings.categories)
    if not (table.is_text(name) or is_category):
        return _measurements(table, name, settings)
    blank = is_blank(table, name)
    if not is_category and _holds_numbers(table.arrow(name).filter(~blank)):
        return _measurements(table, name, settings)
    labels = np.where(blank, "", table.text(name))
    if is_category:
        return by_distinct(labels, _as_category)
    if all(label.lower() in {"true", "false"} for label in pd.unique(labels[~blank])):
        return by_distinct(
            labels, lambda label: label.lower() == "true" if label else np.nan, float
        )
    return labels


def _as_category(label: str) -> str:
    return without_zero_decimals(label) if re.fullmatch(r"-?\d+\.0+", label) else label


def _measurements(table: Table, name: str, settings: DataSettings) -> Array:
    values = read_numbers(table, name)
    if not table.cells[name].is_computed and (marker := likely_marker(values)):
        raise table.fault(
            name,
            f"{table.locate(name, values == marker)} looks like a marker of a missing value. Add "
            f"`missing: [{repr(marker).removesuffix('.0')}]` under `data`; if it is a real value, "
            "give the column in another unit.",
        )
    return values


def _holds_numbers(filled: pa.Array) -> bool:
    are_digits = pc.all(pc.ascii_is_decimal(filled)).as_py()
    if are_digits and pc.any(pc.match_substring_regex(filled, r"^0\d")).as_py():
        return False
    # One stray word must not turn a column of numbers into hundreds of categories.
    sample = distinct_sample(filled)
    return 2 * sum(bool(_NUMBER_LIKE.fullmatch(text)) for text in sample) >= len(sample)


def _without_weeks(
    keyed: Keyed, values: Array, grid: Grid, *, is_counts: bool
) -> xr.Variable | None:
    """The value of each area, where a long table only repeats it week after week."""
    if set(keyed.keys) != {"area", "week"} or not len(values) or keyed.own.line_list:
        return None
    area, week = grid.positions(keyed)
    covers_fit = np.isin(np.arange(grid.earlier, len(grid.weeks)), week).all()
    if not (is_counts or covers_fit) or np.bincount(area).max() < 2:
        return None
    static = np.full(len(grid.areas), "" if values.dtype == object else np.nan, dtype=values.dtype)
    static[area] = values
    is_repeat = (static[area] == values) | (is_missing(static[area]) & is_missing(values))
    return xr.Variable("area", static) if is_repeat.all() else None
