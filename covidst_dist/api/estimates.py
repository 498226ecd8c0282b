"""What a sweep would fit, and roughly at what cost, before anything is run."""

import pandas as pd

from covidst_dist.api.sweeps import Location
from covidst_dist.core.errors import counted
from covidst_dist.sweep.backends import ProfileSource, read_profile
from covidst_dist.sweep.dispatch.tasks import missing_tasks
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.processes.shape import IDLE_WORKER_BYTES
from covidst_dist.sweep.store.results_folder import ResultsFolder
from covidst_dist.sweep.sweep_file import SweepSource, read_sweep

_TOGETHER = {
    "fits": "sum",
    "to_fit": "sum",
    "seconds": "sum",
    "memory_gb": "max",
    "too_large": "any",
}
_UNITS = {"s": 1, "min": 60, "h": 3600}


def estimate(
    sweep: SweepSource,
    out: Location | None = None,
    *,
    cluster: ProfileSource = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Check a sweep, and give a row for each cell, or each forecaster. Nothing is written.

    `fits` is how many fits the cell needs, and `to_fit` how many of them are neither in `out` nor
    counted for an earlier cell. `seconds` is their sum on one core, `memory_gb` a worker's peak,
    and `too_large` says that the run would be refused. `attrs` has the `notes`, the `workers` of a
    node, and `wall_seconds` on one such node.
    """
    backend, prepared = read_profile(cluster, workers), prepare(read_sweep(sweep))
    plan, finished = prepared.plan, set() if out is None else ResultsFolder(out).finished_fits()
    tasks = missing_tasks(plan, prepared.panel, finished)
    shape = backend.shape(len(tasks)) if tasks else None
    own: dict[str, list] = {cell.name: [] for cell in plan.cells}
    for task in tasks:
        own[task.cells[0]].append(task)
    rows = []
    for cell in plan.cells:
        memory = max((task.memory for task in own[cell.name]), default=None)
        rows.append(
            {
                "cell": f"forecaster={cell.grid['forecaster']}" if plan.forecast else cell.name,
                "fits": len(plan.all_fits_of(cell)),
                "to_fit": len(own[cell.name]),
                "seconds": float(sum(task.seconds for task in own[cell.name])),
                "memory_gb": 0.0 if memory is None else (memory + IDLE_WORKER_BYTES) / 1e9,
                "too_large": bool(shape and memory and memory > shape.memory_for_fits),
            }
        )
    table = pd.DataFrame(rows).groupby("cell", sort=False, as_index=False).agg(_TOGETHER)
    at_once = shape.workers if shape else 1
    table.attrs = {
        "notes": prepared.notes,
        "workers": at_once,
        "wall_seconds": max([table["seconds"].sum() / at_once, *(task.seconds for task in tasks)]),
    }
    return table


def describe(table: pd.DataFrame) -> list[str]:
    """An estimate as lines of text."""
    lines = [f"Note: {note}" for note in table.attrs["notes"]]
    lines.append(f"{'to fit':>10}{'time':>10}{'memory':>10}  cell")
    for row in table.to_dict("records"):
        cost = f"{_duration(row['seconds']):>10}{row['memory_gb']:>7.1f} GB"
        lines.append(
            f"{'{to_fit} of {fits}'.format_map(row):>10}{cost if row['to_fit'] else '':<20}  "
            f"{row['cell']}{'  (too large for a worker)' * row['too_large']}"
        )
    if not (missing := int(table["to_fit"].sum())):
        return [*lines, "Every cell is fitted already."]
    return [
        *lines,
        f"{counted(missing, 'fit')}: roughly "
        f"{_duration(table.attrs['wall_seconds'])} with "
        f"{counted(table.attrs['workers'], 'worker')} on CPUs, apart from start-up and analyses. "
        "Nothing was written.",
    ]


def _duration(seconds: float) -> str:
    unit = max(_UNITS, key=lambda unit: _UNITS[unit] * (seconds >= 1.5 * _UNITS[unit]))
    number = seconds / _UNITS[unit]
    return f"{number:,.{0 if number >= 10 else 1}f} {unit}"
