"""Indirect standardisation over strata such as age groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.by_period import by_period
from covidst_dist.data.cells import Column
from covidst_dist.data.columns import no_column
from covidst_dist.data.counts import read_counts
from covidst_dist.data.file_settings import options
from covidst_dist.data.filters import filtered, matching
from covidst_dist.data.grid import Grid
from covidst_dist.data.keyed import WHOLES, Keyed, check_unique, read_keyed, within, without_totals
from covidst_dist.data.neighbours import Region
from covidst_dist.data.numerals import is_blank, read_numbers, to_numbers
from covidst_dist.data.settings import Strata
from covidst_dist.data.sources import Reader
from covidst_dist.data.tables import Table, name_key


@dataclass(frozen=True, eq=False)
class Standardised:
    #: With one row an area and week.
    counts: Keyed
    population: xr.Variable
    #: Up to one factor, which the overall rate sets.
    expected: xr.Variable
    method: str


def standardise(
    reader: Reader, strata: Strata, counts: Keyed, region: Region, grid: Grid
) -> Standardised:
    people = counts
    if strata.population is not None:
        people = read_keyed(reader, strata.population, "strata.population")
        people = within(region, people, may_be_wider=True)
        people = by_period(people, None, reader.settings)
    population = _population(reader, strata, people, grid)
    wholes = population.columns[matching(population.columns, WHOLES)]
    if 0 < len(wholes) < population.shape[1]:
        raise InputError(
            f"{people.table.label}: the stratum {listed(wholes)} looks like the sum of the others, "
            "and would count everyone twice. Leave it out of each table with `where` or `drop`."
        )
    by = counts.table.find(strata.by)
    if by:
        counts, rates = _add_up(reader, counts, by, population, grid)
    elif strata.rates is None:
        remedy = "Name the stratum column with `strata: {by: NAME}`, or give reference `rates`."
        raise no_column([counts], strata.by or "", remedy)
    if strata.rates is not None:
        rates = _reference_rates(reader, strata, population.columns)
    source = {"source": f"{people.table.label}, population by stratum"}
    return Standardised(
        counts,
        xr.Variable("area", population.to_numpy().sum(axis=1), source),
        xr.Variable("area", (population.to_numpy() * rates).sum(axis=1), source),
        "internal_rates" if strata.rates is None else "reference_rates",
    )


def _strata_of(table: Table, name: str) -> Array:
    return table.each(name, name_key)


def _has_numbers(table: Table, name: str) -> bool:
    """Whether a column is more than names or remarks."""
    return not np.isnan(to_numbers(table, name, is_blank(table, name))).all()


def _amounts(table: Table, name: str) -> Array:
    values = read_numbers(table, name)
    if (unsound := ~(values >= 0)).any():
        where = table.locate(name, unsound)
        raise table.fault(name, f"blank or negative: {where}. Give 0 or more for every stratum.")
    return values


def _population(reader: Reader, strata: Strata, people: Keyed, grid: Grid) -> pd.DataFrame:
    """People by area and stratum, from a column a stratum or from a row a stratum."""
    table, ids = people.table, people.keys["area"]
    by = table.find(strata.by)
    if by is None and strata.population is not None:
        check_unique(replace(people, keys={"area": ids}))
        names = [
            name
            for name in people.value_columns
            if name_key(name) not in {"name", "total", "population"} and _has_numbers(table, name)
        ]
        wide = pd.DataFrame({name_key(name): _amounts(table, name) for name in names}, ids)
        return wide.reindex(grid.areas).sort_index(axis=1)
    size_name = reader.settings.columns.population or "population"
    size = table.find(size_name, "population")
    if by is None or size is None:
        remedy = "Name it with `strata: {by: NAME}`, or give a table as `strata.population`."
        raise no_column([people], size_name if by else strata.by or "", remedy)
    rows = pd.DataFrame(
        {"area": ids, "stratum": _strata_of(table, by), "size": _amounts(table, size)}
    )
    check_unique(people, stratum=rows["stratum"].to_numpy())
    rows = rows.drop_duplicates()
    if len(changing := rows["area"][rows.duplicated(["area", "stratum"])]):
        raise table.fault(
            size,
            f"the population of a stratum changes by week in {listed(changing.unique())}. Give one "
            "for each area and stratum, or give `expected` yourself.",
        )
    wide = rows.pivot(index="area", columns="stratum", values="size")
    if len(partial := wide.index[wide.isna().any(axis=1)]):
        raise table.fault(
            by,
            f"{listed(partial)} lack some of the strata {listed(wide.columns)}. Add their rows, "
            "with a population of 0 where nobody lives.",
        )
    return wide.reindex(grid.areas)


def _reference_rates(reader: Reader, strata: Strata, wanted: pd.Index) -> Array:
    table = reader.table(strata.rates, "strata.rates", "rate", "population")
    table = filtered(table, options(strata.rates))
    rate, size, by = table.find("rate"), table.find("population"), table.find(strata.by)
    others = [name for name in table.cells if name not in {rate, size, by}]
    if by is None and others:
        by = max(others, key=lambda name: wanted.isin(_strata_of(table, name)).sum())
    others = [name for name in others if name != by and _has_numbers(table, name)]
    if by is None or not (rate or (size and len(others) == 1)):
        raise InputError(
            f"{table.label} has the columns {listed(table.cells)}. Reference rates need the "
            "stratum and `rate`, or else the stratum, one column of events and `population`."
        )
    table = without_totals(table, [by])
    labels = pd.Index(_strata_of(table, by))
    if len(odd := wanted.symmetric_difference(labels).union(labels[labels.duplicated()])):
        raise table.fault(
            by,
            f"strata that do not stand exactly once both here and in the population: "
            f"{listed(odd)}. Use the same labels in both.",
        )
    rates = _amounts(table, rate or others[0])
    if size and not rate:
        people = _amounts(table, size)
        if not people.all():
            where = table.locate(size, people == 0)
            raise table.fault(
                size, f"no rate follows from {where}. Merge that stratum with another."
            )
        rates = rates / people
    return rates[labels.get_indexer(wanted)]


def _add_up(
    reader: Reader, counts: Keyed, by: str, population: pd.DataFrame, grid: Grid
) -> tuple[Keyed, Array]:
    """The counts summed over strata, and each stratum's rate in the cells that are fitted."""
    table, settings = counts.table, reader.settings
    name = table.find(settings.columns.count)
    if name is None:
        raise no_column([counts], settings.columns.count, "Name it with `columns: {count: NAME}`.")
    labels = _strata_of(table, by)
    check_unique(counts, stratum=labels)
    stratum = population.columns.get_indexer(labels)
    if (stratum < 0).any():
        where = table.locate(by, stratum < 0)
        raise table.fault(by, f"strata without a population: {where}. Use the same labels in both.")
    if settings.suppressed:
        raise table.fault(
            name,
            "suppressed counts cannot be added over strata. Give totals and reference `rates`.",
        )
    values = read_counts(table, name, settings)[0]
    if (unsound := (values < 0) | (values % 1 > 0)).any():
        where = table.locate(name, unsound)
        raise table.fault(name, f"negative or fractional: {where}. Correct these counts.")
    positions = np.column_stack(grid.positions(counts))
    cells, first, cell = np.unique(positions, axis=0, return_index=True, return_inverse=True)
    people = population.to_numpy()[cells[:, 0]]
    absent_is_zero = settings.absent_rows == "zero" or counts.own.line_list
    cases = np.where((people == 0) | absent_is_zero, 0.0, np.nan)
    cases[cell, stratum] = values
    total = cases.sum(axis=1)
    if (partial := np.isnan(total) & ~np.isnan(cases).all(axis=1)).any():
        reader.notes.append(
            f"{table.label}: {partial.sum():,} cells lack the count of a stratum and are missing, "
            f"in {listed(pd.unique(grid.areas[cells[partial, 0]]))}. If strata without cases have "
            "no row, add `absent_rows: zero`."
        )
    is_fitted = (cells[:, -1] >= grid.earlier) | ("week" not in counts.keys)
    weeks_counted = np.full(len(grid.areas), len(grid.weeks) - grid.earlier)
    known = is_fitted & ~np.isnan(total)
    if absent_is_zero:
        weeks_counted -= np.bincount(cells[is_fitted & ~known, 0], minlength=len(grid.areas))
    else:
        weeks_counted = np.bincount(cells[known, 0], minlength=len(grid.areas))
    person_weeks = weeks_counted @ population.fillna(0).to_numpy()
    rates = cases[known].sum(axis=0) / np.where(person_weeks > 0, person_weeks, np.inf)

    summed = counts.take(first)
    sizes = {table.find(settings.columns.population), table.find("population")}
    kept = {header: column for header, column in summed.table.cells.items() if header not in sizes}
    del kept[by]
    flaws = {
        header: "it varies between strata. Give it in a table of its own under `covariates`."
        for header in set(summed.value_columns) & set(kept) - {name} - set(table.flaws)
        if (table.text(header) != table.text(header)[first][cell]).any()
    }
    table = replace(
        summed.table, cells=kept | {name: Column.computed(total)}, flaws=table.flaws | flaws
    )
    return replace(summed, table=table), rates
