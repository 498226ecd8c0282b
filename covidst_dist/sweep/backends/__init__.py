"""Where a sweep runs. A backend is one module here and one line in this table."""

import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from covidst_dist.core.errors import InputError, unknown
from covidst_dist.sweep.backends.backend import Backend
from covidst_dist.sweep.settings_file import read_yaml, validated

BACKENDS = {
    "local": "local:Local",
    "dask": "existing:ExistingScheduler",
    "slurm": "slurm:Slurm",
    "kubernetes": "kubernetes:Kubernetes",
}

#: A profile file, or the same settings as a mapping. None is this machine.
ProfileSource = str | os.PathLike[str] | Mapping[str, Any] | None


def backend_class(name: object) -> type[Backend]:
    if not isinstance(name, str) or name not in BACKENDS:
        raise unknown("backend", name, BACKENDS)
    return pkgutil.resolve_name(f"{__name__}.{BACKENDS[name]}")


def read_profile(source: ProfileSource, workers: int | None = None) -> Backend:
    if source is None or isinstance(source, Mapping):
        content, name = source or {"backend": "local"}, "the cluster profile"
    else:
        content, name = read_yaml(Path(source)), os.fspath(source)
    if "backend" not in content:
        raise InputError(f"In {name}: add 'backend', one of {', '.join(BACKENDS)}.")
    given = {key: value for key, value in content.items() if value is not None}
    backend = validated(backend_class(content["backend"]), given, name)
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    return backend if workers is None else backend.with_workers(workers)
