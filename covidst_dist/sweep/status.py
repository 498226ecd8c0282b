"""How a sweep stands, and how to stop it, from any machine that can read its folder."""

import time
from dataclasses import dataclass, field
from datetime import timedelta

from covidst_dist.core.errors import listed
from covidst_dist.sweep.backends import backend_class
from covidst_dist.sweep.backends.backend import Backend, DriverState
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.runs import Heartbeat, Run, RunLog
from covidst_dist.sweep.store.results_folder import ResultsFolder

FAILURES_SHOWN = 10
STOP_SECONDS = 30


@dataclass
class Status:
    title: str
    #: queued, running, finished, failed, cancelled, or stopped: the driver died without a word.
    state: str
    done: int
    waiting: int
    #: The message of each failed cell.
    failed: dict[str, str]
    #: How many fits are stored, of all that the cells need.
    fits: tuple[int, int]
    running: int = 0
    #: Those of the running cells that were already under way at the last heartbeat.
    running_cells: list[str] = field(default_factory=list)
    workers: int = 0
    seconds_left: float | None = None
    #: The command that opens a tunnel, if one is needed, and then the address.
    dashboard: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    def __str__(self) -> str:
        lines = [
            f"{self.title}: {self.state}",
            f"Cells: {self.done} done, {self.running} running, {len(self.failed)} failed, "
            f"{self.waiting} waiting",
            "Fits: {} of {} stored".format(*self.fits),
        ]
        if self.running_cells:
            lines.append(f"Running: {listed(f'[{cell}]' for cell in self.running_cells)}")
        if self.state == "running":
            lines.append(f"Workers: {self.workers}")
        if self.seconds_left is not None:
            left = timedelta(seconds=round(self.seconds_left))
            lines.append(f"Time left: about {left}" if left else "Time left: past the estimate")
        lines += [f"Dashboard: {line}" for line in self.dashboard]
        return "\n".join(lines + self.details + failure_lines(self.failed))


def failure_lines(failed: dict[str, str]) -> list[str]:
    lines = [f"Failed [{cell}]: {message}" for cell, message in failed.items()]
    more = len(lines) - FAILURES_SHOWN
    return lines[:FAILURES_SHOWN] + ([f"And {more:,} more failed cells."] if more > 0 else [])


def status_of(folder: str) -> Status:
    log = RunLog(ResultsFolder(folder).files)
    # The runs before the cells, so that a finished run never shows with cells missing.
    states = [_RunState.of(run, log) for run in log.all()]
    results = Results(folder)
    pending, failed = set(results.pending), results.failed
    done = len(results.plan.cells) - len(pending) - len(failed)
    fits = len(results.plan.fit_ids & results.stored_fits), len(results.plan.fit_ids)
    if not states:
        return Status(results.title, "stopped", done, len(pending), failed, fits)
    shown = next((each for each in reversed(states) if each.is_active), states[-1])
    status = Status(
        results.title, shown.state, done, len(pending), failed, fits, details=shown.details
    )
    backend, heartbeat = backend_class(shown.run.backend), shown.heartbeat
    if heartbeat and shown.state == "running":
        status.running = min(len(heartbeat.running), len(pending))
        status.running_cells = [cell for cell in heartbeat.running if cell in pending]
        status.waiting -= status.running
        status.workers, status.seconds_left = heartbeat.workers, heartbeat.seconds_left
        status.dashboard = backend.dashboard(shown.run, heartbeat) if shown.is_located else []
        status.details += heartbeat.warnings
    if shown.state != "finished" and (logs := backend.logs(shown.run)):
        status.details.append(f"Logs: {logs}")
    if pending and not status.is_active:
        status.details.append("Run or submit the sweep again to fit the cells that are waiting.")
    return status


def cancel_runs(folder: str) -> int:
    """Stop every run in the folder and remove its jobs or pods. Returns how many were active."""
    store = ResultsFolder(folder)
    store.plan()
    log = RunLog(store.files)
    states = [_RunState.of(run, log) for run in log.all()]
    active = [each.run for each in states if each.is_active]
    for run in active:
        log.request_cancel(run)
    # Ended runs too: a killed driver leaves queued jobs, and a finished DaskJob its pod.
    for each in states:
        if each.is_active or each.is_located:
            try:
                backend_class(each.run.backend).cancel(each.run)
            except RunError:
                if each.state in ("queued", "running", "stopped"):
                    raise
    deadline = time.monotonic() + STOP_SECONDS
    while any(_RunState.of(run, log).is_active for run in active):
        if time.monotonic() > deadline:
            raise RunError("The driver was asked to stop and has not yet. Check the status.")
        time.sleep(0.2)
    for each in states:
        each.run.remove_secrets()
    return len(active)


def remove_leftover_secrets(store: ResultsFolder) -> None:
    """Delete the keys of drivers that were killed on this machine."""
    log = RunLog(store.files)
    for run in log.all():
        heartbeat = log.heartbeat(run)
        if heartbeat and heartbeat.is_local and not heartbeat.is_alive:
            run.remove_secrets()


@dataclass(frozen=True)
class _RunState:
    run: Run
    heartbeat: Heartbeat | None
    state: str
    details: list[str]
    #: False where the site's tools could not be asked.
    is_located: bool = True

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    @classmethod
    def of(cls, run: Run, log: RunLog) -> "_RunState":
        heartbeat = log.heartbeat(run)
        driver, is_located = DriverState("stopped"), True
        if not (heartbeat and heartbeat.ending):
            try:
                driver = backend_class(run.backend).driver_state(run, heartbeat)
            except RunError as error:
                guess = Backend.driver_state(run, heartbeat).state
                driver, is_located = (
                    DriverState(guess, (f"By its heartbeat alone: {error}",)),
                    False,
                )
            # It may have ended in the meantime.
            heartbeat = log.heartbeat(run)
        state: str = driver.state
        details = list(driver.details)
        if heartbeat and heartbeat.ending:
            state, details = heartbeat.ending, [heartbeat.message] if heartbeat.message else []
        elif state == "stopped" and log.is_cancelled(run):
            state, details = "cancelled", []
        elif state == "stopped":
            details.insert(0, "The driver ended without finishing. Finished fits are kept.")
        return cls(run, heartbeat, state, details, is_located)
