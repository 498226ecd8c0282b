"""A Kubernetes profile, and the objects that a run consists of, as plain values."""

import math
import os
from pathlib import PurePosixPath
from typing import Any

from pydantic import Field

from covidst_dist.core.errors import InputError
from covidst_dist.sweep.backends.backend import Block, driver_command
from covidst_dist.sweep.backends.fields import Count, Line, Memory, Name, Positive, Seconds
from covidst_dist.sweep.backends.nodes import NodeBackend
from covidst_dist.sweep.processes.node import node_command
from covidst_dist.sweep.runs import Run

SECRET_MOUNT = "/var/run/covidst"
SCHEDULER_PORT, DASHBOARD_PORT = 8786, 8787

Manifest = dict[str, Any]


class Volume(Block):
    claim: Name
    #: Where both the pods and the submitting machine see it.
    path: Line


class DriverPod(Block):
    cores: Positive = 1
    memory: Memory = 4_000_000_000


class PodSettings(NodeBackend):
    image: Name
    namespace: Name = "default"
    context: Name | None = None
    max_pods: Positive = 1
    #: The part of its cores that each pod reserves, for sites that share cores among pods.
    cpu_share: float = Field(1, gt=0, le=1)
    gpu_resource: Name = "nvidia.com/gpu"
    volume: Volume | None = None
    user: Count | None = None
    python: Line = "python"
    environment: dict[Name, str] = Field(default_factory=dict)
    environment_secrets: tuple[Name, ...] = ()
    image_pull_secrets: tuple[Name, ...] = ()
    service_account: Name | None = None
    node_selector: dict[Name, str] = Field(default_factory=dict)
    tolerations: tuple[dict[str, Any], ...] = ()
    driver: DriverPod = DriverPod()
    patience: Seconds = 900


def driver_pod(run: Run) -> str:
    return f"{run.name}-runner"


def scheduler_address(run: Run) -> str:
    return f"tls://{run.name}-scheduler:{SCHEDULER_PORT}"


def secret(run: Run, files: dict[str, str]) -> Manifest:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": _metadata(run), "stringData": files}


def dask_job(site: PodSettings, run: Run, out: str, pods: int) -> Manifest:
    _check_reach(site, out)
    python, small = [site.python], site.driver
    driver = _pod(site, run, "driver", driver_command(python, run, out), small.cores, small.memory)
    # The operator would restart a failed driver for ever, and the workers would keep their GPUs.
    driver["restartPolicy"] = "Never"

    program = [*python, "-P", "-m", "covidst_dist.sweep.processes.scheduler"]
    program += [SECRET_MOUNT, str(SCHEDULER_PORT), str(DASHBOARD_PORT)]
    scheduler = _pod(site, run, "scheduler", program, 1, small.memory)
    port = {"name": "tcp-comm", "port": SCHEDULER_PORT, "protocol": "TCP"}
    service = {
        "type": "ClusterIP",
        "selector": {"dask.org/cluster-name": run.name, "dask.org/component": "scheduler"},
        "ports": [port],
    }

    program = node_command(python, site.node, run.id, out, SECRET_MOUNT)
    program += [f"--scheduler={scheduler_address(run)}"]
    program += [f"--interface={site.interface}"] if site.interface else []
    worker = _pod(site, run, "worker", program, site.cores, site.memory, site.gpus)
    worker |= _present(nodeSelector=site.node_selector, tolerations=site.tolerations)
    cluster = {
        "scheduler": {"spec": scheduler, "service": service},
        "worker": {"replicas": pods, "spec": worker},
    }
    return {
        "apiVersion": "kubernetes.dask.org/v1",
        "kind": "DaskJob",
        "metadata": _metadata(run),
        "spec": {"job": {"spec": driver}, "cluster": {"spec": cluster}},
    }


def _pod(
    site: PodSettings,
    run: Run,
    role: str,
    command: list[str],
    cores: int,
    memory: int,
    gpus: int = 0,
) -> Manifest:
    # The operator's schema takes quantities only as text.
    requests = {"cpu": f"{math.ceil(1000 * cores * site.cpu_share)}m", "memory": str(memory)}
    limits = {"memory": str(memory)} | ({site.gpu_resource: str(gpus)} if gpus else {})
    environment = {"HOME": "/tmp", "NUMBA_CACHE_DIR": "/tmp/numba"}
    if not gpus:
        # CUDA images ask for every GPU of the node by default.
        environment |= {"JAX_PLATFORMS": "cpu", "NVIDIA_VISIBLE_DEVICES": "none"}
    mounts = [{"name": "secrets", "mountPath": SECRET_MOUNT, "readOnly": True}]
    volumes: list[Manifest] = [{"name": "secrets", "secret": {"secretName": run.name}}]
    user = site.user
    if site.volume:
        mounts.append({"name": "results", "mountPath": site.volume.path})
        volumes.append(
            {"name": "results", "persistentVolumeClaim": {"claimName": site.volume.claim}}
        )
        # The pods write into a folder that the submitting user has made.
        user = os.getuid() if user is None else user
    identity = {} if user is None else {"runAsUser": user}
    container = {
        "name": role,
        "image": site.image,
        "command": [_inert(word) for word in command],
        "env": [
            {"name": name, "value": _inert(value)}
            for name, value in (environment | site.environment).items()
        ],
        **_present(envFrom=[{"secretRef": {"name": name}} for name in site.environment_secrets]),
        "resources": {"requests": requests, "limits": limits},
        "volumeMounts": mounts,
        "securityContext": {"allowPrivilegeEscalation": False, **identity},
    }
    return {
        "containers": [container],
        "volumes": volumes,
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 10,
        **_present(
            serviceAccountName=site.service_account,
            imagePullSecrets=[{"name": name} for name in site.image_pull_secrets],
        ),
    }


def _check_reach(site: PodSettings, out: str) -> None:
    if "://" not in out and not (
        site.volume and PurePosixPath(os.path.normpath(out)).is_relative_to(site.volume.path)
    ):
        raise InputError(
            f"The pods cannot reach {out}. Give --out as s3://BUCKET/FOLDER, or as a folder "
            "under the path of the profile's volume."
        )


def _metadata(run: Run) -> Manifest:
    return {"name": run.name, "labels": {"app.kubernetes.io/managed-by": "covidst"}}


def _present(**fields: Any) -> Manifest:
    return {name: value for name, value in fields.items() if value}


def _inert(text: str) -> str:
    """Kubernetes would replace $(NAME) by a variable's value."""
    return text.replace("$", "$$")
