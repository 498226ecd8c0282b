"""Reads a sweep's data and makes every check that needs no worker. It writes nothing."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from covidst_dist.analysis.registry import Request, check_analyses, parse_analyses
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import with_expected
from covidst_dist.data.hindsight import check_no_hindsight
from covidst_dist.data.ingest import build_panel
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.sources import Reader
from covidst_dist.data.store import panel_digest
from covidst_dist.inference.baselines.limits import check_gwr
from covidst_dist.model.check import check, fit_id, weeks_lost_to_lag
from covidst_dist.model.observations import is_out_of_trials
from covidst_dist.sweep.forecast_cells import plan_forecasts
from covidst_dist.sweep.grid import GridPoint, expand, grid_keys, in_cell
from covidst_dist.sweep.held_out import held_out_note, splits_for
from covidst_dist.sweep.plan import Cell, Plan
from covidst_dist.sweep.rolling import with_rolling
from covidst_dist.sweep.sweep_file import SweepFile


@dataclass(frozen=True, eq=False)
class Prepared:
    plan: Plan
    #: The data as the fits see it, in memory.
    panel: Panel
    #: The same with the weeks after the window, where an analysis needs them.
    full_panel: Panel | None
    #: The file or store that the counts came from.
    counts: Path | None

    @property
    def notes(self) -> list[str]:
        return [*self.panel.dataset.attrs.get("notes", []), *self.plan.notes]


def read_data(sweep: SweepFile) -> Panel:
    """The sweep's panel before any week is cut for a lag. Large columns stay on disk."""
    if forecast := sweep.settings.forecast:
        return _build(sweep, sweep.settings.data, forecast.columns)
    points = expand(sweep.settings.model, sweep.settings.grid)
    return _for_models(sweep, sweep.settings.data, points, parse_analyses(sweep.settings.analyses))


def prepare(sweep: SweepFile) -> Prepared:
    settings = sweep.settings
    counts = Reader(settings.data, sweep.base).path(settings.data.counts)
    if settings.forecast:
        panel = _in_memory(read_data(sweep))
        check_no_hindsight(panel, settings.forecast.columns, "A forecast")
        return Prepared(
            _plan(sweep, panel, **plan_forecasts(settings.forecast, panel, settings.seed)),
            panel,
            None,
            counts,
        )
    points = expand(settings.model, settings.grid)
    keys = grid_keys(settings.grid)
    if repeated := [name for name, times in Counter(p.name for p in points).items() if times > 1]:
        raise InputError(f"Different cells would share the name {listed(repeated)}.")
    analyses = _with_prior_sensitivity(settings.analyses, keys)
    requests = parse_analyses(analyses)

    panel = _in_memory(_for_models(sweep, settings.data, points, requests))
    lost = max(weeks_lost_to_lag(point.model, panel) for point in points)
    notes = [_lag_note(panel, lost)] if lost else []
    panel = _from_week(panel, lost)
    if settings.rolling or (settings.held_out and settings.held_out.scheme == "last_weeks"):
        covariates = [name for point in points for name in point.model.covariates]
        check_no_hindsight(panel, covariates, "A test on the following weeks")
    cells = [_cell(point, panel, settings.seed) for point in points]
    if settings.rolling:
        cells = with_rolling(cells, settings.rolling, panel, settings.seed)

    full_panel = panel if any(request.needs_later_weeks for request in requests) else None
    if full_panel and (weeks := settings.data.weeks) and weeks[1]:
        # Read again, since a window cut from this one would have rates that rest on later weeks.
        unending = settings.data.model_copy(update={"weeks": (weeks[0], None)})
        full_panel = _from_week(_in_memory(_for_models(sweep, unending, points, requests)), lost)
    check_analyses(requests, panel, full_panel, {cell.name: cell.settings for cell in cells})
    models = [point.model for point in points]
    if any(model.likelihood == "gaussian" for model in models) and is_out_of_trials(panel):
        notes.append(
            "The Gaussian response is count / trials. To fit the count itself, add "
            "`columns: {trials: none}` under `data`."
        )
    learns_structure = any(model.learns_structure for model in models)
    if splits := splits_for(settings.held_out, models, panel, settings.seed):
        notes.append(held_out_note(splits[0], learns_structure))
    plan = _plan(
        sweep,
        panel,
        grid_keys=keys,
        cells=cells,
        splits=splits,
        learns_structure=learns_structure,
        analyses=json.loads(json.dumps(analyses, default=str)),
        notes=notes,
        full_panel_digest=panel_digest(full_panel) if full_panel else None,
    )
    return Prepared(plan, panel, full_panel, counts)


def _plan(sweep: SweepFile, panel: Panel, **parts: Any) -> Plan:
    labels = sweep.settings.labels
    for name in labels:
        if name not in panel.columns:
            raise unknown("column under `labels`", name, panel.columns)
    return Plan(
        title=sweep.title,
        seed=sweep.settings.seed,
        labels=labels,
        panel_digest=panel_digest(panel),
        **parts,
    )


def _cell(point: GridPoint, panel: Panel, seed: int) -> Cell:
    try:
        fit = fit_id(point.model, panel, seed)
        if point.model.engine == "gwr":
            terms = check(point.model, panel)[1].terms
            check_gwr(len(terms), np.isfinite(panel.grid("count")).sum(axis=0))
    except InputError as error:
        raise in_cell(point.name, error) from None
    return Cell(name=point.name, grid=point.values, settings=point.model.settings(), fit=fit)


def _for_models(
    sweep: SweepFile, data: DataSettings, points: list[GridPoint], requests: list[Request]
) -> Panel:
    used = [name for point in points for name in point.model.covariates]
    used += [name for request in requests for name in request.columns]
    continuous = all(point.model.likelihood == "gaussian" for point in points)
    return _build(sweep, data, used, continuous)


def _build(
    sweep: SweepFile, data: DataSettings, used: list[str], continuous: bool = False
) -> Panel:
    return build_panel(data, sweep.base, used=tuple(dict.fromkeys(used)), continuous=continuous)


def _in_memory(panel: Panel) -> Panel:
    return Panel(panel.dataset.compute())


def _with_prior_sensitivity(analyses: list[Any], keys: list[str]) -> list[Any]:
    asked = {request.name for request in parse_analyses(analyses)}
    is_implied = "prior" in keys and "prior_sensitivity" not in asked
    return [*analyses, "prior_sensitivity"] if is_implied else analyses


def _from_week(panel: Panel, first: int) -> Panel:
    return with_expected(panel.without_first_weeks(first)) if first else panel


def _lag_note(panel: Panel, lost: int) -> str:
    return (
        f"Every cell starts at {panel.weeks[lost]:%Y-%m-%d}: the longest lag has no covariate "
        f"values for the first {lost} of the weeks, and cells are compared on the same counts."
    )
