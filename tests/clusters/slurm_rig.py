"""Debian's SLURM on one machine: a controller and three nodes, each with two pretend GPUs."""

import socket
from contextlib import contextmanager

from tests.clusters.sandbox import require, rig_folder, sandbox
from tests.sweep.study import until

NODES = ("node1", "node2", "node3")


def _configure(folder):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "covidst",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": f"{folder}/state",
        "SlurmdSpoolDir": f"{folder}/spool-%n",
        "SlurmctldPidFile": f"{folder}/controller.pid",
        "SlurmdPidFile": f"{folder}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmdParameters": "config_overrides",
        "GresTypes": "gpu",
        "KillWait": "10",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [
        f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={7100 + number} "
        "CPUs=4 RealMemory=16000 Gres=gpu:2"
        for number, node in enumerate(NODES)
    ]
    lines += ["PartitionName=main Nodes=ALL Default=YES"]
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "state").mkdir()


@contextmanager
def slurm_rig():
    require("slurmctld", "slurmd", "sbatch", "munged")
    with rig_folder() as folder, sandbox(folder) as rig:
        _configure(folder)
        rig.environment["SLURM_CONF"] = str(folder / "slurm.conf")
        rig.run("ip", "link", "set", "lo", "up")
        # With 127.0.0.1 alone, the resolver gives SLURM no address at all.
        rig.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        for device in ("gpu0", "gpu1"):
            rig.run("mknod", device, "c", 1, 3)
        rig.run("mungekey", "--create", "--keyfile=munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        rig.run("munged", f"--socket={folder}/munge.socket", *files)
        rig.serve("controller", "slurmctld", "-D")
        for node in NODES:
            rig.serve(node, "slurmd", "-D", "-N", node)
        until(
            lambda: rig.run("sinfo", "-hN", "-p", "main", "-o", "%T", check=False) == "idle\n" * 3,
            rig.logs,
        )
        yield rig
