"""Joining the map and the tables into one panel."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.data.by_period import by_period, calendar_of
from covidst_dist.data.columns import gather, holders, no_column, other_columns
from covidst_dist.data.counts import count_variables
from covidst_dist.data.file_settings import options
from covidst_dist.data.geometry import with_polygons
from covidst_dist.data.grid import Grid
from covidst_dist.data.hindsight import HINDSIGHT
from covidst_dist.data.keyed import Keyed, check_unique, read_keyed, within
from covidst_dist.data.limits import check_size
from covidst_dist.data.locations import with_locations
from covidst_dist.data.maps import read_map
from covidst_dist.data.neighbours import find_region
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.sources import Reader
from covidst_dist.data.strata import standardise
from covidst_dist.data.tables import name_key
from covidst_dist.data.variants import variant_counts
from covidst_dist.data.weeks import time_axis

_DENOMINATORS = ("trials", "expected", "population")


def assemble(reader: Reader, used: Collection[str], *, continuous: bool) -> Panel:
    """The panel as the files state it, before its values are checked and `expected` is scaled."""
    settings, notes = reader.settings, reader.notes
    if settings.points:
        used = list(dict.fromkeys([*used, settings.points.x, settings.points.y]))
    if settings.variant:
        used = list(dict.fromkeys([*used, *settings.variant.columns]))
    counts = _read_counts(reader)
    others = [
        read_keyed(reader, source, "covariates", needs_area=False) for source in settings.covariates
    ]
    area_map = None if settings.areas is None else read_map(reader)
    # A line list has no row for an area without cases, which only another table can name.
    naming = [counts, *(others if counts.own.line_list else [])]
    ids = np.concatenate([pd.unique(it.keys["area"]) for it in naming if "area" in it.keys])
    region = find_region(reader, area_map, ids, counts.table.label)
    calendar = calendar_of(counts, settings)
    counts = within(region, counts, may_be_wider=False)
    counts = by_period(counts, calendar, settings, is_counts=True)
    others = [within(region, keyed, may_be_wider=True) for keyed in others]
    others = [by_period(keyed, calendar, settings) for keyed in others]
    if area_map:
        keys = {"area": np.asarray(area_map.areas)}
        others.append(Keyed(area_map.table, {"area": area_map.id_column}, keys))
    if area_map and settings.rasters:
        from covidst_dist.data.rasters.covariates import raster_table

        others += [raster_table(reader, it, area_map, counts, calendar) for it in settings.rasters]
    weeks, earlier = time_axis(counts, others, calendar, settings)
    check_size(len(region.areas), len(weeks))
    grid = Grid(region.areas, weeks, earlier, settings.period)
    counts, *others = (_up_to(keyed, weeks[-1]) for keyed in (counts, *others))
    if earlier:
        counts.note_rows(
            counts.keys["week"] < weeks[earlier], "kept for lags alone", "before `weeks`"
        )

    standard = settings.strata and standardise(reader, settings.strata, counts, region, grid)
    tables = [standard.counts if standard else counts, *others]
    for keyed in tables:
        check_unique(keyed)
    variables = count_variables(tables, grid, settings, continuous=continuous)
    variables |= _denominators(reader, tables, grid, used, continuous=continuous)
    variables |= _aliases(variables, settings, used)
    made = {*variables, *_DENOMINATORS, *(["all_cases"] if settings.variant else [])}
    plain = [name for name in used if name not in made]
    variables |= other_columns(tables, grid, settings, plain, notes)
    attrs: dict[str, object] = (
        {"standardised": "weekly"} if settings.standardise == "weekly" else {}
    )
    attrs |= {"period": settings.period} if settings.period != "week" else {}
    if hindsight := _hindsight([counts, *others], settings):
        attrs[HINDSIGHT] = hindsight
    if settings.variant:
        variables = variant_counts(variables, settings.variant, grid, notes)
    if standard:
        variables = {"population": standard.population} | variables
        variables["expected"], attrs["expected_from"] = standard.expected, standard.method
    if "expected" in variables:
        variables["expected"] = variables["expected"].set_dims(grid.sizes).copy()

    coords = {"area": np.asarray(grid.areas), "week": pd.DatetimeIndex(weeks).as_unit("ns")}
    variables["edges"] = xr.Variable(("edge", "end"), region.graph.edges)
    panel = Panel(xr.Dataset(variables, coords, attrs)).without_first_weeks(earlier)
    panel = with_locations(panel, area_map, settings, notes)
    return with_polygons(panel, area_map.shapes, area_map.crs) if area_map else panel


def _read_counts(reader: Reader) -> Keyed:
    source = reader.settings.counts
    counts = read_keyed(reader, source, "counts")
    week = options(source).week or reader.settings.columns.week
    if week != "week" and "week" not in counts.keys:
        raise no_column([counts], week, "Correct the name of the week column.")
    if counts.own.line_list and "week" not in counts.keys:
        counts.table.note("all rows are of one period. `week: NAME` names a column of dates.")
    return counts


def _up_to(keyed: Keyed, last: np.datetime64) -> Keyed:
    if "week" not in keyed.keys:
        return keyed
    return keyed.without(keyed.keys["week"] > last, "after the last period to be fitted")


def _hindsight(tables: Sequence[Keyed], settings: DataSettings) -> dict[str, str]:
    """Under the panel's names: a role for its column, and `count` for what a variant's is from."""
    roles = {name_key(name): role for role, name in settings.columns if name}
    roles |= {name_key(it): "count" for it in settings.variant.columns} if settings.variant else {}
    return {
        roles.get(name_key(name), name): repair
        for keyed in tables
        for name, repair in keyed.hindsight.items()
    }


def _aliases(
    by_role: dict[str, xr.Variable], settings: DataSettings, used: Collection[str]
) -> dict[str, xr.Variable]:
    """A role's column under the user's own names for it, so that it can be a covariate too."""
    names = {role: name for role, name in settings.columns if role in by_role}
    roles = {name_key(name): role for role, name in names.items()}
    return {
        name: by_role[roles[name_key(name)]]
        for name in [*used, *names.values()]
        if name_key(name) in roles and name not in {"count", *_DENOMINATORS}
    }


def _denominators(
    reader: Reader, tables: Sequence[Keyed], grid: Grid, used: Collection[str], *, continuous: bool
) -> dict[str, xr.Variable]:
    """Those of `trials`, `expected` and `population` that the tables have."""
    settings = reader.settings
    found: dict[str, xr.Variable] = {}
    for role in _DENOMINATORS:
        name = getattr(settings.columns, role)
        if name is None or not holders(tables, name):
            if name not in {None, role} and not (role == "population" and settings.strata):
                raise no_column(tables, name, f"Correct `{role}` under `columns`.")
            continue
        if role == "expected" and settings.strata:
            reader.notes.append(f"Column '{name}' is not used: `strata` makes the expected counts.")
            continue
        is_replaced = role == "population" and ("expected" in found or settings.strata)
        is_spare = role != "trials" and (continuous or "trials" in found or is_replaced)
        try:
            found[role] = gather(tables, name, grid, settings, as_numbers=True)
        except InputError as flaw:
            if not is_spare or role in used or name in used:
                raise
            reader.notes.append(f"Left out a column that is not used. {flaw}")
    return found
