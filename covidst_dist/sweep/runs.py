"""The record of each attempt at a sweep, which `status` and `cancel` read. It holds no secret."""

import os
import secrets
import socket
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, Field

from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.store.folder import STATE, Folder

Ending = Literal["finished", "failed", "cancelled"]
#: A driver is taken as dead when its last heartbeat is this old.
SILENT_SECONDS = 120


def _new_id() -> str:
    return f"{datetime.now(UTC):%y%m%d-%H%M%S}-{secrets.token_hex(4)}"


class Run(BaseModel):
    id: str = Field(default_factory=_new_id, pattern=r"^[0-9a-f-]+$")
    created: float = Field(default_factory=time.time)
    backend: str
    plan_digest: str
    is_detached: bool
    #: Where the keys and logs are, out of reach of those who may read the results.
    private_folder: str = ""
    #: What the backend needs to find the run's jobs or pods.
    where: dict[str, str] = {}

    @property
    def name(self) -> str:
        return f"covidst-{self.id}"

    def remove_secrets(self) -> None:
        # The record may be somebody else's, so it cannot name just any folder.
        if Path(self.private_folder).name == self.name:
            credentials.remove_private(Path(self.private_folder))


class Heartbeat(BaseModel):
    time: float = Field(default_factory=time.time)
    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=os.getpid)
    ending: Ending | None = None
    message: str = ""
    running: list[str] = []
    workers: int = 0
    seconds_left: float | None = None
    dashboard_port: int | None = None
    warnings: list[str] = []

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_alive(self) -> bool:
        if self.ending or time.time() - self.time > SILENT_SECONDS:
            return False
        try:
            return not self.is_local or psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class RunLog:
    def __init__(self, files: Folder) -> None:
        self._files = files

    def add(self, run: Run) -> None:
        self._files.write(_name(run.id, "run.json"), run.model_dump_json().encode())

    def get(self, run_id: str) -> Run | None:
        content = self._files.read(_name(run_id, "run.json"))
        return Run.model_validate_json(content) if content else None

    def all(self) -> list[Run]:
        """The oldest first."""
        runs = filter(None, map(self.get, self._files.names(f"{STATE}/runs")))
        return sorted(runs, key=lambda run: run.created)

    def beat(self, run: Run, heartbeat: Heartbeat) -> None:
        self._files.write(_name(run.id, "heartbeat.json"), heartbeat.model_dump_json().encode())

    def heartbeat(self, run: Run) -> Heartbeat | None:
        content = self._files.read(_name(run.id, "heartbeat.json"))
        return Heartbeat.model_validate_json(content) if content else None

    def request_cancel(self, run: Run) -> None:
        self._files.write(_name(run.id, "cancel"), b"")

    def is_cancelled(self, run: Run) -> bool:
        return self._files.read(_name(run.id, "cancel")) is not None


def _name(run_id: str, file: str) -> str:
    return f"{STATE}/runs/{run_id}/{file}"
