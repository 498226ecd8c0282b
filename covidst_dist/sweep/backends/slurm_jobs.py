"""Submits, lists and cancels SLURM jobs, and keeps as many workers as the work left can use."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from covidst_dist.sweep.backends.backend import Cluster
from covidst_dist.sweep.backends.commands import run_command
from covidst_dist.sweep.errors import RunError

if TYPE_CHECKING:
    from covidst_dist.sweep.dispatch.placement import Slot
    from covidst_dist.sweep.dispatch.tasks import Task

#: How often SLURM's controller is asked, and how soon after a change among the workers.
POLL_SECONDS, PROMPT_SECONDS = 15, 2
#: So many jobs in a row ending before any worker joins mean that the next would too.
MOST_FALSE_STARTS = 3
CANCEL_SECONDS = 120


@dataclass(frozen=True)
class Job:
    state: str
    reason: str

    @property
    def is_pending(self) -> bool:
        return self.state == "PENDING"


def sbatch(script: str, *options: str) -> str:
    """Submit a script, and give the job's number."""
    return run_command(["sbatch", "--parsable", *options], script).strip().partition(";")[0]


def jobs_named(name: str) -> dict[str, Job]:
    lines = run_command(["squeue", "--me", "--noheader", f"--name={name}", "--format=%i %T %r"])
    fields = (line.split(maxsplit=2) for line in lines.splitlines())
    return {number: Job(state, reason) for number, state, reason in fields}


def cancel_jobs(name: str, *, wait: bool = False) -> None:
    if jobs := jobs_named(name):
        run_command(["scancel", "--quiet", *jobs])
    deadline = time.monotonic() + CANCEL_SECONDS
    while wait and (jobs := jobs_named(name)):
        if time.monotonic() > deadline:
            raise RunError(f"SLURM has not yet ended the cancelled jobs {', '.join(jobs)}.")
        time.sleep(0.5)


@dataclass(kw_only=True)
class WorkerJobs(Cluster):
    name: str
    script: str
    limits: tuple[int, int]
    logs: Path
    #: The jobs submitted and not yet ended, and whether a worker of each has joined.
    _has_joined: dict[str, bool] = field(default_factory=dict)
    _false_starts: int = 0
    _last_state: object = None
    _polled: float = float("-inf")
    _refusal: tuple[float, RunError] | None = None

    def adapt(self, unfinished: "list[Task]", slots: "list[Slot]") -> None:
        nodes = {slot.node for slot in slots}
        for number in nodes & self._has_joined.keys():
            self._has_joined[number], self._false_starts = True, 0
        wanted = self.jobs_wanted(unfinished)
        is_settled = (nodes, wanted) == self._last_state and self._are_accounted_for(nodes)
        if time.monotonic() - self._polled < (POLL_SECONDS if is_settled else PROMPT_SECONDS):
            return
        self._polled, self._last_state = time.monotonic(), (nodes, wanted)
        try:
            self._reconcile(wanted, busy={slot.node for slot in slots if slot.tasks})
            self._refusal = None
        except RunError as error:
            # A busy controller or a limit on queued jobs is no reason to stop running workers.
            self._refusal = self._refusal or (self._polled, error)
            if not slots and self._polled - self._refusal[0] > 300:
                raise

        if self._false_starts >= MOST_FALSE_STARTS:
            raise RunError(
                f"{self._false_starts} worker jobs in a row ended before a worker joined. "
                f"{self.advice} The last one says:\n{self._last_log()}"
            )

    def jobs_wanted(self, unfinished: "list[Task]") -> int:
        assert self.shape is not None
        least, most = self.limits
        return min(max(self.shape.nodes_for(unfinished), least), most)

    def _are_accounted_for(self, nodes: set[str]) -> bool:
        """False while a job whose workers have left still holds its place."""
        return all(job in nodes for job, has_joined in self._has_joined.items() if has_joined)

    def _reconcile(self, wanted: int, busy: set[str]) -> None:
        live = {n: job for n, job in jobs_named(self.name).items() if job.state != "COMPLETING"}
        for number in self._has_joined.keys() - live.keys():
            self._false_starts += not self._has_joined.pop(number)
        if self._false_starts >= MOST_FALSE_STARTS:
            return
        for _ in range(wanted - len(live)):
            self._has_joined[sbatch(self.script)] = False
        idle = sorted(live.keys() - busy, key=lambda number: not live[number].is_pending)
        if spare := idle[: max(len(live) - wanted, 0)]:
            run_command(["scancel", "--quiet", *spare])
            for number in spare:
                self._has_joined.pop(number, None)

    def _last_log(self) -> str:
        logs = sorted(self.logs.glob("worker-*.log"), key=lambda log: log.stat().st_mtime)
        if not logs:
            return "nothing. Check that the nodes share the profile's private_folder."
        return "\n".join(logs[-1].read_text(errors="replace").splitlines()[-10:])
