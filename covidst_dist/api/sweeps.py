"""Fit one model, or run, submit, watch and report a sweep.

A sweep is the path of a sweep file or a dictionary with the same keys, in which a pandas,
GeoPandas or xarray object may stand for any file. So is a cluster profile.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr
from rich.console import Console
from threadpoolctl import threadpool_limits

from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.sources import Reader
from covidst_dist.data.store import save_panel
from covidst_dist.model.spec import Model
from covidst_dist.sweep.backends import ProfileSource, read_profile
from covidst_dist.sweep.driver import Driver, render_submission
from covidst_dist.sweep.ensembles import store_ensembles
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.monitor import make_console
from covidst_dist.sweep.prepare import Prepared, prepare, read_data
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.status import Status, cancel_runs, status_of
from covidst_dist.sweep.store.results_folder import REPORT, ResultsFolder
from covidst_dist.sweep.sweep_file import SweepSource, read_sweep

#: A folder, or a URL such as s3://bucket/folder.
Location = str | os.PathLike[str]

FOLLOW_SECONDS = 3


def ingest(sweep: SweepSource, out: Location | None = None) -> Panel:
    """Read and check a sweep's data, and store it as a panel at `out`, if that is given."""
    if out is not None and "://" in os.fspath(out):
        raise InputError(f"A panel is stored on a disk, not at {out}. Give a path.")
    file = read_sweep(sweep)
    panel = read_data(file)
    if out is not None:
        counts = Reader(file.settings.data, file.base).path(file.settings.data.counts)
        if counts is not None and counts.resolve() == Path(out).resolve():
            raise InputError(f"The sweep reads {counts}, which this would replace. Change --out.")
        save_panel(panel, Path(out))
    return panel


def fit(model: Model | Mapping[str, Any], data: Any, *, seed: int = 0) -> Fit:
    """Fit and score one model in this process. `data` is a panel, or a sweep's `data` block."""
    # Loaded first, since the limit below reaches only a BLAS that is already there.
    import scipy.linalg  # noqa: F401

    from covidst_dist.scoring.evaluate import evaluate

    settings = model.settings() if isinstance(model, Model) else model
    prepared = prepare(
        read_sweep({"data": data, "model": settings, "seed": seed, "held_out": "none"})
    )
    with threadpool_limits(1, "blas"):
        return evaluate(Model.from_settings(prepared.plan.cells[0].settings), prepared.panel, seed)


def draws(fit: Fit, panel: Panel, count: int = 1000, seed: int = 0) -> xr.Dataset:
    """Joint posterior draws of the log risks, coefficients and terms, on the fit's own panel."""
    from covidst_dist.inference.draws import joint_draws

    with threadpool_limits(1, "blas"):
        return joint_draws(fit, panel, count, seed)


def run(
    sweep: SweepSource,
    out: Location,
    *,
    cluster: ProfileSource = None,
    workers: int | None = None,
    quiet: bool = False,
) -> Results:
    """Run or resume a sweep, and write its tables and report. Failed cells are in `.failed`."""
    backend, store, console = (
        read_profile(cluster, workers),
        ResultsFolder(out),
        make_console(quiet),
    )
    driver = Driver.begin(_prepare(sweep, console), store, backend, detach=not backend.drives_here)
    if not driver.run.is_detached:
        return driver.drive(_store_page, console)
    driver.submit()
    return _follow(store.location, console)


def submit(
    sweep: SweepSource,
    out: Location,
    *,
    cluster: ProfileSource = None,
    workers: int | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> str:
    """Start a sweep that goes on after this process ends, and give the run's name.

    With `dry_run`, give the job scripts or manifests instead, and write and contact nothing.
    """
    backend, store, console = (
        read_profile(cluster, workers),
        ResultsFolder(out),
        make_console(quiet),
    )
    prepared = _prepare(sweep, console)
    if dry_run:
        return render_submission(prepared, store, backend)
    driver = Driver.begin(prepared, store, backend, detach=True)
    if driver.run.is_detached:
        driver.submit()
    else:
        console.print("Every cell is fitted already, so the report is written here.")
        driver.drive(_store_page, console)
    return driver.run.name


def drive(out: Location, run_id: str, private_folder: Path) -> Results:
    """Be the driver of a submitted sweep."""
    driver = Driver.of_submitted(ResultsFolder(out), run_id, private_folder)
    return driver.drive(_store_page, make_console(quiet=False))


def status(out: Location) -> Status:
    """The cells done, running and failed, the time left, and the way to the dashboard."""
    return status_of(os.fspath(out))


def cancel(out: Location) -> int:
    """Stop the folder's runs, remove their jobs or pods, and give how many were active."""
    return cancel_runs(os.fspath(out))


def write_report(out: Location) -> str:
    """Write the tables and the page from the cells that have ended, and give the page's path."""
    results = Results(out)
    if results.plan.forecast:
        store_ensembles(results.store, results.plan, results.panel)
        results = Results(out)
    results.write_tables()
    return _store_page(results)


def _prepare(sweep: SweepSource, console: Console) -> Prepared:
    prepared = prepare(read_sweep(sweep))
    for note in prepared.notes:
        console.print(f"Note: {note}")
    return prepared


def _store_page(results: Results) -> str:
    from covidst_dist.report.page import render

    results.store.files.write(REPORT, render(results).encode())
    return results.store.files.path(REPORT)


def _follow(out: str, console: Console) -> Results:
    """Wait for a driver that runs elsewhere, and take it along if interrupted."""
    shown = None
    try:
        while (now := status(out)).is_active:
            if (progress := (now.state, now.done, now.dashboard, now.details)) != shown:
                console.print(f"{now}\n")
                shown = progress
            time.sleep(FOLLOW_SECONDS)
    except KeyboardInterrupt:
        cancel(out)
        raise
    if now.state != "finished":
        raise RunError(str(now))
    return Results(out)
