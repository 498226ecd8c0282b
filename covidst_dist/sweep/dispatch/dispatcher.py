"""The driver's loop: watch the workers, hand out fits, and deal with how each one ends."""

import itertools
import queue
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Future, KilledWorker

from covidst_dist.sweep.backends.backend import Cluster
from covidst_dist.sweep.dispatch.fitter import Fitter, fit_cell
from covidst_dist.sweep.dispatch.placement import Placement, Slot
from covidst_dist.sweep.dispatch.retries import record_loss
from covidst_dist.sweep.dispatch.tasks import Task
from covidst_dist.sweep.errors import RunError, describe
from covidst_dist.sweep.monitor import Monitor
from covidst_dist.sweep.processes import exits
from covidst_dist.sweep.processes.shape import IDLE_WORKER_BYTES
from covidst_dist.sweep.store.results_folder import ResultsFolder

SURVEY_SECONDS = 0.5
STARTING_SECONDS = 10
#: A fit that runs this long no longer keeps short ones waiting behind it.
BLOCKED_SECONDS = 2.0
#: Time for a node to write why a worker ended, after the scheduler has missed it.
EXIT_NOTE_SECONDS = 5.0


@dataclass(frozen=True)
class _Interrupted:
    task: Task
    slot: Slot
    seconds: float
    at: float


class Dispatcher:
    def __init__(
        self,
        cluster: Cluster,
        fitter: Fitter,
        tasks: list[Task],
        store: ResultsFolder,
        monitor: Monitor,
    ) -> None:
        self._cluster, self._fitter, self._store, self._monitor = cluster, fitter, store, monitor
        self._client = cluster.client
        self._placement = Placement(tasks, cluster.expects_gpus)
        self._left = len(tasks)
        self._futures: dict[Task, Future] = {}
        self._ended: queue.SimpleQueue[tuple[Slot, Task, Future]] = queue.SimpleQueue()
        self._interrupted: list[_Interrupted] = []
        self._lost: set[str] = set()
        self._began: dict[Slot, float] = {}
        self._order = itertools.count()
        self._estimated_seconds = self._measured_seconds = 0.0
        self._surveyed = self._last_busy = time.monotonic()

    def run(self) -> None:
        self._client.register_plugin(self._fitter)
        try:
            self._dispatch()
        finally:
            # Workers that outlive the run must not keep its data.
            if self._cluster.shape is None and self._client.status == "running":
                self._client.unregister_worker_plugin(self._fitter.name)

    def _dispatch(self) -> None:
        started = time.monotonic()
        self._survey()
        while self._left:
            # At the start, a worker that joins should not have to wait for the next survey.
            pause = SURVEY_SECONDS / (10 if time.monotonic() - started < STARTING_SECONDS else 1)
            if time.monotonic() - self._surveyed >= pause:
                self._survey()
            with suppress(queue.Empty):
                self._settle(*self._ended.get(timeout=pause))
                while True:
                    self._settle(*self._ended.get_nowait())
            self._hand_out()
            self._monitor.raise_if_cancelled()
        self._monitor.update([], 0, None)

    def _hand_out(self) -> None:
        for slot, task in self._placement.assign():
            self._submit(slot, task)

    def _submit(self, slot: Slot, task: Task) -> None:
        order = next(self._order)
        future = self._client.submit(
            fit_cell,
            self._fitter.name,
            task.fit,
            task.work,
            key=(task.work.family, task.cells[0], f"{self._fitter.name}-{order}"),
            workers=[slot.address],
            priority=-order,
        )
        self._futures[task] = future
        if len(slot.tasks) == 1:
            self._began[slot] = time.monotonic()
        future.add_done_callback(lambda ended: self._ended.put((slot, task, ended)))

    def _settle(self, slot: Slot, task: Task, future: Future) -> None:
        if self._futures.get(task) is not future:
            return
        if future.cancelled():
            raise RunError("The connection to the Dask scheduler was lost.")
        error = future.exception() if future.status == "error" else None
        if isinstance(error, KilledWorker):
            self._lose(slot)
            return
        if isinstance(error, RunError):
            raise error
        self._futures.pop(task).release()
        slot.tasks.remove(task)
        now = time.monotonic()
        self._estimated_seconds += task.seconds
        self._measured_seconds += now - self._began[slot]
        self._began[slot] = now
        self._end(task, describe(error) if error else None)

    def _end(self, task: Task, failure: str | None) -> None:
        if failure:
            self._store.record_failure(task.fit, failure)
        self._left -= 1
        self._monitor.advance()

    def _survey(self) -> None:
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
        except OSError as error:
            raise RunError(f"The connection to the Dask scheduler was lost: {error}") from None
        slots = self._placement.slots
        for slot in list(slots.values()):
            if workers.get(slot.address, {}).get("name") != slot.name:
                self._lose(slot)
        for address, worker in workers.items():
            if address not in slots and f"{address} {worker['name']}" not in self._lost:
                slots[address] = _slot(address, worker)
                if fault := slots[address].gpu_fault:
                    self._monitor.warn(fault)
        self._judge_interrupted()
        self._free_blocked()
        self._hand_out()
        self._refuse_unplaceable()
        self._surveyed = time.monotonic()
        unfinished = self._placement.waiting + self._placement.placed
        unfinished += [interrupted.task for interrupted in self._interrupted]
        self._cluster.adapt(unfinished, list(slots.values()))
        self._check_patience()
        running = [
            cell for slot in slots.values() for task in slot.tasks[:1] for cell in task.cells
        ]
        self._monitor.update(list(dict.fromkeys(running)), len(slots), self._seconds_left())

    def _lose(self, slot: Slot) -> None:
        del self._placement.slots[slot.address]
        self._lost.add(f"{slot.address} {slot.name}")
        now = time.monotonic()
        began = self._began.pop(slot, now)
        self._client.cancel([self._futures.pop(task) for task in slot.tasks])
        unfinished = []
        for task in slot.tasks:
            if self._store.has_fit(task.fit):
                self._end(task, None)
            else:
                unfinished.append(task)
        # Only the first had started.
        self._interrupted += [_Interrupted(task, slot, now - began, now) for task in unfinished[:1]]
        for task in unfinished[1:]:
            self._placement.put_back(task)

    def _free_blocked(self) -> None:
        for slot, began in self._began.items():
            if len(slot.tasks) > 1 and (seconds := time.monotonic() - began) > BLOCKED_SECONDS:
                behind = self._placement.take_back(slot, seconds)
                self._client.cancel([self._futures.pop(task) for task in behind])

    def _judge_interrupted(self) -> None:
        for lost in list(self._interrupted):
            noted = exits.read_cause(self._store.files, self._monitor.run.id, lost.slot.name)
            if noted is None and time.monotonic() - lost.at < EXIT_NOTE_SECONDS:
                continue
            self._interrupted.remove(lost)
            task, cause = lost.task, noted or exits.VANISHED
            task.starts += 1
            saved = self._store.checkpoint(task.fit).fingerprint()
            if failure := record_loss(task, lost.slot, cause, lost.seconds, saved):
                self._end(task, failure)
            else:
                self._monitor.warn(f"{task.cells[0]} runs again: its worker {cause}.")
                self._placement.put_back(task)

    def _refuse_unplaceable(self) -> None:
        slots = list(self._placement.slots.values())
        if not slots:
            return
        most_memory = max(slot.memory for slot in slots)
        faults = [slot.gpu_fault for slot in slots if slot.gpu_fault]
        has_gpu = any(slot.has_gpu and not slot.gpu_fault for slot in slots)
        shape = self._cluster.shape
        # One bad device is no reason to give up while its node's others may yet join.
        lacks_gpus = shape is not None and 0 < shape.gpus <= len(faults) and not has_gpu
        lacks_cpus = shape is not None and shape.workers == shape.gpus
        for task in self._placement.waiting:
            if lacks_gpus and (lacks_cpus or self._placement.needs_gpu(task)):
                failure = faults[0]
            elif task.memory > most_memory:
                failure = f"It needs about {task.memory / 1e9:.1f} GB, more than any worker has."
            else:
                continue
            self._placement.withdraw(task)
            self._end(task, failure)

    def _check_patience(self) -> None:
        now = time.monotonic()
        if self._futures:
            self._last_busy = now
        elif self._left and now - self._last_busy > self._cluster.patience:
            raise RunError(
                f"No worker that can take the remaining {self._left} fits came within "
                f"{self._cluster.patience:.0f} s. {self._cluster.advice}"
            )

    def _seconds_left(self) -> float | None:
        """The estimates, scaled by how the finished fits compared with theirs."""
        slots = self._placement.slots.values()
        if not slots:
            return None
        pace = self._measured_seconds / self._estimated_seconds if self._estimated_seconds else 1.0
        now = time.monotonic()
        held = [
            max(pace * sum(task.seconds for task in slot.tasks) - (now - self._began[slot]), 0.0)
            for slot in slots
            if slot.tasks
        ]
        each = held + [pace * task.seconds for task in self._placement.waiting]
        return max(sum(each) / len(slots), max(each, default=0.0))


def _slot(address: str, worker: dict[str, Any]) -> Slot:
    """Workers of our own describe themselves; any other is a node by itself."""
    foreign = {
        "node": address,
        "memory": (worker["memory_limit"] or sys.maxsize) - IDLE_WORKER_BYTES,
        "has_gpu": bool(worker["resources"].get("GPU")),
    }
    return Slot(address, worker["name"], **worker.get("covidst", foreign))
