"""Workers on this machine."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Self

from threadpoolctl import threadpool_limits

from covidst_dist.sweep.backends.backend import Backend, Cluster
from covidst_dist.sweep.backends.commands import run_command
from covidst_dist.sweep.backends.fields import Count, Memory, Positive
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.processes.node import node_command
from covidst_dist.sweep.processes.shape import NodeShape
from covidst_dist.sweep.runs import Run

if TYPE_CHECKING:
    from covidst_dist.sweep.dispatch.placement import Slot
    from covidst_dist.sweep.dispatch.tasks import Task

#: The rest is left to the driver and the system.
MEMORY_SHARE = 0.9
#: Fits estimated at less than this in all end before worker processes have loaded their libraries.
BRIEF_SECONDS = 1.5
_HOST, _PATIENCE = "127.0.0.1", 300
_ADVICE = "Any message above from the workers says why."


class Local(Backend):
    """Whatever is left out is what the machine, or the job or container around it, has."""

    workers: Positive | None = None
    cores: Positive | None = None
    memory: Memory | None = None
    gpus: Count | None = None

    def with_workers(self, workers: int) -> Self:
        return self.model_copy(update={"workers": workers})

    def shape(self, tasks: int) -> NodeShape:
        from dask.system import CPU_COUNT
        from distributed.system import MEMORY_LIMIT

        cores = self.cores or CPU_COUNT
        workers = max(min(self.workers or cores, tasks), 1)
        threads = max(cores // workers, 1)
        gpus = _usable_gpus() if self.gpus is None else self.gpus
        return NodeShape(
            workers * threads,
            self.memory or int(MEMORY_SHARE * MEMORY_LIMIT),
            min(gpus, workers),
            threads,
        )

    def start(self, run: Run, out: str, tasks: "list[Task]") -> AbstractContextManager[Cluster]:
        is_brief = sum(task.seconds for task in tasks) < BRIEF_SECONDS
        is_left_to_us = not (self.workers or self.cores or self.memory or self.gpus)
        if is_brief and is_left_to_us and not any(task.gains_from_gpu for task in tasks):
            return self._in_this_process(run, self.shape(1))
        return self._in_processes(run, out, self.shape(len(tasks)))

    @contextmanager
    def _in_this_process(self, run: Run, shape: NodeShape) -> Iterator[Cluster]:
        from covidst_dist.sweep.processes.scheduler import scheduler_in_this_process
        from covidst_dist.sweep.processes.worker import QuietWorker, worker_options

        with tempfile.TemporaryDirectory(prefix="covidst-node-") as scratch:
            slot = {"node": _HOST, "memory": shape.memory_for_fits}
            options = worker_options("driver", run.private_folder, scratch, slot) | {"host": _HOST}
            workers = {"driver": {"cls": QuietWorker, "options": options}}
            with (
                threadpool_limits(1, "blas"),
                scheduler_in_this_process(Path(run.private_folder), workers, host=_HOST) as started,
            ):
                client, port = started
                yield Cluster(client, shape, _PATIENCE, _ADVICE, False, port)

    @contextmanager
    def _in_processes(self, run: Run, out: str, shape: NodeShape) -> Iterator[Cluster]:
        command = node_command([sys.executable], shape, run.id, out, run.private_folder)
        # A program of its own never re-imports the user's script, as multiprocessing would. It
        # ends when its input does, so not even kill -9 leaves a worker behind.
        with subprocess.Popen(
            [*command, f"--host={_HOST}", "--until-input-ends"],
            stdin=subprocess.PIPE,
            start_new_session=True,
        ) as node:
            from covidst_dist.sweep.processes.scheduler import scheduler_in_this_process

            with scheduler_in_this_process(Path(run.private_folder), host=_HOST) as started:
                client, port = started
                try:
                    yield _LocalCluster(
                        client, shape, _PATIENCE, _ADVICE, shape.gpus > 0, port, node=node
                    )
                finally:
                    node.terminate()


@dataclass
class _LocalCluster(Cluster):
    node: subprocess.Popen[bytes] = field(kw_only=True)

    def adapt(self, unfinished: "list[Task]", slots: "list[Slot]") -> None:
        if self.node.poll() is not None:
            raise RunError(f"The workers have stopped. {_ADVICE}")


@cache
def _usable_gpus() -> int:
    """The GPUs that this process may use, if JAX is installed with its CUDA plugin."""
    if not any("cuda" in plugin.name for plugin in entry_points(group="jax_plugins")):
        return 0
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return 0
    try:
        present = run_command(["nvidia-smi", "--list-gpus"]).count("GPU ")
    except RunError:
        return 0
    granted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if granted is None:
        return present
    return sum(device not in ("", "-1") for device in granted.split(",")) if present else 0
