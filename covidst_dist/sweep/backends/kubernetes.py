"""The driver, the scheduler and the workers as pods of one DaskJob, made by Dask's operator."""

import base64
import json
import math
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import yaml

from covidst_dist.core.errors import InputError
from covidst_dist.sweep.backends import kubernetes_manifests as manifests
from covidst_dist.sweep.backends.backend import Cluster, DriverState, dashboard_url
from covidst_dist.sweep.backends.commands import run_command
from covidst_dist.sweep.backends.existing import connect
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.runs import Heartbeat, Run

if TYPE_CHECKING:
    from covidst_dist.sweep.dispatch.tasks import Task

OPERATOR_SECONDS = 60


class Kubernetes(manifests.PodSettings):
    drives_here = False

    def with_workers(self, workers: int) -> Self:
        return self.model_copy(update={"max_pods": math.ceil(workers / self.node.workers)})

    def locate(self, run: Run) -> Run:
        where = {"namespace": self.namespace} | ({"context": self.context} if self.context else {})
        return run.model_copy(update={"private_folder": manifests.SECRET_MOUNT, "where": where})

    def check(self, run: Run, out: str) -> None:
        try:
            _kubectl(
                run, "create", "--dry-run=server", "--filename=-", text=self.render(run, out, [])
            )
        except RunError as error:
            raise InputError(f"Kubernetes refuses the profile. {error}") from None

    def render(self, run: Run, out: str, tasks: "list[Task]") -> str:
        withheld = dict.fromkeys(credentials.NAMES, "(withheld)")
        return self._manifests(run, out, tasks, withheld)

    def submit(self, run: Run, out: str, tasks: "list[Task]") -> None:
        try:
            content = self._manifests(run, out, tasks, self._secrets())
            _kubectl(run, "create", "--filename=-", text=content)
            # The operator ignores a deleted driver. As its dependents, the workers go with it.
            cluster = _give_to(_await_driver(run), run, "daskcluster")
            _give_to(cluster, run, "secret")
        except BaseException:
            self.cancel(run)
            raise

    @contextmanager
    def start(self, run: Run, out: str, tasks: "list[Task]") -> Iterator[Cluster]:
        security = credentials.security(Path(run.private_folder))
        advice = "The pods' events may say why: a quota, a missing image, or no node with room."
        with connect(manifests.scheduler_address(run), security, self.patience) as client:
            yield Cluster(
                client, self.node, self.patience, advice, self.gpus > 0, manifests.DASHBOARD_PORT
            )

    @classmethod
    def driver_state(cls, run: Run, heartbeat: Heartbeat | None) -> DriverState:
        pods = _pods(run)
        driver = pods.get(manifests.driver_pod(run))
        if driver is None or "deletionTimestamp" in driver["metadata"]:
            is_early = heartbeat is None and time.time() - run.created < OPERATOR_SECONDS
            if is_early and driver is None and _get(run, "daskjob", run.name):
                return DriverState("queued")
            return DriverState("stopped", ("The driver's pod was deleted.",))
        troubles = tuple(
            f"{name}: {trouble}" for name, pod in pods.items() for trouble in _troubles(pod)
        )
        phase = driver["status"].get("phase")
        if phase in ("Failed", "Succeeded"):
            return DriverState("stopped", ("The driver's pod has ended.", *troubles))
        return DriverState("running" if phase == "Running" else "queued", troubles)

    @classmethod
    def dashboard(cls, run: Run, heartbeat: Heartbeat) -> list[str]:
        stored = _get(run, "secret", run.name)
        if stored is None:
            return []
        secret = base64.b64decode(stored["data"][credentials.DASHBOARD]).decode()
        port = manifests.DASHBOARD_PORT
        forward = _command(run, "port-forward", f"deployment/{run.name}-scheduler", str(port))
        return [shlex.join(forward), dashboard_url(port, secret)]

    @classmethod
    def logs(cls, run: Run) -> str:
        return shlex.join(_command(run, "logs", manifests.driver_pod(run)))

    @classmethod
    def cancel(cls, run: Run) -> None:
        for kind in ("daskjob", "daskcluster", "secret"):
            _kubectl(run, "delete", kind, run.name, "--ignore-not-found", "--wait=false")
        deadline = time.monotonic() + 2 * OPERATOR_SECONDS
        while pods := _pods(run):
            if time.monotonic() > deadline:
                raise RunError(f"Kubernetes has not yet removed the pods {', '.join(pods)}.")
            time.sleep(0.5)

    def _manifests(self, run: Run, out: str, tasks: "list[Task]", secrets: dict[str, str]) -> str:
        pods = min(max(self.node.nodes_for(tasks), 1), self.max_pods)
        documents = [manifests.secret(run, secrets), manifests.dask_job(self, run, out, pods)]
        # Through JSON, so that parts that the pods share are written out and not as YAML aliases.
        return yaml.safe_dump_all(json.loads(json.dumps(documents)), sort_keys=False, width=1000)


def _command(run: Run, *arguments: str) -> list[str]:
    places = [f"--{key}={run.where[key]}" for key in ("context", "namespace") if key in run.where]
    return ["kubectl", *places, *arguments]


def _kubectl(run: Run, *arguments: str, text: str = "") -> str:
    return run_command(_command(run, *arguments), text)


def _get(run: Run, kind: str, name: str) -> dict[str, Any] | None:
    found = _kubectl(run, "get", kind, name, "--ignore-not-found", "--output=json")
    return json.loads(found) if found else None


def _pods(run: Run) -> dict[str, dict[str, Any]]:
    selector = f"--selector=dask.org/cluster-name={run.name}"
    listing = json.loads(_kubectl(run, "get", "pods", selector, "--output=json"))
    return {pod["metadata"]["name"]: pod for pod in listing["items"]}


def _await_driver(run: Run) -> dict[str, Any]:
    deadline = time.monotonic() + OPERATOR_SECONDS
    while (pod := _get(run, "pod", manifests.driver_pod(run))) is None:
        if time.monotonic() > deadline:
            raise RunError(
                f"The Dask operator made no driver pod within {OPERATOR_SECONDS} s. Check that "
                "it runs and watches this namespace, and that the quota allows the pod."
            )
        time.sleep(0.3)
    return pod


def _give_to(owner: dict[str, Any], run: Run, kind: str) -> dict[str, Any]:
    """Have Kubernetes delete the run's object of this kind when `owner` goes."""
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    patch = f"--patch={json.dumps({'metadata': {'ownerReferences': [reference]}})}"
    return json.loads(
        _kubectl(run, "patch", kind, run.name, "--type=merge", patch, "--output=json")
    )


def _troubles(pod: dict[str, Any]) -> Iterator[str]:
    """Why a pod is not scheduled, cannot start, or has ended."""
    status = pod["status"]
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            yield condition.get("message", "not scheduled")
    for container in status.get("containerStatuses", []):
        for state in ("waiting", "terminated"):
            if reason := container["state"].get(state, {}).get("reason"):
                yield f"{reason} {container['state'][state].get('message', '')}".strip()
