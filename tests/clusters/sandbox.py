"""Private namespaces for test servers: nothing gets in or out, and all of it ends together."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.sweep.study import until

TOOLS = Path(os.environ.get("COVIDST_CLUSTER_TOOLS", "/opt/covidst-cluster-tools"))
PATH = f"{TOOLS}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The first process reaps orphans and lives until its input closes, as it does if pytest is killed.
FIRST_PROCESS = ["env", "--ignore-signal=CHLD", "cat"]


def require(*programs):
    if os.geteuid() != 0:
        pytest.skip("The cluster tests start servers in private namespaces, which takes root.")
    needed = ("unshare", "nsenter", "ip", *programs)
    if absent := [name for name in needed if not shutil.which(name, path=PATH)]:
        pytest.skip(f"{', '.join(map(str, absent))} is not installed. Run .ci/clusters.")


class Sandbox:
    def __init__(self, folder, pid, namespaces):
        self.folder, self.pid = folder, pid
        self.environment = {"PATH": PATH}
        nsenter = shutil.which("nsenter", path=PATH)
        self.prefix = [nsenter, f"--target={pid}", *namespaces, "env", f"--chdir={folder}"]

    def run(self, *command, check=True, text=""):
        done = subprocess.run(
            [*self.prefix, *map(str, command)],
            env=self.environment,
            input=text,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert not (check and done.returncode), f"{command}: {done.stderr}{done.stdout}"
        return done.stdout if done.returncode == 0 else None

    def serve(self, name, *command):
        self.run("sh", "-c", f'"$@" </dev/null >{name}.log 2>&1 &', "sh", *command)

    def logs(self):
        """The end of each server's log, for a failure's message."""
        return "".join(
            f"\n--- {log.name}\n{log.read_text(errors='replace')[-600:]}"
            for log in sorted(self.folder.glob("*.log"))
        )

    def seen_from_outside(self, path):
        return Path(f"/proc/{self.pid}/root{path}")


@contextmanager
def rig_folder():
    # Short, for the sockets in it, and open to the servers' users.
    with tempfile.TemporaryDirectory(prefix="rig", dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextmanager
def sandbox(folder, *more_namespaces, before=()):
    namespaces = ["--net", "--mount", "--pid", *more_namespaces]
    unshare = ["unshare", *namespaces, "--fork", "--mount-proc", "--kill-child", *FIRST_PROCESS]
    with subprocess.Popen(
        [*before, *unshare], stdin=subprocess.PIPE, stderr=subprocess.PIPE, env={"PATH": PATH}
    ) as holder:

        def first_process():
            if holder.poll() is not None:
                pytest.skip(f"This machine allows no private namespaces: {holder.stderr.read()}")
            children = psutil.Process(holder.pid).children()
            return [child for child in children if _is_named(child, "cat")]

        (first,) = until(first_process, "the namespaces")
        yield Sandbox(folder, first.pid, namespaces)


def _is_named(process, name):
    try:
        return process.name() == name
    except psutil.NoSuchProcess:
        return False
