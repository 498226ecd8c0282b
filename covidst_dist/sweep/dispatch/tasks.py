"""The fits that a sweep still lacks, with what each is expected to cost."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from covidst_dist.core.panel import Panel
from covidst_dist.inference.cost import estimate
from covidst_dist.model.spec import Model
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
    #: Why each attempt that counts against the limit was lost.
    losses: list[str] = field(default_factory=list)
    starts: int = 0
    #: The fingerprint of the checkpoint after the last loss.
    saved: str = ""

    @property
    def family(self) -> str:
        """A short name that groups like fits on the dashboard."""
        terms = (self.model.space, *self.model.time, self.model.interaction)
        return "+".join(term for term in terms if term != "none") or "regression"


def missing_tasks(plan: Plan, panel: Panel, finished: Collection[str]) -> list[Task]:
    cells_by_fit = defaultdict(list)
    for cell in plan.cells:
        if cell.fit not in finished:
            cells_by_fit[cell.fit].append(cell)
    tasks = []
    for fit, cells in cells_by_fit.items():
        model = Model.from_settings(cells[0].settings)
        cost = estimate(model, panel)
        names = [cell.name for cell in cells]
        memory = max(cost.memory_bytes - IDLE_WORKER_BYTES, 0)
        tasks.append(Task(fit, model, names, cost.seconds, memory, cost.gains_from_gpu))
    return tasks
