"""The program of one job, pod or machine: it starts the workers and watches over them.

It restarts a worker that dies, stops the largest when memory runs out, retires them all before
the walltime, and records each cause. It loads no numerical library, so it always has time to.
"""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from covidst_dist.sweep.errors import StorageError
from covidst_dist.sweep.processes import credentials, exits
from covidst_dist.sweep.processes.shape import NodeShape
from covidst_dist.sweep.store.folder import open_folder

_BLAS_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def node_command(
    python: list[str], shape: NodeShape, run: str, out: str, private: str
) -> list[str]:
    places = [f"--run={run}", f"--out={out}", f"--private-folder={private}"]
    return [*python, "-P", "-m", "covidst_dist.sweep.processes.node", *places, *shape.arguments()]


def worker_environment(shape: NodeShape, index: int) -> dict[str, str]:
    """What must be set before a worker loads BLAS, Numba or JAX."""
    # The engine's BLAS calls are small: more threads would only spin, and starve XLA's.
    environment = dict.fromkeys(_BLAS_THREADS, "1")
    # The host's part of a fit comes in bursts, during which a GPU would stand idle.
    threads = max(shape.threads, shape.cores // shape.gpus) if index < shape.gpus else shape.threads
    environment["NUMBA_NUM_THREADS"] = str(threads)
    # XLA's pool would otherwise have a thread for every core of the node.
    environment["PJRT_NPROC"] = str(max(threads, 2))
    # Hands freed arrays back to the system, which keeps a long-lived worker's memory flat.
    environment["MALLOC_ARENA_MAX"] = "2"
    if threads == 1:
        flags = os.environ.get("XLA_FLAGS", "")
        environment["XLA_FLAGS"] = f"--xla_cpu_multi_thread_eigen=false {flags}".strip()
    if index >= shape.gpus:
        return environment | {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    granted = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = (
        [str(device) for device in range(shape.gpus)] if granted is None else granted.split(",")
    )
    return environment | {
        # Naming the platform makes JAX raise where it would otherwise fall back to the CPU.
        "JAX_PLATFORMS": "cuda,cpu",
        "CUDA_VISIBLE_DEVICES": devices[index] if index < len(devices) else "",
        "XLA_PYTHON_CLIENT_PREALLOCATE": os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
        "XLA_PYTHON_CLIENT_MEM_FRACTION": os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.95"),
    }


@dataclass(frozen=True)
class _Child:
    name: str
    process: subprocess.Popen[bytes]

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss
        return 0


class Node:
    def __init__(self, options: argparse.Namespace, scratch: str) -> None:
        self._options, self._scratch = options, scratch
        self._shape = NodeShape(options.cores, options.memory, options.gpus, options.threads)
        self._files = open_folder(options.out)
        # A restarted pod keeps its name, so the workers' names need more to be new.
        self._names = (f"{options.name}-{uuid.uuid4().hex[:6]}" for _ in itertools.count())
        self._children = {index: self._start(index) for index in range(self._shape.workers)}

    def watch(self, stop: threading.Event) -> None:
        lifetime = self._options.retire_after
        deadline = time.monotonic() + (float("inf") if lifetime is None else lifetime)
        try:
            while self._children and not stop.wait(0.2) and time.monotonic() < deadline:
                self._relieve_memory()
                self._replace_dead(stop)
            cause = exits.CANCELLED if stop.is_set() else exits.WALLTIME
            if not self._options.until_input_ends:
                for child in self._children.values():
                    self._record(child, cause)
        finally:
            for child in self._children.values():
                child.process.kill()
            for child in self._children.values():
                child.process.wait()

    def _start(self, index: int) -> _Child:
        options, name = self._options, next(self._names)
        connection = {"host": options.host, "interface": options.interface}
        if options.scheduler:
            connection["scheduler_ip"] = options.scheduler
        else:
            connection["scheduler_file"] = f"{options.private_folder}/{credentials.SCHEDULER_FILE}"
        order = {
            "name": name,
            "connection": connection,
            "private_folder": options.private_folder,
            "scratch": self._scratch,
            "slot": {
                "node": options.name,
                "memory": self._shape.memory_for_fits,
                "has_gpu": index < self._shape.gpus,
                "lifetime": options.retire_after,
            },
        }
        command = [sys.executable, "-P", "-m", "covidst_dist.sweep.processes.worker"]
        process = subprocess.Popen(
            [*command, json.dumps(order)],
            # The worker exits when this pipe closes, however the node has ended.
            stdin=subprocess.PIPE,
            env=os.environ | worker_environment(self._shape, index),
        )
        return _Child(name, process)

    def _relieve_memory(self) -> None:
        memory = {index: child.memory for index, child in self._children.items()}
        if sum(memory.values()) > self._shape.memory:
            index = max(memory, key=memory.__getitem__)
            self._children[index].process.kill()
            self._children[index].process.wait()
            self._replace(index, exits.MEMORY)

    def _replace_dead(self, stop: threading.Event) -> None:
        for index, child in list(self._children.items()):
            status = child.process.poll()
            if status == 0:
                del self._children[index]
            elif status == -signal.SIGKILL:
                self._replace(index, exits.KILLED)
            elif status == -signal.SIGTERM:
                # A scheduler signals every process of a job, and the node's turn may come last.
                if not stop.wait(0.5):
                    self._replace(index, exits.CANCELLED)
            elif status is not None:
                how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
                self._replace(index, f"crashed with an error ({how})")

    def _replace(self, index: int, cause: str) -> None:
        child = self._children.pop(index)
        self._record(child, cause)
        # One that never joined would only fail again.
        if Path(self._scratch, child.name).exists():
            self._children[index] = self._start(index)
        else:
            print(f"Worker {child.name} {cause} before it joined.", file=sys.stderr, flush=True)

    def _record(self, child: _Child, cause: str) -> None:
        with suppress(StorageError):
            exits.write_cause(self._files, self._options.run, child.name, cause)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for text in ("--run", "--out", "--private-folder"):
        parser.add_argument(text, required=True)
    for number in ("--cores", "--memory", "--gpus", "--threads"):
        parser.add_argument(number, type=int, required=True)
    parser.add_argument("--name", default=os.uname().nodename)
    parser.add_argument("--scheduler", help="by default, the address in the private folder")
    parser.add_argument("--host")
    parser.add_argument("--interface")
    parser.add_argument("--retire-after", type=float, help="seconds")
    parser.add_argument("--until-input-ends", action="store_true")
    return parser.parse_args()


def main() -> None:
    options = _parse_options()
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def stop_with_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    if options.until_input_ends:
        threading.Thread(target=stop_with_input, daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="covidst-node-") as scratch:
        Node(options, scratch).watch(stop)


if __name__ == "__main__":
    main()
