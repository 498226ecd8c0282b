"""A Dask scheduler and workers that somebody else started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from covidst_dist.core.errors import InputError
from covidst_dist.sweep.backends.backend import Backend, Block, Cluster
from covidst_dist.sweep.backends.fields import Name, Seconds
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.runs import Run

if TYPE_CHECKING:
    from distributed import Client, Security

    from covidst_dist.sweep.dispatch.tasks import Task


def _existing_file(path: Path) -> Path:
    path = path.expanduser().absolute()
    if not os.path.isfile(path):
        raise ValueError(f"There is no file {path}")
    return path


class Tls(Block):
    ca_file: Annotated[Path, AfterValidator(_existing_file)]
    certificate: Annotated[Path, AfterValidator(_existing_file)]
    key: Annotated[Path, AfterValidator(_existing_file)]

    def security(self) -> "Security":
        from distributed import Security

        return Security(
            tls_ca_file=str(self.ca_file),
            tls_client_cert=str(self.certificate),
            tls_client_key=str(self.key),
        )


class ExistingScheduler(Backend):
    address: Name
    tls: Tls | None = None
    insecure: bool = False
    #: Whether cells that gain from a GPU wait for workers with the resource GPU=1.
    gpus: bool = False
    patience: Seconds = 600

    @model_validator(mode="after")
    def _is_protected(self) -> Self:
        if self.address.startswith("tls://") != (self.tls is not None):
            raise ValueError("A tls:// address and the 'tls' files go together. Give both")
        if self.tls is None and not self.insecure:
            raise ValueError(
                "Anyone who reaches a scheduler without TLS can read the data and run code. Use "
                "a tls:// address, or add 'insecure: true' if the network is yours alone"
            )
        return self

    def with_workers(self, workers: int) -> Self:
        raise InputError("--workers has no effect on an existing scheduler. Remove it.")

    def shape(self, tasks: int) -> None:
        return None

    @contextmanager
    def start(self, run: Run, out: str, tasks: "list[Task]") -> Iterator[Cluster]:
        security = self.tls.security() if self.tls else None
        advice = "Start workers, with --resources GPU=1 on each that has a GPU."
        with connect(self.address, security, 10) as client:
            yield Cluster(client, None, self.patience, advice, self.gpus)


def connect(address: str, security: "Security | None", timeout: float) -> "Client":
    from distributed import Client

    try:
        return Client(address, security=security, timeout=timeout, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise RunError(
            f"Cannot connect to the scheduler at {address}: {error.__cause__ or error}. Check "
            "that it runs, and that the TLS key is the one that it knows."
        ) from None
