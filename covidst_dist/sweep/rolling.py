"""The `rolling` key of a sweep file: every cell is refitted on the data up to each week."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator

from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.history import as_label
from covidst_dist.model.check import fit_id
from covidst_dist.model.spec import Model
from covidst_dist.scoring.splits import Split
from covidst_dist.sweep.errors import outcome_of
from covidst_dist.sweep.grid import in_cell
from covidst_dist.sweep.model_fit import up_to
from covidst_dist.sweep.plan import Cell, RollingWeek, id_on_split

MOST_FITS = 200_000
_CRITERIA = ["dic", "p_dic", "waic", "p_waic", "ls", "dss"]
_NEXT_WEEK = {f"held_out_{score}": f"next_week_{score}" for score in ("ls", "rmse", "mae")}


class Rolling(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    #: The last week of the first refit.
    first: date

    @model_validator(mode="before")
    @classmethod
    def _a_lone_value_is_the_first_week(cls, given: Any) -> Any:
        return {"first": given} if isinstance(given, date | str) else given


def last_week_held_out(seed: int) -> Split:
    return Split("last_weeks", 0, 1, 1, seed)


def with_rolling(cells: Sequence[Cell], rolling: Rolling, panel: Panel, seed: int) -> list[Cell]:
    """The cells with the ids of their weekly refits. A refit that means nothing is refused."""
    total = panel.shape[1]
    if total == 1:
        raise InputError("`rolling` needs counts by week, and the data has one period. Remove it.")
    if panel.dataset.attrs.get("expected_from") == "internal_rates":
        raise InputError(
            "`rolling` cannot take the rates of `strata` from the counts: they rest on all the "
            "weeks, so each refit would know later ones. Give reference `rates` under `strata`, "
            "such as those of the weeks before `first`."
        )
    fewest = int(panel.weeks.searchsorted(as_label(rolling.first, panel))) + 1
    if fewest > total:
        raise InputError(
            f"`rolling: first` is {rolling.first}, after the last week, "
            f"{panel.weeks[-1]:%Y-%m-%d}. Choose an earlier one."
        )
    if (fits := 2 * len(cells) * (total + 1 - fewest)) > MOST_FITS:
        raise InputError(
            f"`rolling` would take {fits:,} fits, and the limit is {MOST_FITS:,}. Start later, "
            "or list fewer cells."
        )
    models = [Model.from_settings(cell.settings) for cell in cells]
    ids = {weeks: _ids(cells, models, panel, weeks, seed) for weeks in range(fewest, total + 1)}
    has_counts, split = panel.is_observed.sum(axis=0) > 0, last_week_held_out(seed)

    def week_of(place: int, weeks: int) -> RollingWeek:
        is_scored = weeks < total and has_counts[weeks]
        following = id_on_split(ids[weeks + 1][place], split) if is_scored else None
        return RollingWeek(weeks, ids[weeks][place], following)

    return [
        cell.model_copy(update={"rolling": [week_of(place, weeks) for weeks in ids]})
        for place, cell in enumerate(cells)
    ]


def _ids(
    cells: Sequence[Cell], models: Sequence[Model], panel: Panel, weeks: int, seed: int
) -> list[str]:
    found: list[str] = []
    try:
        earlier = up_to(panel, weeks)
        for model in models:
            found.append(fit_id(model, earlier, seed))
    except InputError as error:
        raise InputError(
            f"`rolling` cannot fit the weeks up to {panel.weeks[weeks - 1]:%Y-%m-%d}, so choose a "
            f"later `first`. {in_cell(cells[len(found)].name, error)}"
        ) from None
    return found


def rolling_table(
    cells: Iterable[Cell], keys: list[str], weeks: pd.DatetimeIndex, read: Callable[[str], Fit]
) -> pd.DataFrame:
    """A row for each cell and week. `read` gives a failed verdict for a fit that is missing."""
    rows = []
    for cell in cells:
        for week in cell.rolling:
            own, ahead = read(week.fit), read(week.next_week) if week.next_week else None
            row = {"cell": cell.name, **cell.grid, "week": weeks[week.weeks - 1], "fit": week.fit}
            verdicts = [fit.verdict for fit in (own, ahead) if fit]
            if own.verdict.status != "failed":
                row |= own.criteria
            if ahead and ahead.verdict.status != "failed":
                row |= {new: ahead.criteria.get(old) for old, new in _NEXT_WEEK.items()}
            rows.append(row | outcome_of(verdicts))
    numbers = [*_CRITERIA, *_NEXT_WEEK.values()]
    columns = ["cell", *keys, "week", "fit", "status", "message", *numbers]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(numbers, float))


def next_week_totals(table: pd.DataFrame) -> pd.Series:
    """By cell. One that lacks a week which others have has no total, as it would look better."""
    scores = table.pivot(index="week", columns="cell", values="next_week_ls").dropna(how="all")
    return scores.sum(skipna=False, min_count=1).rename("next_week_ls")
