"""The fits that a sweep still lacks, with what each is expected to cost."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from covidst_dist.core.panel import Panel
from covidst_dist.forecast.origins import OriginForecast
from covidst_dist.model.spec import Model
from covidst_dist.sweep.forecast_cells import forecast_of
from covidst_dist.sweep.model_fit import ModelFit
from covidst_dist.sweep.plan import Cell, Plan
from covidst_dist.sweep.processes.shape import IDLE_WORKER_BYTES
from covidst_dist.sweep.rolling import last_week_held_out

#: Each has a `family`, and its `id`, `cost` and `compute` on the sweep's panel.
Work = ModelFit | OriginForecast


@dataclass(eq=False)
class Task:
    fit: str
    work: Work
    #: The cells that wait for this fit.
    cells: list[str]
    seconds: float
    #: Bytes beyond those of an idle worker.
    memory: int
    gains_from_gpu: bool
    #: Why each attempt that counts against the limit was lost.
    losses: list[str] = field(default_factory=list)
    starts: int = 0
    #: The fingerprint of the checkpoint after the last loss.
    saved: str = ""


def missing_tasks(plan: Plan, panel: Panel, finished: Collection[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for cell in plan.cells:
        for fit, work in _work_of(plan, cell).items():
            if fit in tasks:
                tasks[fit].cells.append(cell.name)
            elif fit not in finished:
                seconds, memory, gains_from_gpu = work.cost(panel)
                memory = max(memory - IDLE_WORKER_BYTES, 0)
                tasks[fit] = Task(fit, work, [cell.name], seconds, memory, gains_from_gpu)
    return list(tasks.values())


def _work_of(plan: Plan, cell: Cell) -> dict[str, Work]:
    if plan.forecast:
        forecast = forecast_of(plan.forecast, cell)
        return {cell.fit: forecast} if forecast else {}
    # Restriction changes what is reported of a fit, not the fit.
    whole = ModelFit(Model.from_settings(cell.settings | {"restricted": False}))
    work: dict[str, Work] = {}
    for week in cell.rolling:
        work[week.fit] = replace(whole, weeks=week.weeks)
        if week.next_week:
            split = last_week_held_out(plan.seed)
            work[week.next_week] = replace(whole, split=split, weeks=week.weeks + 1)
    return {fit: replace(whole, split=split) for fit, split in plan.fits_of(cell).items()} | work
