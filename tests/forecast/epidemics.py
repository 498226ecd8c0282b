"""Simulated epidemics whose true course is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

from covidst_dist.core.panel import Panel
from covidst_dist.forecast.history import History
from covidst_dist.sweep.dispatch.tasks import missing_tasks
from covidst_dist.sweep.ensembles import store_ensembles
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.store.results_folder import ResultsFolder
from covidst_dist.sweep.sweep_file import read_sweep
from tests.maps import lattice


def epidemic(side=4, weeks=24, seed=0, is_share=True):
    """A wave with lasting and passing excesses. The column `signal` leads them by a week."""
    rng = np.random.default_rng(seed)
    shape = (side * side, weeks)
    signal, passing = rng.normal(size=shape), np.zeros(shape)
    for week in range(1, weeks):
        fresh = 0.25 * signal[:, week - 1] + rng.normal(0, 0.1, shape[0])
        passing[:, week] = 0.6 * passing[:, week - 1] + fresh
    wave = 0.7 * np.sin(np.arange(weeks) / 5) + rng.normal(0, 0.08, weeks).cumsum()
    eta = wave + rng.normal(0, 0.4, (shape[0], 1)) + passing
    sizes = rng.uniform(80, 500, shape[0])
    trials = np.ceil(sizes[:, None] * rng.lognormal(0, 0.2, shape))
    columns = {"signal": signal, "noise": rng.normal(size=shape), "population": 100 * sizes.round()}
    if is_share:
        count = rng.binomial(trials.astype(int), expit(eta - 2))
        return Panel.from_arrays(lattice(side), count, trials=trials, **columns)
    return Panel.from_arrays(
        lattice(side), rng.poisson(sizes[:, None] * np.exp(eta - 2)), **columns
    )


def history_of(panel, features=("signal", "noise")):
    return History.of(panel, "trials" in panel.columns, features)


def as_data(panel, weeks=None):
    """The `data` block of a sweep, with the first weeks."""
    table = panel.dataset.drop_vars("edges").isel(week=slice(weeks)).to_dataframe().reset_index()
    links = pd.DataFrame(panel.areas.to_numpy()[panel.graph.edges], columns=["area", "neighbour"])
    return {"counts": table, "graph": links}


def run_here(sweep, folder):
    """A sweep's results, without the wait for workers."""
    prepared, store = prepare(read_sweep(sweep)), ResultsFolder(folder)
    plan, panel = prepared.plan, prepared.panel
    store.begin(plan, panel, None)
    for task in missing_tasks(plan, panel, ()):
        store.publish_fit(task.fit, task.work.compute(panel, 0), seed=0, panel_digest="")
    store_ensembles(store, plan, panel)
    return Results(folder)
