"""Workers as SLURM jobs, and the driver as one more when a sweep is submitted."""

import math
import os
import shlex
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import field_validator, model_validator

from covidst_dist.core.errors import InputError
from covidst_dist.sweep.backends.backend import Block, Cluster, DriverState, driver_command
from covidst_dist.sweep.backends.fields import (
    Count,
    Line,
    Memory,
    Name,
    Positive,
    Walltime,
    walltime_seconds,
)
from covidst_dist.sweep.backends.nodes import NodeBackend
from covidst_dist.sweep.backends.slurm_jobs import WorkerJobs, cancel_jobs, jobs_named, sbatch
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.processes.node import node_command
from covidst_dist.sweep.runs import Heartbeat, Run

if TYPE_CHECKING:
    from covidst_dist.sweep.dispatch.tasks import Task


class DriverJob(Block):
    """Left out, the queue and the QOS are the workers'."""

    queue: Name | None = None
    qos: Name | None = None
    cores: Positive = 2
    memory: Memory = 8_000_000_000
    walltime: Walltime = "24:00:00"
    directives: tuple[Line, ...] = ()


class Slurm(NodeBackend):
    queue: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    walltime: Walltime
    gpu_type: Name | None = None
    min_jobs: Count = 0
    max_jobs: Positive = 1
    #: Shell lines that each job runs first. They are the one part of a profile that is code.
    setup: tuple[str, ...] = ()
    directives: tuple[Line, ...] = ()
    python: Line | None = None
    image: Line | None = None
    driver: DriverJob = DriverJob()
    login_host: Name | None = None
    private_folder: Line = "~/.covidst"

    @field_validator("private_folder")
    @classmethod
    def _suits_a_directive(cls, folder: str) -> str:
        folder = os.path.abspath(os.path.expanduser(os.path.expandvars(folder)))
        if set(folder) & set("\"'\\#") or not folder.isprintable():
            raise ValueError("SLURM cannot log to a path with a quotation mark, \\ or #")
        return folder

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.min_jobs > self.max_jobs:
            raise ValueError("'min_jobs' is above 'max_jobs'")
        return self

    def with_workers(self, workers: int) -> Self:
        jobs = math.ceil(workers / self.node.workers)
        return self.model_copy(update={"max_jobs": jobs, "min_jobs": min(self.min_jobs, jobs)})

    def locate(self, run: Run) -> Run:
        folder = os.path.abspath(os.path.expanduser(self.private_folder))
        where = {"login_host": self.login_host or socket.gethostname()}
        return run.model_copy(update={"private_folder": f"{folder}/{run.name}", "where": where})

    def check(self, run: Run, out: str) -> None:
        scripts = {"workers": self.worker_script(run, out)}
        if run.is_detached:
            scripts["driver"] = self.driver_script(run, out)
        for role, script in scripts.items():
            try:
                sbatch(script, "--test-only")
            except RunError as error:
                raise InputError(f"SLURM refuses the profile's {role}. {error}") from None

    def render(self, run: Run, out: str, tasks: "list[Task]") -> str:
        return (
            f"{self.driver_script(run, out)}\n"
            f"# The driver submits up to {self.max_jobs} of these, as the work left requires.\n"
            f"{self.worker_script(run, out)}"
        )

    def submit(self, run: Run, out: str, tasks: "list[Task]") -> None:
        self.create_secrets(run)
        sbatch(self.driver_script(run, out))

    @contextmanager
    def start(self, run: Run, out: str, tasks: "list[Task]") -> Iterator[Cluster]:
        from covidst_dist.sweep.processes.scheduler import scheduler_in_this_process

        # A driver that SLURM has requeued may have left jobs behind.
        cancel_jobs(_workers_name(run))
        try:
            with scheduler_in_this_process(Path(run.private_folder), interface=self.interface) as (
                client,
                port,
            ):
                yield WorkerJobs(
                    client,
                    self.node,
                    patience=math.inf,
                    advice=f"The logs are in {run.private_folder}.",
                    expects_gpus=self.gpus > 0,
                    dashboard_port=port,
                    name=_workers_name(run),
                    script=self.worker_script(run, out),
                    limits=(self.min_jobs, self.max_jobs),
                    logs=Path(run.private_folder),
                )
        finally:
            cancel_jobs(_workers_name(run))

    def driver_script(self, run: Run, out: str) -> str:
        job = self.driver
        # The driver calls sbatch, so it runs outside any container.
        python = sys.executable if self.image else self.python or sys.executable
        return self._script(
            run,
            "driver",
            shlex.join(driver_command([python], run, out)),
            ["--no-requeue", *_option("qos", job.qos or self.qos), *job.directives],
            job_name=run.name,
            queue=job.queue or self.queue,
            cores=job.cores,
            memory=job.memory,
            walltime=job.walltime,
        )

    def worker_script(self, run: Run, out: str) -> str:
        command = node_command(self._python(run, out), self.node, run.id, out, run.private_folder)
        walltime = walltime_seconds(self.walltime)
        lifetime = walltime - min(max(walltime // 20, 10), 300)
        gres = ":".join(filter(None, ["gpu", self.gpu_type, str(self.gpus)])) if self.gpus else None
        return self._script(
            run,
            "worker",
            shlex.join(command + _option("interface", self.interface))
            + f' --name="$SLURM_JOB_ID" --retire-after="$(({lifetime} - SECONDS))"',
            ["--no-requeue", *_option("qos", self.qos), *_option("gres", gres), *self.directives],
            job_name=_workers_name(run),
            queue=self.queue,
            cores=self.cores,
            memory=self.memory,
            walltime=self.walltime,
        )

    @classmethod
    def driver_state(cls, run: Run, heartbeat: Heartbeat | None) -> DriverState:
        workers = jobs_named(_workers_name(run)).values()
        waiting = [job.reason for job in workers if job.is_pending]
        details = [f"Worker jobs: {len(workers) - len(waiting)} running, {len(waiting)} queued."]
        details += [f"SLURM's reason for queueing: {reason}." for reason in sorted(set(waiting))]
        if not run.is_detached:
            return DriverState(super().driver_state(run, heartbeat).state, tuple(details))
        for number, job in jobs_named(run.name).items():
            if job.is_pending:
                return DriverState("queued", (f"The driver is job {number} ({job.reason}).",))
            return DriverState("running", (f"The driver is job {number}.", *details))
        return DriverState("stopped", tuple(details) if workers else ())

    @classmethod
    def logs(cls, run: Run) -> str:
        return run.private_folder

    @classmethod
    def cancel(cls, run: Run) -> None:
        # The driver first, or it would replace the workers.
        for name in (run.name, _workers_name(run)):
            cancel_jobs(name, wait=True)

    @classmethod
    def _tunnel(cls, run: Run, host: str, port: int) -> list[str]:
        jump = ["-J", run.where["login_host"]] if run.is_detached else []
        return [shlex.join(["ssh", *jump, "-N", "-L", f"{port}:127.0.0.1:{port}", "--", host])]

    def _python(self, run: Run, out: str) -> list[str]:
        if self.image is None:
            return [self.python or sys.executable]
        folders = [run.private_folder] if "://" in out else [run.private_folder, out]
        if any(set(folder) & set(":,") for folder in folders):
            raise InputError("Apptainer cannot mount a path with a colon or a comma. Rename it.")
        options = [*(["--nv"] if self.gpus else []), *(f"--bind={folder}" for folder in folders)]
        return ["apptainer", "exec", *options, self.image, self.python or "python"]

    def _script(self, run: Run, role: str, command: str, directives: list[str], **job: Any) -> str:
        log = f"{run.private_folder.replace('%', '%%')}/{role}-%j.log"
        # Only the header is dask-jobqueue's: its command line quotes nothing.
        header = _job_class()(
            **job,
            account=self.account,
            processes=1,
            job_extra_directives=[f'--output="{log}"', *directives],
        ).job_header
        return "\n".join(
            ["#!/usr/bin/env bash", header, "set -e", *self.setup, f"exec {command}", ""]
        )


def _workers_name(run: Run) -> str:
    return f"{run.name}-worker"


def _option(name: str, value: str | None) -> list[str]:
    return [f"--{name}={value}"] if value else []


def _job_class() -> Any:
    """Importing dask-jobqueue makes Ctrl-C exit as if all were well, so that is undone."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    from dask_jobqueue.slurm import SLURMJob

    if signal.getsignal(signal.SIGINT) is not on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)
    return SLURMJob
