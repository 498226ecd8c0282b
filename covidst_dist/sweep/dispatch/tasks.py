"""The fits that a sweep still lacks, with what each is expected to cost."""

from collections.abc import Collection
from dataclasses import dataclass, field

from covidst_dist.core.panel import Panel
from covidst_dist.inference.cost import estimate
from covidst_dist.model.spec import Model
from covidst_dist.scoring.splits import Split
from covidst_dist.sweep.plan import Plan
from covidst_dist.sweep.processes.shape import IDLE_WORKER_BYTES


@dataclass(eq=False)
class Task:
    fit: str
    model: Model
    #: The cells that wait for this fit.
    cells: list[str]
    seconds: float
    #: Bytes beyond those of an idle worker.
    memory: int
    gains_from_gpu: bool
    split: Split | None = None
    #: Why each attempt that counts against the limit was lost.
    losses: list[str] = field(default_factory=list)
    starts: int = 0
    #: The fingerprint of the checkpoint after the last loss.
    saved: str = ""

    @property
    def family(self) -> str:
        """A short name that groups like fits on the dashboard."""
        terms = (self.model.space, *self.model.time, self.model.interaction)
        name = "+".join(term for term in terms if term != "none") or "regression"
        name = self.model.engine if self.model.is_baseline else name
        return name + "+clusters" * self.model.learns_structure + ", held out" * bool(self.split)


def missing_tasks(plan: Plan, panel: Panel, finished: Collection[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for cell in plan.cells:
        for fit, split in plan.fits_of(cell).items():
            if fit in tasks:
                tasks[fit].cells.append(cell.name)
            elif fit not in finished:
                # Restriction changes what is reported of a fit, not the fit.
                model = Model.from_settings(cell.settings | {"restricted": False})
                seconds, memory, gains_from_gpu = estimate(model, panel)
                memory = max(memory - IDLE_WORKER_BYTES, 0)
                tasks[fit] = Task(fit, model, [cell.name], seconds, memory, gains_from_gpu, split)
    return list(tasks.values())
