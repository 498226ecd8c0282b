"""The cases of one variant: all cases times its share of the genomes sequenced (Ma et al. 2022)."""

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted
from covidst_dist.data.counts import BOUNDS
from covidst_dist.data.grid import Grid
from covidst_dist.data.settings import Variant

_FEW_GENOMES = 10


def variant_counts(
    variables: dict[str, xr.Variable], variant: Variant, grid: Grid, notes: list[str]
) -> dict[str, xr.Variable]:
    """The variables with the variant's `count` and bounds, and the former count as `all_cases`."""
    share = _share(variables, variant, grid, notes)
    cases = variables["count"]
    # Faulty counts stay as they are, for the check that names them.
    is_faulty = (cases.values < 0) | (cases.values % 1 > 0)
    count = np.where(is_faulty, cases.values, np.round(cases.values * share))
    had_count = ~np.isnan(cases.values)
    changed = {"all_cases": cases}
    if BOUNDS[0] in variables:
        lower, upper = (np.round(variables[name].values * share) for name in BOUNDS)
        had_count |= ~np.isnan(variables[BOUNDS[0]].values)
        count = np.where(lower == upper, lower, count)
        for name, bound in zip(BOUNDS, (lower, upper), strict=True):
            changed[name] = cases.copy(data=np.where(lower < upper, bound, np.nan))
    lost = int((had_count & np.isnan(share))[:, grid.earlier :].sum())
    notes.append(
        "The counts are estimates: all cases times the variant's share, rounded. Fits take them as "
        "exact." + (f" Without a share, and so missing: {counted(lost, 'cell')}." if lost else "")
    )
    return variables | changed | {"count": cases.copy(data=count)}


def _share(
    variables: dict[str, xr.Variable], variant: Variant, grid: Grid, notes: list[str]
) -> Array:
    columns = [grid.spread(variables[name]) for name in variant.columns]
    if any(values.dtype == object for values in columns):
        raise InputError(f"`variant` needs numbers in {' and '.join(variant.columns)}, not labels.")
    part, whole = columns if len(columns) == 2 else (columns[0], np.ones_like(columns[0]))
    if (outside := (part < 0) | (part > whole)).any():
        raise InputError(
            f"The variant's share, {' / '.join(variant.columns)}, is not between 0 and 1 for "
            f"{grid.locate(outside, *columns)}. Give a share and no percentage, or the genomes of "
            "the variant as `found` and all genomes as `sequenced`."
        )
    if variant.share:
        return part
    is_enough = whole >= variant.fewest
    if few := int((is_enough & (whole < _FEW_GENOMES))[:, grid.earlier :].sum()):
        notes.append(
            f"The variant's share rests on fewer than {_FEW_GENOMES} genomes in "
            f"{counted(few, 'cell')}. `fewest: {_FEW_GENOMES}` under `variant` makes them missing."
        )
    return part / np.where(is_enough, whole, np.nan)
