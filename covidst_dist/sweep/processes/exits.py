"""Why a worker ended. Its node writes the cause, since the scheduler sees only a closed socket."""

from covidst_dist.sweep.store.folder import STATE, Folder

WALLTIME = "reached its walltime"
MEMORY = "ran out of memory"
CANCELLED = "was cancelled or pre-empted"
KILLED = "was killed, most likely for lack of memory"
VANISHED = "vanished, as when a node fails or a pod runs out of memory"


def write_cause(files: Folder, run: str, worker: str, cause: str) -> None:
    files.write(_name(run, worker), cause.encode())


def read_cause(files: Folder, run: str, worker: str) -> str | None:
    content = files.read(_name(run, worker))
    return content.decode() if content else None


def _name(run: str, worker: str) -> str:
    return f"{STATE}/runs/{run}/exits/{worker}"
