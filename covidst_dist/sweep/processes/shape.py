"""How a node's cores, memory and GPUs are divided among its workers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from covidst_dist.sweep.dispatch.tasks import Task

#: What a worker process holds before it fits anything.
IDLE_WORKER_BYTES = 300_000_000


@dataclass(frozen=True)
class NodeShape:
    cores: int
    memory: int
    gpus: int = 0
    #: The cores of each worker.
    threads: int = 1

    @property
    def workers(self) -> int:
        """One for each GPU, then as many as the other cores allow in half of the memory."""
        affordable = self.memory // (2 * IDLE_WORKER_BYTES)
        return max(min(self.cores // self.threads, affordable), self.gpus, 1)

    @property
    def memory_for_fits(self) -> int:
        return self.memory - self.workers * IDLE_WORKER_BYTES

    def nodes_for(self, tasks: Sequence["Task"]) -> int:
        """How many such nodes could run all of these tasks at once."""
        on_gpu = sum(task.gains_from_gpu for task in tasks)
        return max(
            math.ceil(len(tasks) / self.workers),
            math.ceil(on_gpu / self.gpus) if self.gpus else 0,
            math.ceil(sum(task.memory for task in tasks) / self.memory_for_fits),
        )

    def arguments(self) -> list[str]:
        """The shape as options of the node program."""
        return [f"--{name}={value}" for name, value in vars(self).items()]
