"""A Dask scheduler that admits only the run's key, with its dashboard behind a secret path.

As a program, given a private folder and two ports, it serves a pod.
"""

import asyncio
import hmac
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, SpecCluster
from tornado import routing, web
from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest

from covidst_dist.sweep.processes import credentials

DASK_SETTINGS = {
    # The driver places and retries every task itself.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # Compiled code may hold the interpreter, and so the heartbeat, for minutes.
    "distributed.scheduler.worker-ttl": "30 minutes",
    "distributed.scheduler.http.routes": [
        "distributed.http.scheduler.info",
        "distributed.http.statics",
    ],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "100 GB",
}


class GuardedScheduler(Scheduler):
    def __init__(self, private_folder: Path, dashboard_port: int = 0, **options: Any) -> None:
        secret = (private_folder / credentials.DASHBOARD).read_text()
        super().__init__(
            protocol="tls",
            dashboard=False,
            dashboard_address=f"127.0.0.1:{dashboard_port}",
            http_prefix=secret,
            **{"security": credentials.security(private_folder), **options},
        )
        # A prefix alone is no guard: Dask lists every path at /sitemap.json.
        self.http_server.request_callback = _SecretPath(self, secret)


class _SecretPath(routing.Router):
    def __init__(self, scheduler: Scheduler, secret: str) -> None:
        self._scheduler = scheduler
        self._secret = secret
        self._nothing = web.Application(log_function=lambda handler: None)

    def find_handler(self, request: HTTPServerRequest, **options: Any) -> HTTPMessageDelegate:
        offered = request.path.removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(offered.encode(), self._secret.encode()):
            return self._nothing.find_handler(request, **options)
        application = self._scheduler.http_application
        if not application.applications:
            # Bokeh takes most of a second to load, so it waits for the first visitor.
            from distributed.dashboard.scheduler import connect

            connect(application, self._scheduler.http_server, self._scheduler, self._secret)
        return application.find_handler(request, **options)


@contextmanager
def scheduler_in_this_process(
    private_folder: Path, workers: dict[str, Any] | None = None, **address: Any
) -> Iterator[tuple[Client, int]]:
    """A client of a new scheduler, and the dashboard's port. Workers find it by its file.

    `workers` are started in this process too, and are given as `SpecCluster` takes them.
    """
    options = {
        "private_folder": private_folder,
        "scheduler_file": str(private_folder / credentials.SCHEDULER_FILE),
        "port": 0,
        **address,
    }
    # A connection that closes late logs a harmless traceback after `silence_logs` has ended.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    with (
        dask.config.set(DASK_SETTINGS),
        SpecCluster(
            scheduler={"cls": GuardedScheduler, "options": options},
            workers=workers,
            security=credentials.security(private_folder),
            silence_logs=logging.CRITICAL,
            scheduler_sync_interval=3600,
        ) as cluster,
        # By address, the client asks the scheduler itself for its workers.
        Client(
            cluster.scheduler_address, security=cluster.security, set_as_default=False
        ) as client,
    ):
        yield client, cluster.scheduler.http_server.port


async def _serve_pod(private_folder: Path, port: int, dashboard_port: int) -> None:
    # At the level below, the log would hold the dashboard's secret address.
    logging.getLogger("distributed").setLevel(logging.WARNING)
    address: dict[str, Any] = {"host": socket.gethostbyname(socket.gethostname()), "port": port}
    with dask.config.set(DASK_SETTINGS):
        async with GuardedScheduler(private_folder, dashboard_port, **address) as scheduler:
            await scheduler.finished()


if __name__ == "__main__":
    asyncio.run(_serve_pod(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
