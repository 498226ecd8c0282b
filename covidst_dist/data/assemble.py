"""Joining the map and the tables into one panel."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.data.columns import gather, holders, no_column, other_columns
from covidst_dist.data.counts import count_variables
from covidst_dist.data.geometry import with_polygons
from covidst_dist.data.grid import Grid
from covidst_dist.data.keyed import Keyed, check_unique, read_keyed, with_keys, within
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
    counts = read_keyed(reader, settings.counts, "counts")
    week = reader.key_names(settings.counts, "week")[0]
    if week != "week" and "week" not in counts.keys:
        raise no_column([counts], week, "Correct the name of the week column.")
    others = [
        read_keyed(reader, source, "covariates", needs_area=False) for source in settings.covariates
    ]
    area_map = None if settings.areas is None else read_map(reader)
    if area_map:
        others.append(with_keys(reader, area_map.table, settings.areas))
    region = find_region(reader, area_map, counts.keys["area"], counts.table.label)
    counts = within(region, counts, notes, may_be_wider=False)
    others = [within(region, keyed, notes, may_be_wider=True) for keyed in others]
    weeks, earlier = time_axis(counts, others, settings.weeks, notes)
    check_size(len(region.areas), len(weeks))
    grid = Grid(region.areas, weeks, earlier)
    counts, *others = (
        keyed.take(keyed.keys["week"] <= weeks[-1]) if "week" in keyed.keys else keyed
        for keyed in (counts, *others)
    )

    standard = settings.strata and standardise(reader, settings.strata, counts, region, grid)
    tables = [standard.counts if standard else counts, *others]
    for keyed in tables:
        check_unique(keyed)
    variables = count_variables(tables, grid, settings, continuous=continuous)
    if settings.absent_rows == "zero":
        notes.append(f"{counts.table.label}: cells without a row have a count of 0, as declared.")
    variables |= _denominators(reader, tables, grid, used, continuous=continuous)
    variables |= _aliases(variables, settings, used)
    made = {*variables, *_DENOMINATORS, *(["all_cases"] if settings.variant else [])}
    plain = [name for name in used if name not in made]
    variables |= other_columns(tables, grid, settings, plain, notes)
    attrs = {"standardised": "weekly"} if settings.standardise == "weekly" else {}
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
