"""A one-node Kubernetes with real pods and Dask's operator.

It runs as an unprivileged user in namespaces of its own, with no route out, so that it cannot
change the machine's control groups, network or kernel settings.
"""

import json
import os
import secrets
import shlex
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

import covidst_dist
from tests.clusters.images import SYSTEM_PYTHON, save_pause_image, save_python_image
from tests.clusters.sandbox import TOOLS, require, rig_folder, sandbox
from tests.sweep.study import MISHAPS, until

#: The machine's user that is root inside the rig.
OWNER = 300_000
NODE, NODE_ADDRESS, POD_RANGE, SERVICE_RANGE = "node", "10.42.0.1", "10.42.0.0/24", "10.43.0.0/24"
NAMESPACE, CLAIM, IMAGE, PAUSE = "study", "shared", "localhost/python:test", "localhost/pause:test"
KOPF = TOOLS / "operator" / "bin" / "kopf"
RBAC = Path(__file__).parents[2] / "cluster" / "kubernetes" / "rbac.yaml"

# The image has only Python. The pods find the code under test on their volume, by these paths.
_CODE = {
    "code/mishaps": MISHAPS,
    "code/project/covidst_dist": Path(covidst_dist.__file__).parent,
    "code/libraries": Path(sysconfig.get_path("purelib")),
}


def python_path(volume):
    return ":".join(f"{volume}/{place.removesuffix('/covidst_dist')}" for place in _CODE)


@contextmanager
def kubernetes_rig():
    require("kubelet", "etcd", "coredns", "containerd", "runc", "iptables", "busybox", KOPF)
    if SYSTEM_PYTHON.resolve().name != "python{}.{}".format(*sys.version_info):
        pytest.skip("The pods run the system's Python, which must be the version of this one.")
    with rig_folder() as folder:
        mounts = []
        for place, source in _CODE.items():
            (target := folder / "volume" / place).mkdir(parents=True)
            mounts.append(shlex.join(["mount", "--bind", "-o", "ro", str(source), str(target)]))
        for owned in (folder, folder / "volume"):
            os.chown(owned, OWNER, OWNER)
        before = ["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh"]
        with sandbox(folder, "--user", "--uts", "--ipc", before=before) as rig:
            for ids in ("uid", "gid"):
                Path(f"/proc/{rig.pid}/{ids}_map").write_text(f"0 {OWNER} 65536")
            rig.environment |= {"HOME": str(folder), "KUBECONFIG": str(folder / "admin.yaml")}
            _isolate(rig)
            _start_control_plane(rig)
            _start_node(rig)
            _start_operator(rig)
            _furnish_namespace(rig)
            yield rig


def _isolate(rig):
    assert rig.run("cat", "/proc/self/uid_map").split()[:2] == ["0", str(OWNER)]
    for folder in ("/run", "/var/lib", "/var/log"):
        rig.run("mount", "-t", "tmpfs", "private", folder)
    for group in rig.run("findmnt", "-rn", "-t", "cgroup,cgroup2", "-o", "TARGET").split():
        rig.run("mount", "-o", "remount,bind,ro", group)
    rig.run("mount", "--make-rshared", "/")
    rig.run("hostname", NODE)
    rig.run("sysctl", "net.ipv4.ip_forward=1")
    rig.run("ip", "link", "set", "lo", "up")
    rig.run("ip", "link", "add", "cni0", "up", "type", "bridge")
    rig.run("ip", "address", "add", f"{NODE_ADDRESS}/24", "dev", "cni0")
    rig.run("ip", "route", "add", SERVICE_RANGE, "dev", "cni0")


def _options(**options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def _start_control_plane(rig):
    subject = ["-subj", "/CN=api", "-addext", "subjectAltName=IP:127.0.0.1"]
    rig.run("openssl", "req", "-x509", "-nodes", "-keyout", "api.key", "-out", "api.crt", *subject)
    accounts = ""
    for user, group in {"admin": "system:masters", "user": "covidst-users"}.items():
        token = secrets.token_hex(16)
        accounts += f"{token},{user},{user},{group}\n"
        server = {
            "server": "https://127.0.0.1:6443",
            "certificate-authority": f"{rig.folder}/api.crt",
        }
        configuration = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": user}}],
        }
        (rig.folder / f"{user}.yaml").write_text(yaml.safe_dump(configuration))
    (rig.folder / "accounts.csv").write_text(accounts)
    rig.serve("etcd", "etcd", "--data-dir=/var/lib/etcd")
    api = _options(
        etcd_servers="http://127.0.0.1:2379",
        advertise_address=NODE_ADDRESS,
        service_cluster_ip_range=SERVICE_RANGE,
        tls_cert_file="api.crt",
        tls_private_key_file="api.key",
        service_account_key_file="api.key",
        service_account_signing_key_file="api.key",
        service_account_issuer="rig",
        token_auth_file="accounts.csv",
        authorization_mode="RBAC",
        kubelet_preferred_address_types="InternalIP",
    )
    rig.serve("api", "kube-apiserver", *api)
    until(lambda: rig.run("kubectl", "get", "--raw=/readyz", check=False), rig.logs, pause=0.5)
    # Before the controllers start, so that the garbage collector knows these kinds at once.
    (definitions,) = TOOLS.glob("operator/lib/*/*/dask_kubernetes/operator/deployment/helm/*/crds")
    rig.run("kubectl", "create", f"--filename={definitions}")
    rig.run("kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
    for part in ("controller-manager", "scheduler"):
        rig.serve(part, f"kube-{part}", "--kubeconfig=admin.yaml", "--leader-elect=false")


def _start_node(rig):
    folder = rig.folder
    proxy = _options(
        kubeconfig="admin.yaml",
        masquerade_all="true",
        conntrack_max_per_core=0,
        conntrack_tcp_timeout_established=0,
        conntrack_tcp_timeout_close_wait=0,
    )
    rig.serve("proxy", "kube-proxy", *proxy)
    (folder / "Corefile").write_text(
        ". {\n kubernetes cluster.local {\n kubeconfig admin.yaml\n }\n}"
    )
    rig.serve("dns", "coredns")
    addresses = {"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": SERVICE_RANGE}]}
    network = {"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "ipam": addresses}
    (folder / "network").mkdir()
    (folder / "network" / "pods.conf").write_text(json.dumps(network))
    (folder / "containerd.toml").write_text(
        f"""version = 2
        root = "{folder}/containerd"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE}"
        disable_apparmor = true
        disable_cgroup = true
        restrict_oom_score_adj = true
        cni.bin_dir = "/usr/lib/cni"
        cni.conf_dir = "{folder}/network"
        """
    )
    rig.serve("containerd", "containerd", "--config=containerd.toml")
    save_pause_image(folder / "pause.tar", PAUSE)
    save_python_image(folder / "python.tar", IMAGE)
    until(lambda: rig.run("ctr", "version", check=False), rig.logs)
    for image in ("pause.tar", "python.tar"):
        rig.run("ctr", "--namespace=k8s.io", "images", "import", image)
    kubelet = _options(
        kubeconfig="admin.yaml",
        node_ip=NODE_ADDRESS,
        cluster_dns=NODE_ADDRESS,
        cluster_domain="cluster.local",
        resolv_conf="",
        feature_gates="KubeletInUserNamespace=true",
        cgroups_per_qos="false",
        enforce_node_allocatable="",
        local_storage_capacity_isolation="false",
        eviction_hard="",
        image_gc_high_threshold=100,
        fail_swap_on="false",
        volume_plugin_dir=f"{folder}/plugins",
    )
    rig.serve("kubelet", "kubelet", *kubelet)
    ready = ["kubectl", "wait", "--for=condition=Ready", f"node/{NODE}", "--timeout=5s"]
    until(lambda: rig.run(*ready, check=False), rig.logs, pause=0.5)
    gpus = json.dumps({"status": {"capacity": {"nvidia.com/gpu": "2"}}})
    rig.run("kubectl", "patch", "node", NODE, "--subresource=status", f"--patch={gpus}")


def _start_operator(rig):
    (rig.folder / "login.py").write_text(
        "import kopf\n\nkopf.on.login()(kopf.login_with_kubeconfig)\n"
    )
    controller = "--module=dask_kubernetes.operator.controller"
    rig.serve("operator", KOPF, "run", "login.py", controller, "--all-namespaces", "--standalone")


def _furnish_namespace(rig):
    rig.run("kubectl", "create", "namespace", NAMESPACE)
    size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    specs = {
        "PersistentVolume": {"capacity": size, "hostPath": {"path": f"{rig.folder}/volume"}},
        "PersistentVolumeClaim": {"resources": {"requests": size}, "volumeName": CLAIM},
    }
    storage = yaml.safe_dump_all(
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": CLAIM}, "spec": spec | modes}
        for kind, spec in specs.items()
    )
    for objects in (storage, RBAC.read_text()):
        rig.run("kubectl", "create", f"--namespace={NAMESPACE}", "--filename=-", text=objects)
    account = ["kubectl", "get", f"--namespace={NAMESPACE}", "serviceaccount/default"]
    until(lambda: rig.run(*account, check=False), rig.logs, pause=0.5)
