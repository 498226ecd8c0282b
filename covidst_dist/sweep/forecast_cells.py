"""The cells of a forecast sweep: each forecaster at each origin."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from covidst_dist.core.arrays import digest
from covidst_dist.core.errors import InputError, counted
from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import UNSCALED
from covidst_dist.forecast.ensemble import MEMORY_WEEKS
from covidst_dist.forecast.forecasters import ENSEMBLE
from covidst_dist.forecast.history import History, as_label, expected_is_derived
from covidst_dist.forecast.origins import OriginForecast, can_forecast
from covidst_dist.forecast.predictive import LEVELS
from covidst_dist.forecast.settings import ForecastSettings
from covidst_dist.sweep.plan import Cell, ForecastPlan

#: Of forecasts.csv or hubverse.csv.
MOST_ROWS = 30_000_000


def plan_forecasts(settings: ForecastSettings, panel: Panel, seed: int) -> dict[str, Any]:
    """The parts of a `Plan` that are particular to a forecast sweep."""
    settings = _checked(settings, panel)

    @cache
    def history_with(features: tuple[str, ...]) -> History:
        return History.of(panel, settings.target == "positivity", features)

    plan, earliest = _with_origins(settings, history_with(()), panel)
    cells: dict[tuple[str, int], Cell] = {}
    start = plan.first_origin
    if ENSEMBLE in settings.forecasters:
        start = max(min(origins_behind_ensemble(settings, start)), earliest)
    for origin in range(start, plan.last_origin + 1):
        week = f"{panel.weeks[origin]:%Y-%m-%d}"
        for name in settings.members:
            work = _forecast(plan, name, origin)
            fit = work.id_on(history_with(work.features).until(work.last_seen), seed)
            cells[name, origin] = _cell(name, origin, week, fit)
        if ENSEMBLE in settings.forecasters and origin >= plan.first_origin:
            inputs = [
                cells[name, earlier].fit
                for earlier in origins_behind_ensemble(settings, origin)
                for name in sorted(settings.members)
                if earlier >= start
            ]
            cells[ENSEMBLE, origin] = _cell(ENSEMBLE, origin, week, digest(*inputs)[:20])
    return {
        "grid_keys": ["forecaster", "origin"],
        "cells": list(cells.values()),
        "forecast": plan,
        "notes": list(_notes(plan, start, panel)),
    }


def forecast_of(plan: ForecastPlan, cell: Cell) -> OriginForecast | None:
    """A cell's work for a worker. The ensemble has none, since the driver makes it."""
    name = cell.settings["forecaster"]
    return None if name == ENSEMBLE else _forecast(plan, name, cell.settings["origin"])


def origins_behind_ensemble(settings: ForecastSettings, origin: int) -> range:
    """Those whose forecasts an ensemble may read, its own included."""
    return range(origin - max(settings.leads) - MEMORY_WEEKS + 1, origin + 1)


def _forecast(plan: ForecastPlan, name: str, origin: int) -> OriginForecast:
    settings = plan.settings
    last_seen = origin - settings.provisional
    return OriginForecast(
        name, plan.is_share, settings.features_for(name), last_seen, settings.leads
    )


def _cell(name: str, origin: int, week: str, fit: str) -> Cell:
    return Cell(
        name=f"forecaster={name}, origin={week}",
        grid={"forecaster": name, "origin": week},
        settings={"forecaster": name, "origin": origin},
        fit=fit,
    )


def _checked(settings: ForecastSettings, panel: Panel) -> ForecastSettings:
    has_trials = "trials" in panel.columns
    if panel.shape[1] == 1:
        raise InputError("A forecast needs counts by week, and the data has one period.")
    if settings.target == "positivity" and not has_trials:
        raise InputError(
            "`target: positivity` needs the number of tests. Name their column under `data`, as "
            "in `columns: {trials: tests}`, or use `target: count`."
        )
    if {"expected", UNSCALED} & set(settings.columns) and expected_is_derived(panel):
        raise InputError(
            "`expected` cannot be a feature: it is scaled to the counts of all weeks, so it would "
            "give later ones away. Use `population`."
        )
    target = settings.target or ("positivity" if has_trials else "count")
    return settings.model_copy(update={"target": target})


def _with_origins(
    settings: ForecastSettings, history: History, panel: Panel
) -> tuple[ForecastPlan, int]:
    """The plan, and the earliest origin that has enough behind it."""
    nearest = settings.horizons[0]
    weeks = panel.weeks.append(panel.weeks_after(nearest))
    last = int(np.flatnonzero(panel.is_observed.any(axis=0))[-1])
    possible = np.flatnonzero(can_forecast(history, settings.leads)) + settings.provisional
    if not possible.size or possible[0] > last:
        raise InputError(
            f"There are too few weeks with counts to learn a forecast {max(settings.leads)} weeks "
            f"ahead: it takes at least {max(settings.leads) + 2 + settings.provisional}. Give more "
            "weeks, or shorten `horizons` or `provisional`."
        )
    earliest, first = int(possible[0]), last
    if settings.first:
        first = int(weeks.searchsorted(as_label(settings.first, panel))) - nearest
    if not earliest <= first <= last:
        raise InputError(
            f"`first` is {settings.first}, but the first week to predict must lie from "
            f"{weeks[earliest + nearest]:%Y-%m-%d}, which leaves weeks to learn from, to "
            f"{weeks[last + nearest]:%Y-%m-%d}, just past the data."
        )
    size = len(settings.forecasters) * (last + 1 - first) * len(settings.horizons) * panel.shape[0]
    size *= len(LEVELS) if settings.hubverse == "all" else 1
    if size > MOST_ROWS:
        raise InputError(
            f"The sweep would write a table of {size:,} rows, and the limit is {MOST_ROWS:,}. "
            "Choose a later `first`, or fewer forecasters or horizons."
        )
    return ForecastPlan(settings=settings, first_origin=first, last_origin=last), earliest


def _notes(plan: ForecastPlan, start: int, panel: Panel) -> Iterator[str]:
    if warm_up := plan.first_origin - start:
        yield (
            f"The ensemble's first weights come from {counted(warm_up, 'origin')} before those "
            "that are reported."
        )
    if plan.settings.provisional:
        yield (
            f"Every origin ignores its last {counted(plan.settings.provisional, panel.period)} as "
            "provisional, and the last of the data are not scored."
        )
    if "count_lower" in panel.dataset:
        yield (
            "Suppressed counts enter the likelihood of `bayes` as ranges; elsewhere the middle of "
            "the range is read. Scores do not tell values apart within the range or below it."
        )
