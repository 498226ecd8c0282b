"""Profiles, and what a dry run makes of them. No site is needed."""

import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import covidst_dist
from covidst_dist import InputError
from covidst_dist.sweep.backends import read_profile
from tests.sweep.study import in_memory

SHIPPED = Path(__file__).parents[2] / "cluster"
SLURM = {"backend": "slurm", "cores": 4, "memory": "8 GB", "walltime": "01:00:00"}
KUBERNETES = {"backend": "kubernetes", "cores": 4, "memory": "8 GB", "image": "covidst:1"}
AWKWARD = "a b'c\"; touch broke $(touch broke) `touch broke` $HOME\n#SBATCH --nice"


def dry_run(profile, out="s3://bucket/out", workers=None, **sweep):
    return covidst_dist.submit(
        in_memory(**sweep), out, cluster=profile, workers=workers, dry_run=True, quiet=True
    )


def pod_specs(job):
    cluster = job["spec"]["cluster"]["spec"]
    return job["spec"]["job"]["spec"], cluster["scheduler"]["spec"], cluster["worker"]["spec"]


@pytest.mark.parametrize("name", ["slurm-cpu", "slurm-gpu", "kubernetes-cpu", "kubernetes-gpu"])
def test_the_shipped_profiles_render_without_any_tool_or_connection(name, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It connected."))
    assert "covidst_dist.sweep.processes.node" in dry_run(SHIPPED / f"{name}.yaml")


@pytest.mark.parametrize(
    ("profile", "said"),
    [
        ({"cores": 2}, "add 'backend'"),
        ({"backend": "slrum"}, "Did you mean 'slurm'"),
        (SLURM | {"partition": "a", "qeue": "a"}, "Did you mean 'queue'"),
        (SLURM | {"driver": {"memroy": "1 GB"}}, "Did you mean 'memory'"),
        (SLURM | {"memory": 16}, "with its unit"),
        (SLURM | {"walltime": "2h"}, "HH:MM:SS"),
        (SLURM | {"gpus": 5}, "'cores' must cover"),
        (SLURM | {"queue": "a\nid"}, "'queue'"),
        (SLURM | {"account": "a --uid=0"}, "'account'"),
        (SLURM | {"directives": ["--nice\nid"]}, "one line"),
        (SLURM | {"private_folder": '/a"b'}, "quotation mark"),
        (KUBERNETES | {"namespace": "--all"}, "'namespace'"),
    ],
)
def test_a_fault_in_a_profile_is_refused(profile, said):
    with pytest.raises(InputError, match=said):
        read_profile(profile)


def test_a_cell_that_fits_no_worker_is_refused_at_once():
    with pytest.raises(InputError, match=r"need up to .* GB: \[draws=100000\]"):
        dry_run(SLURM | {"memory": "2 GB"}, model={"engine": "nuts"}, grid={"draws": [100, 100000]})


def test_slurm_directives_follow_the_profile():
    site = {"queue": "gpu", "account": 1234, "qos": "long", "gpus": 2, "gpu_type": "a100"}
    more = {"driver": {"queue": "cpu"}, "setup": ["module load cuda"], "image": "/i/my image.sif"}
    driver, worker = dry_run(SLURM | site | more, workers=9).split("#!/usr/bin/env bash")[1:]
    for line in ("-p gpu", "-A 1234", "--qos=long", "--gres=gpu:a100:2", "-t 01:00:00"):
        assert f"#SBATCH {line}\n" in worker
    assert "module load cuda\nexec apptainer exec --nv" in worker
    assert "'/i/my image.sif' python" in worker
    assert "#SBATCH -p cpu\n" in driver
    assert "up to 3 of these" in driver
    assert "gres" not in driver


def test_paths_reach_a_job_as_inert_text(tmp_path):
    echo = tmp_path / "my python"
    echo.write_text('#!/bin/sh\nprintf "%s\\0" "$@"\n')
    echo.chmod(0o755)
    out = tmp_path / AWKWARD
    profile = SLURM | {"python": str(echo), "private_folder": str(tmp_path / "my keys")}
    scripts = dry_run(profile, out).split("#!/usr/bin/env bash")[1:]
    assert len(scripts) == 2
    for script in scripts:
        given = subprocess.run(["bash"], input=script, cwd=tmp_path, text=True, capture_output=True)
        assert f"--out={out}" in given.stdout.split("\0")
    assert list(tmp_path.iterdir()) == [echo]


def test_a_local_dry_run_is_the_drivers_command(tmp_path):
    assert f"--out={tmp_path / AWKWARD}" in shlex.split(dry_run(None, tmp_path / AWKWARD))


def test_manifests_hold_no_secret_and_give_gpus_to_workers_alone():
    profile = KUBERNETES | {"gpus": 2, "max_pods": 5, "environment_secrets": ["s3"]}
    text = dry_run(profile, f"s3://bucket/{AWKWARD}", grid={"lag": list(range(6))})
    secret, job = yaml.safe_load_all(text)
    assert set(secret["stringData"].values()) == {"(withheld)"}
    containers = [spec["containers"][0] for spec in pod_specs(job)]
    limits = [each["resources"]["limits"].get("nvidia.com/gpu") for each in containers]
    assert limits == [None, None, "2"]
    assert job["spec"]["cluster"]["spec"]["worker"]["replicas"] == 2
    assert f"--out=s3://bucket/{AWKWARD.replace('$', '$$')}" in containers[0]["command"]
    assert "8787" not in json.dumps(job["spec"]["cluster"]["spec"]["scheduler"]["service"])


def test_pods_must_be_able_to_reach_the_results():
    profile = KUBERNETES | {"volume": {"claim": "data", "path": "/data"}}
    assert "claimName: data" in dry_run(profile, "/data/out")
    for out in ("/data-2/out", "/data/../out"):
        with pytest.raises(InputError, match="cannot reach"):
            dry_run(profile, out)


def test_writing_a_job_script_leaves_ctrl_c_alone():
    script = """
import signal
from covidst_dist.sweep.backends import slurm
before = signal.getsignal(signal.SIGINT)
slurm._job_class()
assert signal.getsignal(signal.SIGINT) is before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
