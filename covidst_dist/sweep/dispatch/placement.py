"""Hands tasks to workers: the longest first, within each node's memory, GPU tasks to GPUs.

Dask's own scheduler knows no task's length until a like one has ended, and it deals out tasks
with resource needs at once, before queued workers have joined. So the driver keeps the queue.
"""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from covidst_dist.sweep.dispatch.tasks import Task

#: A worker holds several tasks this short, so that it never waits for the driver's next one.
SHORT_SECONDS = 0.5
SHORT_TASKS_HELD = 3


@dataclass(eq=False)
class Slot:
    """A worker process. It fits one model at a time."""

    address: str
    name: str
    #: The job, pod or machine whose memory it shares, and how much of that fits may use.
    node: str
    memory: int
    has_gpu: bool = False
    #: Why the GPU that it was promised cannot be used.
    gpu_fault: str | None = None
    #: The length of its node's life in seconds, if that has an end.
    lifetime: float | None = None
    #: The task under way, then those that wait behind it.
    tasks: list[Task] = field(default_factory=list)

    @property
    def memory_held(self) -> int:
        return max((task.memory for task in self.tasks), default=0)


class Placement:
    def __init__(self, tasks: Iterable[Task], expects_gpus: bool) -> None:
        self.slots: dict[str, Slot] = {}
        self._expects_gpus = expects_gpus
        # Shortest first, so that the usual removal is from the end; ties leave in the order given.
        self._waiting: dict[bool, list[Task]] = {True: [], False: []}
        for task in sorted(reversed(list(tasks)), key=_length):
            self._waiting[self.needs_gpu(task)].append(task)

    def needs_gpu(self, task: Task) -> bool:
        return self._expects_gpus and task.gains_from_gpu

    @property
    def waiting(self) -> list[Task]:
        return self._waiting[True] + self._waiting[False]

    @property
    def placed(self) -> list[Task]:
        return [task for slot in self.slots.values() for task in slot.tasks]

    def put_back(self, task: Task) -> None:
        bisect.insort(self._waiting[self.needs_gpu(task)], task, key=_length)

    def take_back(self, slot: Slot, seconds: float) -> list[Task]:
        """Free the tasks held behind one that has run this long, and so is not short after all."""
        slot.tasks[0].seconds = max(slot.tasks[0].seconds, seconds)
        slot.tasks, behind = slot.tasks[:1], slot.tasks[1:]
        for task in behind:
            self.put_back(task)
        return behind

    def withdraw(self, task: Task) -> None:
        self._waiting[self.needs_gpu(task)].remove(task)

    def assign(self) -> Iterator[tuple[Slot, Task]]:
        held: Counter[str] = Counter()
        for slot in self.slots.values():
            held[slot.node] += slot.memory_held
        usable = [slot for slot in self.slots.values() if not slot.gpu_fault]
        # CPU workers choose first, which leaves a GPU worker only what they have no room for.
        usable.sort(key=lambda slot: slot.has_gpu)
        for depth in range(SHORT_TASKS_HELD):
            for slot in usable:
                if len(slot.tasks) != depth:
                    continue
                before = slot.memory_held
                if task := self._take(slot, slot.memory - held[slot.node] + before):
                    slot.tasks.append(task)
                    held[slot.node] += slot.memory_held - before
                    yield slot, task

    def _take(self, slot: Slot, room: int) -> Task | None:
        for on_gpu in (True, False) if slot.has_gpu else (False,):
            queue = self._waiting[on_gpu]
            if slot.tasks and not self._may_hold_ahead(slot, queue):
                continue
            for position in reversed(range(len(queue))):
                if queue[position].memory <= room:
                    return queue.pop(position)
        return None

    def _may_hold_ahead(self, slot: Slot, queue: list[Task]) -> bool:
        # Near the end, a task is better kept for whichever worker is free first.
        return len(queue) > 2 * SHORT_TASKS_HELD * len(self.slots) and all(
            task.seconds < SHORT_SECONDS for task in (*slot.tasks, queue[-1])
        )


def _length(task: Task) -> float:
    return task.seconds
