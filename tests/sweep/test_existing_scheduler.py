import logging

import pytest
from distributed import Client, LocalCluster, get_worker

import covidst_dist
from covidst_dist import InputError, RunError
from covidst_dist.sweep.processes import credentials
from tests.sweep.study import assert_same_table


def profile(address, keys):
    certificate = keys / credentials.CERTIFICATE
    tls = {"ca_file": certificate, "certificate": certificate, "key": keys / credentials.KEY}
    return {"backend": "dask", "address": address, "tls": tls}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    keys = tmp_path_factory.mktemp("site") / "keys"
    credentials.write_private(keys, credentials.new_secrets())
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        memory_limit="1 TB",
        protocol="tls",
        host="127.0.0.1",
        security=credentials.security(keys),
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster, keys


def test_a_sweep_uses_the_cluster_and_leaves_it_as_it_was(site, study, expected_table):
    cluster, keys = site
    covidst_dist.run(study.sweep, study.out, cluster=profile(cluster.scheduler_address, keys))
    assert_same_table(study.comparison(), expected_table)
    with Client(cluster, set_as_default=False) as client:
        plugins = client.submit(lambda: list(get_worker().plugins))
        assert not [name for name in plugins.result() if "covidst" in name]


def test_the_wrong_key_is_explained(site, study, tmp_path):
    credentials.write_private(tmp_path / "other", credentials.new_secrets())
    wrong = profile(site[0].scheduler_address, tmp_path / "other")
    with pytest.raises(RunError, match="TLS key"):
        covidst_dist.run(study.sweep, study.out, cluster=wrong, quiet=True)


def test_gpu_cells_do_not_wait_for_ever(site, study):
    study.configure(model={"time": "rw1", "solver": "block"})
    impatient = profile(site[0].scheduler_address, site[1]) | {"gpus": True, "patience": 0.5}
    with pytest.raises(RunError, match="--resources GPU=1"):
        covidst_dist.run(study.sweep, study.out, cluster=impatient, quiet=True)


def test_a_scheduler_without_tls_must_be_asked_for(study):
    plain = {"backend": "dask", "address": "tcp://127.0.0.1:1"}
    with pytest.raises(InputError, match="insecure: true"):
        covidst_dist.run(study.sweep, study.out, cluster=plain)
