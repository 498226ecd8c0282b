"""Results on a real S3 server: SeaweedFS, on the loopback of a private network."""

import io
import json
import sys

import pandas as pd
import psutil
import pytest

from tests.clusters.sandbox import require, rig_folder, sandbox
from tests.sweep.study import Study, assert_same_table, finish, until

pytestmark = pytest.mark.cluster

ACCESS = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
    "AWS_ACCESS_KEY_ID": "tester",
    "AWS_SECRET_ACCESS_KEY": "only-for-this-test",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def python(rig, code, check=True):
    preamble = "import s3fs, xarray; s3 = s3fs.S3FileSystem()\n"
    return rig.run(sys.executable, "-c", preamble + code, check=check)


@pytest.fixture(scope="module")
def rig():
    require("weed")
    with rig_folder() as folder, sandbox(folder) as rig:
        rig.environment |= ACCESS
        keys = {
            "accessKey": ACCESS["AWS_ACCESS_KEY_ID"],
            "secretKey": ACCESS["AWS_SECRET_ACCESS_KEY"],
        }
        identity = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        rig.run("ip", "link", "set", "lo", "up")
        options = ["-ip=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=16"]
        options += ["-volume.max=30", "-volume.minFreeSpace=0", "-master.telemetry=false"]
        rig.serve("s3", "weed", "server", *options, "-s3", "-s3.config=s3.json")
        ready = "s3.makedirs('results', exist_ok=True); s3.pipe('results/x', b'x' * 9999); print(1)"
        until(lambda: python(rig, ready, check=False), rig.logs)
        yield rig


@pytest.fixture
def study(rig, tmp_path):
    study = Study(tmp_path, rig.prefix, **rig.environment)
    study.out = f"s3://results/{tmp_path.name}"
    return study


def test_a_killed_sweep_resumes_from_the_bucket(rig, study, expected_table):
    def written():
        code = f"print(*(s3.cat(f).hex() for f in s3.glob('{study.out}/fits/*/zarr.json')))"
        return set(python(rig, code).split())

    study.configure(analyses=["risk_classes"])
    study.befall("icar", "last 1000")
    driver = study.spawn("run", "--workers=2")
    kept = until(lambda: len(now := written()) == 3 and now, "three fits")
    saves = f"print(*s3.glob('{study.out}/.covidst/checkpoints/*/seconds'), end='')"
    until(lambda: python(rig, saves), "a checkpoint")
    (inside,) = psutil.Process(driver.pid).children()
    inside.kill()
    finish(driver, exits=None)
    assert "stopped\nCells: 3 done" in study.covidst("status")

    # As a writer killed before the root metadata leaves it.
    fit = expected_table.set_index("space")["fit"]["icar"]
    python(rig, f"s3.pipe('{study.out}/fits/{fit}.zarr/pointwise_ls/c.0.0', b'torn')")
    study.spare("icar")
    study.covidst("run")
    assert kept < written()
    table = python(rig, f"print(s3.cat('{study.out}/comparison.csv').decode())")
    assert_same_table(pd.read_csv(io.StringIO(table)), expected_table)
    shapes = python(
        rig,
        f"print(xarray.open_zarr('{study.out}/fits/{fit}.zarr').exceedance.values.shape, "
        f"xarray.open_zarr('{study.out}/panel.zarr')['count'].shape)",
    )
    assert shapes == "(12, 6) (12, 6)\n"
    assert not python(rig, saves)
    assert f"{study.out}/report.html" in study.covidst("report")


def test_wrong_credentials_are_explained(study):
    study.environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "Check the address, the credentials" in study.covidst("run", exits=1)
