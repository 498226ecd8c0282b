"""What another user of the machine can reach while a run is under way."""

import asyncio
import json
import stat
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from distributed import Security
from distributed.comm import connect

import covidst_dist
from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.runs import RunLog
from covidst_dist.sweep.store.folder import open_folder
from tests.sweep.study import Study, finish, snapshot, until


class Running:
    def __init__(self, study, driver):
        self.out = study.out
        self.dashboard = until(lambda: covidst_dist.status(study.out).dashboard, "a heartbeat")[-1]
        self.private = Path(RunLog(open_folder(study.out)).all()[0].private_folder)
        self.processes = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(True)]
        self.listeners = {
            connection.laddr
            for process in self.processes
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("guarded"))
    study.befall("bym2", "hold")
    driver = study.spawn("run", "--workers=1")
    try:
        until(lambda: study.starts("bym2"), "the fit to start")
        yield Running(study, driver)
    finally:
        study.spare("bym2")
        finish(driver)


def get(url):
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def identity(address, security):
    async def ask():
        comm = await connect(address, timeout=1, **security.get_connection_args("client"))
        await comm.write({"op": "identity", "reply": True})
        answer = await comm.read()
        await comm.close()
        return answer["type"]

    return asyncio.run(ask())


def test_three_ports_listen_all_on_loopback(running):
    assert [address.ip for address in running.listeners] == ["127.0.0.1"] * 3


def test_the_scheduler_and_the_worker_answer_only_to_the_key(running):
    ports = {address.port for address in running.listeners} - {urlsplit(running.dashboard).port}
    key = credentials.security(running.private)
    assert {identity(f"tls://127.0.0.1:{port}", key) for port in ports} == {
        "GuardedScheduler",
        "QuietWorker",
    }
    # This client trusts the run's certificate, so the refusal is the server's.
    stranger = Security.temporary()
    stranger.tls_ca_file = key.tls_ca_file
    for port in ports:
        for protocol, security in (("tls", stranger), ("tcp", Security())):
            with pytest.raises(OSError):
                identity(f"{protocol}://127.0.0.1:{port}", security)


def test_the_dashboard_shows_only_behind_its_secret(running):
    status, page = get(running.dashboard)
    assert status == 200
    assert "bokeh" in page.lower()
    address = urlsplit(running.dashboard)
    secret = address.path.split("/")[1]
    for path in ("", "status", "sitemap.json", "health", "metrics", f"{secret[:-1]}/status"):
        status, page = get(f"http://{address.netloc}/{path}")
        assert status == 404
        assert secret not in page


def test_secrets_are_private_files_and_nowhere_else(running):
    secrets = [running.private / name for name in (credentials.KEY, credentials.DASHBOARD)]
    assert stat.S_IMODE(running.private.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}
    visible = json.dumps([process.cmdline() for process in running.processes]).encode()
    visible += b"".join(snapshot(running.out).values())
    for path in secrets:
        assert path.read_bytes() not in visible
