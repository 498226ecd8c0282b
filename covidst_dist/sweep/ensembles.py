"""Makes the ensemble's cells from stored forecasts. They are too quick to be worth a worker."""

import time
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from covidst_dist.core.errors import listed
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.ensemble import MEMORY_WEEKS, Members, combine
from covidst_dist.forecast.forecasters import ENSEMBLE
from covidst_dist.forecast.history import History
from covidst_dist.forecast.origins import stored
from covidst_dist.sweep.forecast_cells import origins_behind_ensemble
from covidst_dist.sweep.plan import Plan
from covidst_dist.sweep.store.results_folder import ResultsFolder

#: The attribute that lists the failed fits that an ensemble was made without.
_WITHOUT = "made_without"


def store_ensembles(store: ResultsFolder, plan: Plan, panel: Panel) -> None:
    """Those whose members have ended, if they are missing or lacked a member that is now there."""
    if plan.forecast is None:
        return
    settings, everyone = plan.forecast.settings, sorted(plan.forecast.settings.members)
    finished = store.finished_fits()
    ended = finished | store.failures().keys()
    fits = {(cell.settings["forecaster"], cell.settings["origin"]): cell.fit for cell in plan.cells}
    whole = History.of(panel, plan.forecast.is_share)

    @lru_cache(len(origins_behind_ensemble(settings, 0)) * len(everyone))
    def read(fit: str) -> Fit:
        return store.read_fit(fit, "forecast_mean", "forecast_quantiles")

    @cache
    def is_sound(fit: str) -> bool:
        return fit in finished and read(fit).verdict.status != "failed"

    def members(names: list[str], origin: int, place: int) -> Members:
        parts = [
            np.array([read(fits[name, origin]).dataset[part].values[place] for name in names])
            for part in ("forecast_mean", "forecast_quantiles")
        ]
        return Members(origin - settings.provisional + settings.leads[place], *parts)

    def ensemble_of(names: list[str], origins: list[int]) -> Fit:
        """At the last of the origins. Its weights rest on those at which none of them failed."""
        started, origin = time.perf_counter(), origins[-1]
        history = whole.until(origin - settings.provisional)
        complete = [t for t in origins if all(is_sound(fits[name, t]) for name in names)]
        absent = [name for name in everyone if name not in names]
        warnings = (f"It is made without {listed(absent)}, which failed.",) if absent else ()
        forecasts = []
        for place, lead in enumerate(settings.leads):
            known = [t for t in complete if t + lead <= origin][-MEMORY_WEEKS:]
            past = [members(names, earlier, place) for earlier in known]
            combined = combine(names, members(names, origin, place), past, history)
            forecasts.append(replace(combined, warnings=warnings))
        return stored(ENSEMBLE, history, settings.leads, forecasts, time.perf_counter() - started)

    for (forecaster, origin), own in fits.items():
        if forecaster != ENSEMBLE:
            continue
        if own in finished:
            if not any(map(is_sound, store.read_fit(own).dataset.attrs.get(_WITHOUT, []))):
                continue
            store.remove_fit(own)
        origins = [t for t in origins_behind_ensemble(settings, origin) if (everyone[0], t) in fits]
        inputs = [fits[name, t] for t in origins for name in everyone]
        if not ended.issuperset(inputs):
            continue
        if not (names := [name for name in everyone if is_sound(fits[name, origin])]):
            store.record_failure(own, "Every forecaster that it combines failed at this origin.")
            continue
        fit = ensemble_of(names, origins)
        fit.dataset.attrs[_WITHOUT] = [each for each in inputs if not is_sound(each)]
        store.publish_fit(own, fit, seed=plan.seed, panel_digest=plan.panel_digest)
