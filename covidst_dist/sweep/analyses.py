"""Runs a sweep's analyses on its best cell and stores their tables."""

from importlib.metadata import version

import pandas as pd

from covidst_dist.analysis.registry import parse_analyses, run_analysis
from covidst_dist.analysis.study import Study
from covidst_dist.core.arrays import digest
from covidst_dist.sweep.errors import describe
from covidst_dist.sweep.results import Results


def analyse(results: Results) -> None:
    """A failed analysis is recorded, and the others still run. Sound ones are not made again."""
    plan, best = results.plan, results.best
    if not plan.analyses:
        return
    ranking = list(results.comparison.dropna(subset="rank")["cell"])
    inputs = digest(plan.digest, version("covidst-dist"), repr([ranking, list(results.fits)]))
    if results.store.has_analyses(inputs):
        return
    tables: dict[str, pd.DataFrame] = {}
    failures = []
    if best is None:
        failures.append("No analysis was run, because no cell is ranked.")
    else:
        full_panel = results.store.full_panel() if plan.full_panel_digest else None
        study = Study(results.panel, best, results.fits, plan.seed, full_panel, ranking=ranking)
        requests = parse_analyses(plan.analyses)
        study.plan(*requests)
        for request in requests:
            try:
                tables |= run_analysis(request, study)
            except Exception as error:
                failures.append(f"The analysis {request.name} failed. {describe(error)}")
    results.store.store_analyses(best, tables, failures, inputs)
