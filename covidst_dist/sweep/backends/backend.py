"""What every backend offers. The defaults suit a driver that is a process on this machine."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.processes.shape import NodeShape
from covidst_dist.sweep.runs import SILENT_SECONDS, Heartbeat, Run

if TYPE_CHECKING:
    from distributed import Client

    from covidst_dist.sweep.dispatch.placement import Slot
    from covidst_dist.sweep.dispatch.tasks import Task


@dataclass
class Cluster:
    """A scheduler that the driver is connected to, and the means to steer its workers."""

    client: "Client"
    #: None where the workers are not ours.
    shape: NodeShape | None
    #: How long the driver waits with nothing running, and what it advises on giving up.
    patience: float
    advice: str
    expects_gpus: bool
    dashboard_port: int | None = None

    def adapt(self, unfinished: "list[Task]", slots: "list[Slot]") -> None:
        """Match the workers to the work left. Called about twice a second."""


@dataclass(frozen=True)
class DriverState:
    state: Literal["queued", "running", "stopped"]
    details: tuple[str, ...] = ()


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Backend(Block):
    """A site's profile: the fields of a subclass are the keys of the file."""

    backend: str
    #: Whether the driver can be the user's own process.
    drives_here: ClassVar[bool] = True

    def with_workers(self, workers: int) -> Self:
        raise NotImplementedError

    def shape(self, tasks: int) -> NodeShape | None:
        """The node that workers run on, where that is known in advance."""
        raise NotImplementedError

    def start(self, run: Run, out: str, tasks: "list[Task]") -> AbstractContextManager[Cluster]:
        """On the driver: a cluster, which is given back on leaving the context."""
        raise NotImplementedError

    def locate(self, run: Run) -> Run:
        """The run with the places that it will use. Nothing is created yet."""
        return run.model_copy(update={"private_folder": f"{tempfile.gettempdir()}/{run.name}"})

    def check(self, run: Run, out: str) -> None:
        """Refuse what the site would refuse, before the results folder is touched."""

    def create_secrets(self, run: Run) -> None:
        credentials.write_private(Path(run.private_folder), self._secrets())

    def render(self, run: Run, out: str, tasks: "list[Task]") -> str:
        """What `submit` would submit, without secrets."""
        return shlex.join(driver_command([sys.executable], run, out)) + "\n"

    def submit(self, run: Run, out: str, tasks: "list[Task]") -> None:
        self.create_secrets(run)
        with open(Path(run.private_folder, "driver.log"), "wb") as log:
            subprocess.Popen(
                driver_command([sys.executable], run, out),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @classmethod
    def driver_state(cls, run: Run, heartbeat: Heartbeat | None) -> DriverState:
        """The state of a driver that has not said that it ended."""
        if heartbeat is None:
            return DriverState(
                "queued" if time.time() - run.created < SILENT_SECONDS else "stopped"
            )
        return DriverState("running" if heartbeat.is_alive else "stopped")

    @classmethod
    def dashboard(cls, run: Run, heartbeat: Heartbeat) -> list[str]:
        """The dashboard's address, after the command that leads to it from another machine."""
        with suppress(OSError):
            secret = Path(run.private_folder, credentials.DASHBOARD).read_text()
            if port := heartbeat.dashboard_port:
                return [*cls._tunnel(run, heartbeat.host, port), dashboard_url(port, secret)]
        return []

    @classmethod
    def logs(cls, run: Run) -> str | None:
        return run.private_folder if run.is_detached else None

    @classmethod
    def cancel(cls, run: Run) -> None:
        """Remove the run's jobs or pods. A driver on this machine stops at the request itself."""

    @classmethod
    def _tunnel(cls, run: Run, host: str, port: int) -> list[str]:
        if host == socket.gethostname() and "SSH_CONNECTION" not in os.environ:
            return []
        return [shlex.join(["ssh", "-N", "-L", f"{port}:127.0.0.1:{port}", "--", host])]

    def _secrets(self) -> dict[str, str]:
        return credentials.new_secrets() | {credentials.PROFILE: self.model_dump_json()}


def driver_command(python: list[str], run: Run, out: str) -> list[str]:
    places = [f"--run={run.id}", f"--out={out}", f"--private-folder={run.private_folder}"]
    return [*python, "-P", "-m", "covidst_dist.cli", "drive", *places]


def dashboard_url(port: int, secret: str) -> str:
    return f"http://127.0.0.1:{port}/{secret}/status"
