"""Tells the user, and anyone who asks for the status, how a run is going."""

import _thread
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from covidst_dist.sweep.errors import CancelledError, RunError, StorageError, describe
from covidst_dist.sweep.runs import Heartbeat, Run, RunLog

BEAT_SECONDS = 2.0
WARNINGS_KEPT = 10
CANCELLED = "The run was cancelled. Finished fits are kept."
SIGNALLED = "The driver was told to stop, by a user or at its walltime. Finished fits are kept."


def make_console(quiet: bool) -> Console:
    """Prints users' text as it is, never as markup."""
    return Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
    )


class Monitor:
    def __init__(self, run: Run, log: RunLog, console: Console) -> None:
        self.run = run
        self.console = console
        self.heartbeat = Heartbeat()
        self._log = log
        self._stop = threading.Event()
        self._is_cancelled = self._interrupts = False
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self.progress = Progress(
            TextColumn("Fits"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=console,
            refresh_per_second=4,
            disable=console.quiet,
        )
        self._bar = self.progress.add_task("")

    def __enter__(self) -> "Monitor":
        self._beat()
        self._thread.start()
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stop.set()
        self._thread.join()
        self.update([], 0, None)
        if error is None:
            self.heartbeat.ending = "finished"
        else:
            # A cancel may take the cluster away before the next beat has seen the request.
            self._beat()
            if self._is_cancelled and isinstance(error, RunError):
                error = CancelledError(CANCELLED)
            was_asked = isinstance(error, CancelledError | KeyboardInterrupt)
            self.heartbeat.ending = "cancelled" if was_asked else "failed"
            was_signalled = isinstance(error, KeyboardInterrupt)
            self.heartbeat.message = SIGNALLED if was_signalled else describe(error)
        self._beat()

    def count(self, done: int, total: int) -> None:
        self.progress.update(self._bar, completed=done, total=total)

    def advance(self) -> None:
        self.progress.advance(self._bar)

    def update(self, running: list[str], workers: int, seconds_left: float | None) -> None:
        self.heartbeat.running = running
        self.heartbeat.workers = workers
        self.heartbeat.seconds_left = seconds_left
        left = f"about {timedelta(seconds=round(seconds_left))} left" if seconds_left else ""
        self.progress.update(self._bar, description=left)

    def warn(self, message: str) -> None:
        self.console.print(message)
        self.heartbeat.warnings = [*self.heartbeat.warnings, message][-WARNINGS_KEPT:]

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise CancelledError(CANCELLED)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For the driver's own long work, which never looks for a request to cancel."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        # A process started in the background ignores interrupts.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            self._interrupts = True
            yield
        except KeyboardInterrupt:
            self.raise_if_cancelled()
            raise
        finally:
            self._interrupts = False
            signal.signal(signal.SIGINT, before)

    def _keep_beating(self) -> None:
        while not self._stop.wait(BEAT_SECONDS):
            self._beat()
            if self._is_cancelled and self._interrupts:
                self._interrupts = False
                _thread.interrupt_main()

    def _beat(self) -> None:
        # A worker reports storage that stays out of reach; one missed beat is no reason to stop.
        with suppress(StorageError):
            self._is_cancelled = self._log.is_cancelled(self.run)
            self.heartbeat.time = time.time()
            self._log.beat(self.run, self.heartbeat)
