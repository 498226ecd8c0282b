"""The part of a profile that says what each job or pod asks for."""

from typing import Self

from pydantic import model_validator

from covidst_dist.sweep.backends.backend import Backend
from covidst_dist.sweep.backends.fields import Count, Memory, Name, Positive
from covidst_dist.sweep.processes.shape import NodeShape


class NodeBackend(Backend):
    cores: Positive
    memory: Memory
    gpus: Count = 0
    threads: Positive = 1
    interface: Name | None = None

    @model_validator(mode="after")
    def _has_room_for_its_workers(self) -> Self:
        if self.cores < self.threads * max(self.gpus, 1):
            raise ValueError("'cores' must cover 'threads' for one worker, or for one on each GPU")
        if self.node.memory_for_fits <= 0:
            raise ValueError("'memory' is too small for a worker on each GPU")
        return self

    @property
    def node(self) -> NodeShape:
        return NodeShape(self.cores, self.memory, self.gpus, self.threads)

    def shape(self, tasks: int) -> NodeShape:
        return self.node
