"""Each command runs as a user who has only the rights of cluster/kubernetes/rbac.yaml."""

import json
import os
import re
import shlex

import pytest

from tests.clusters.images import SYSTEM_PYTHON
from tests.clusters.kubernetes_rig import (
    CLAIM,
    IMAGE,
    NAMESPACE,
    OWNER,
    kubernetes_rig,
    python_path,
)
from tests.sweep.study import Study, assert_same_table, finish, until

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def rig():
    with kubernetes_rig() as rig:
        yield rig


class PodStudy(Study):
    def __init__(self, name, rig):
        self.rig, self.volume = rig, rig.folder / "volume"
        super().__init__(self.volume / name, rig.prefix, str(SYSTEM_PYTHON))
        for owned in (self.folder, self.mishaps):
            os.chown(owned, OWNER, OWNER)
        self.in_pods = {
            "PYTHONPATH": python_path(self.volume),
            "MISHAPS": str(self.mishaps),
            "NUMBA_CACHE_DIR": f"{self.volume}/numba",
            "PYTHONPYCACHEPREFIX": f"{self.volume}/bytecode",
        }
        self.environment = (
            rig.environment | self.in_pods | {"KUBECONFIG": f"{rig.folder}/user.yaml"}
        )

    def site(self, **settings):
        usual = {
            "backend": "kubernetes",
            "namespace": NAMESPACE,
            "image": IMAGE,
            "cores": 2,
            "memory": "2 GB",
            "cpu_share": 0.1,
            "gpus": 1,
            "volume": {"claim": CLAIM, "path": str(self.volume)},
            "environment": self.in_pods,
            "driver": {"memory": "1 GB"},
        }
        return self.profile(**usual | settings)

    def kubectl(self, *arguments, check=True):
        return self.rig.run("kubectl", f"--namespace={NAMESPACE}", *arguments, check=check)

    def pods(self):
        """The pods that hold resources, by role."""
        listing = json.loads(self.kubectl("get", "pods", "--output=json"))["items"]
        return {
            pod["metadata"]["labels"]["dask.org/component"]: pod
            for pod in listing
            if pod["status"]["phase"] not in ("Succeeded", "Failed")
        }

    def delete(self, role):
        self.kubectl("delete", "pod", self.pods()[role]["metadata"]["name"])

    def wait(self, condition):
        def evidence():
            logs = self.kubectl("logs", "--prefix", "--selector=dask.org/component", check=False)
            return f"{self.rig.logs()}\n{self.kubectl('get', 'events,pods')}\n{logs}"

        return until(condition, evidence, 120, pause=0.5)


@pytest.fixture
def study(rig, tmp_path):
    study = PodStudy(f"{tmp_path.name} $(HOME)", rig)
    yield study
    study.kubectl("delete", "daskjobs", "--all")
    study.wait(lambda: not study.pods())


def test_a_sweep_completes_in_pods_and_survives_a_deleted_worker(study, expected_table):
    study.befall("bym2", "hold")
    study.covidst("submit", study.site())
    study.wait(lambda: study.starts("bym2"))
    limits = {
        role: pod["spec"]["containers"][0]["resources"]["limits"].get("nvidia.com/gpu")
        for role, pod in study.pods().items()
    }
    assert limits == {"job-runner": None, "scheduler": None, "worker": "1"}

    shown = study.wait(lambda: "1 running" in (now := study.covidst("status")) and now)
    forward, address = re.findall("Dashboard: (.*)", shown)
    user = f"--kubeconfig={study.environment['KUBECONFIG']}"
    study.rig.serve("forward", *shlex.split(forward), user)
    page = ["busybox", "wget", "-qO-"]
    assert "bokeh" in study.wait(lambda: study.rig.run(*page, address, check=False)).lower()
    assert study.rig.run(*page, "http://127.0.0.1:8787/sitemap.json", check=False) is None
    scheduler = study.pods()["scheduler"]["status"]["podIP"]
    assert study.rig.run(*page, address.replace("127.0.0.1", scheduler), check=False) is None
    plain = f"from distributed import Client; Client('tcp://{scheduler}:8786', timeout=2)"
    client = ["env", f"PYTHONPATH={study.in_pods['PYTHONPATH']}", SYSTEM_PYTHON, "-c"]
    with pytest.raises(AssertionError, match=r"Timed out|CommClosedError"):
        study.rig.run(*client, plain)

    study.delete("worker")
    study.wait(lambda: len(study.starts("bym2")) == 2)
    study.spare("bym2")
    study.wait(lambda: not study.pods())
    assert "finished" in study.covidst("status")
    assert_same_table(study.comparison(), expected_table)
    study.wait(lambda: not study.kubectl("get", "secrets,daskclusters", "--output=name"))


def test_a_deleted_driver_takes_its_workers_along(study):
    study.befall("bym2", "hold")
    study.covidst("submit", study.site())
    study.wait(lambda: study.starts("bym2"))
    study.kubectl("delete", "pod", study.pods()["job-runner"]["metadata"]["name"], "--force")
    study.wait(lambda: not study.pods())
    assert re.match("sweep: (stopped|cancelled)", study.covidst("status"))


def test_workers_that_fit_no_node_show_why_and_fail_the_driver(study):
    driver = study.spawn("run", study.site(gpus=3, cores=3, patience=20))
    output = finish(driver, exits=1)
    assert "Insufficient nvidia.com/gpu" in output
    assert "sweep: failed" in output
    study.wait(lambda: not study.pods())


def test_cancel_leaves_nothing(study):
    study.befall("bym2", "hold")
    study.covidst("submit", study.site())
    study.wait(lambda: len(study.pods()) == 3)
    assert "Cancelled" in study.covidst("cancel")
    assert not study.kubectl("get", "pods,daskjobs,daskclusters,secrets", "--output=name")
    assert "cancelled" in study.covidst("status")
