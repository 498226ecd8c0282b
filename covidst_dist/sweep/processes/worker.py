"""One worker process. Its node starts it with the devices and threads already set."""

import asyncio
import gc
import json
import logging
import os
import sys
import threading
from pathlib import Path
from typing import Any

import dask
from distributed import Worker

from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.processes.scheduler import DASK_SETTINGS

JOIN_SECONDS = 90


class QuietWorker(Worker):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask's would show metrics to anyone on the node, so there is none."""

    async def close(self, *arguments: Any, **options: Any) -> Any:
        # Without a scheduler the fit under way is of no use, and it would hold the node.
        return await super().close(*arguments, **{**options, "executor_wait": False})


def worker_options(
    name: str, private_folder: str, scratch: str, slot: dict[str, Any]
) -> dict[str, Any]:
    """All but the connection. `slot` describes the worker to the driver."""
    # Loaded before joining, so that a broken installation shows at once and in the log.
    import covidst_dist.scoring.evaluate
    import covidst_dist.scoring.held_out
    import covidst_dist.sweep.dispatch.fitter  # noqa: F401

    return {
        "name": name,
        "protocol": "tls",
        "security": credentials.security(Path(private_folder)),
        "nthreads": 1,
        "memory_limit": 0,
        "death_timeout": JOIN_SECONDS,
        "local_directory": scratch,
        "startup_information": {"covidst": lambda worker: slot},
    }


def gpu_fault(node: str) -> str | None:
    """Why JAX cannot use the GPU that this process was given."""
    try:
        import jax

        jax.devices("gpu")
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or "it has no CUDA support"
        return (
            f"A worker on {node} was promised a GPU and has none that JAX can use ({reason}). "
            "Install covidst with the cuda extra, and check the profile's GPU request and set-up."
        )
    return None


async def _serve(order: dict[str, Any]) -> None:
    slot = order["slot"]
    if slot["has_gpu"]:
        slot["gpu_fault"] = gpu_fault(slot["node"])
        if slot["gpu_fault"]:
            print(slot["gpu_fault"], file=sys.stderr, flush=True)
    options = worker_options(order["name"], order["private_folder"], order["scratch"], slot)
    worker = await QuietWorker(**order["connection"], **options)
    Path(order["scratch"], order["name"]).touch()
    await worker.finished()


def _exit_with_node() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    # Searching the libraries' objects for garbage as they load would slow the start.
    gc.set_threshold(10_000)
    threading.Thread(target=_exit_with_node, daemon=True).start()
    # The driver reports failed fits and lost connections.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    dask.config.set(DASK_SETTINGS)
    asyncio.run(_serve(json.loads(sys.argv[1])))
    os._exit(0)
