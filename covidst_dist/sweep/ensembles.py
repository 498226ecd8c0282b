"""Makes the ensemble's cells from stored forecasts. They are too quick to be worth a worker."""

import time
from functools import lru_cache

import numpy as np

from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.ensemble import MEMORY_WEEKS, Members, combine
from covidst_dist.forecast.forecasters import ENSEMBLE
from covidst_dist.forecast.history import History
from covidst_dist.forecast.origins import stored
from covidst_dist.sweep.forecast_cells import origins_behind_ensemble
from covidst_dist.sweep.plan import Plan
from covidst_dist.sweep.store.results_folder import ResultsFolder


def store_ensembles(store: ResultsFolder, plan: Plan, panel: Panel) -> None:
    """Those that are missing, and whose members have ended."""
    if plan.forecast is None:
        return
    settings, names = plan.forecast.settings, sorted(plan.forecast.settings.members)
    finished = store.finished_fits()
    ended = finished | store.failures().keys()
    cells = {(cell.settings["forecaster"], cell.settings["origin"]): cell for cell in plan.cells}
    whole = History.of(panel, plan.forecast.is_share)

    @lru_cache(len(origins_behind_ensemble(settings, 0)) * len(names))
    def read(name: str, origin: int) -> Fit:
        return store.read_fit(cells[name, origin].fit, "forecast_mean", "forecast_quantiles")

    def members(origin: int, place: int) -> Members:
        parts = [
            np.array([read(name, origin).dataset[part].values[place] for name in names])
            for part in ("forecast_mean", "forecast_quantiles")
        ]
        return Members(origin - settings.provisional + settings.leads[place], *parts)

    for (name, origin), cell in cells.items():
        if name != ENSEMBLE or cell.fit in finished:
            continue
        started = time.perf_counter()
        origins = [t for t in origins_behind_ensemble(settings, origin) if (names[0], t) in cells]
        inputs = {key: cells[key] for key in ((each, t) for t in origins for each in names)}
        if any(each.fit not in ended for each in inputs.values()):
            continue
        lacking = [
            each.name
            for key, each in inputs.items()
            if each.fit not in finished or read(*key).verdict.status == "failed"
        ]
        if lacking:
            store.record_failure(cell.fit, f"It rests on a cell that failed: [{lacking[0]}].")
            continue
        history = whole.until(origin - settings.provisional)
        forecasts = []
        for place, lead in enumerate(settings.leads):
            known = [t for t in origins if t + lead <= origin][-MEMORY_WEEKS:]
            past = [members(earlier, place) for earlier in known]
            forecasts.append(combine(names, members(origin, place), past, history))
        fit = stored(ENSEMBLE, history, settings.leads, forecasts, time.perf_counter() - started)
        store.publish_fit(cell.fit, fit, seed=plan.seed, panel_digest=plan.panel_digest)
