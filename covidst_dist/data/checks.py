"""What must hold for the cells that are to be fitted."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.panel import EARLIER, Panel
from covidst_dist.data.counts import declare
from covidst_dist.data.grid import Grid
from covidst_dist.data.limits import LARGEST_COUNT


def checked_counts(panel: Panel) -> Panel:
    """The panel, if its counts are whole and not negative. Lags see no negative count either."""
    count = panel.grid("count")
    if (negative := count < 0).any():
        markers = np.array([f"{value:g}" for value in pd.unique(count[negative])[:4]])
        remedy = f"Correct them or leave them blank. {declare(markers, count)}"
        raise _fault(panel, "count", "negative counts", negative, remedy, count)
    if (fractional := count % 1 > 0).any():
        remedy = "Give whole numbers, or use `likelihood: gaussian` for rates and measurements."
        raise _fault(panel, "count", "fractional counts", fractional, remedy, count)
    if (vast := count > LARGEST_COUNT).any():
        problem = f"counts past the limit of {LARGEST_COUNT:,}"
        raise _fault(panel, "count", problem, vast, "Check that it is the right column.", count)
    if (earlier := panel.dataset.get("count" + EARLIER)) is None:
        return panel
    return Panel(panel.dataset.assign({earlier.name: earlier.where(earlier >= 0)}))


def checked_trials(panel: Panel, notes: list[str]) -> Panel:
    trials, least = panel.grid("trials"), _least_count(panel)
    if (fractional := (trials % 1 > 0) & panel.is_observed).any():
        raise _fault(
            panel, "trials", "fractional trials", fractional, "Give whole numbers.", trials
        )
    if (excess := least > trials).any():
        remedy = "Correct them, or check `count` and `trials` under `columns`."
        raise _fault(panel, "trials", "more cases than trials", excess, remedy, least, trials)
    return checked_exposure(panel, "trials", notes)


def checked_exposure(panel: Panel, name: str, notes: list[str]) -> Panel:
    """The panel, if `name` is positive wherever there is a count. None of none says nothing."""
    exposure, count = panel.grid(name), panel.grid("count")
    empty = (exposure == 0) & (count == 0)
    if (lacking := (exposure < 0) | (panel.is_observed & ~(exposure > 0) & ~empty)).any():
        remedy = "Give a positive value, or leave the count blank."
        problem = "zero, negative or missing where there is a count"
        raise _fault(panel, name, problem, lacking, remedy, exposure)
    if not empty.any():
        return panel
    notes.append(
        f"A count of 0 with {name} 0 says nothing about risk, and is treated as missing: "
        f"{grid_of(panel).locate(empty)}."
    )
    return Panel(panel.dataset.assign(count=panel.dataset["count"].where(~empty)))


def check_observed(panel: Panel) -> None:
    if not panel.is_observed.any():
        raise InputError(
            f"{_source(panel, 'count')}: every count is missing. Check `columns` and `weeks`."
        )


def check_used(panel: Panel, used: Collection[str]) -> None:
    for name in used:
        if name not in panel.columns:
            raise unknown("column", name, panel.columns)
        values = panel.dataset[name].values
        if values.dtype == object:
            labels = pd.Index(pd.unique(values.ravel()))
            folded = labels.map(lambda label: " ".join(label.casefold().split()).rstrip("."))
            if len(twins := labels[folded.duplicated(keep=False) & (folded != "")]):
                raise InputError(
                    f"{_source(panel, name)}: labels that differ only in case, spaces or a full "
                    f"stop: {listed(map(repr, sorted(twins, key=str.casefold)))}. Spell each "
                    "category one way."
                )


def grid_of(panel: Panel) -> Grid:
    return Grid(panel.areas, panel.weeks.to_numpy().astype("datetime64[D]"), 0, panel.period)


def _least_count(panel: Panel) -> Array:
    count = panel.grid("count")
    return np.fmax(count, panel.grid("count_lower")) if "count_lower" in panel.dataset else count


def _source(panel: Panel, name: str) -> str:
    return panel.dataset[name].attrs.get("source", f"Column '{name}'")


def _fault(
    panel: Panel, name: str, problem: str, at_fault: Array, remedy: str, *shown: Array
) -> InputError:
    where = grid_of(panel).locate(at_fault, *shown)
    return InputError(f"{_source(panel, name)}: {problem}: {where}. {remedy}")
