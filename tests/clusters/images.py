"""Container images built from this machine's own files, in the layout of `docker save`."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from pathlib import Path

SYSTEM_PYTHON = Path("/usr/bin/python3")


def _save(target, name, files, command):
    """`files` maps a path in the image to the file or folder that it is a copy of."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        archive.addfile(scratch)
        for inside, source in files.items():
            archive.add(source, inside.lstrip("/"), filter=_needed)
    configuration = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": command, "Env": ["PATH=/usr/bin:/bin"]},
        "rootfs": {
            "type": "layers",
            "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"],
        },
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    parts = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(configuration).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(target, "w") as archive:
        for part, content in parts.items():
            entry = tarfile.TarInfo(part)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def _needed(entry):
    return None if re.search(r"/(test|config-3[^/]*)$", entry.name) else entry


def save_pause_image(target, name):
    _save(target, name, {"/bin/busybox": "/bin/busybox"}, ["/bin/busybox", "sleep", "inf"])


def save_python_image(target, name):
    """Debian's Python, with the system libraries that wheels may count on."""
    program = SYSTEM_PYTHON.resolve()
    standard = Path("/usr/lib", program.name)
    system = Path("/usr/lib", f"{platform.machine()}-linux-gnu")
    for_wheels = ["stdc++.so.6", "gcc_s.so.1", "pthread.so.0", "dl.so.2", "rt.so.1", "util.so.1"]
    binaries = [program, *standard.glob("lib-dynload/*.so")]
    extras = [system / f"lib{library}" for library in for_wheels]
    linked = subprocess.run(["ldd", *binaries, *extras], capture_output=True, text=True).stdout
    libraries = {*re.findall(r"(/\S+) \(0x", linked), *map(str, extras)}
    files = {"/usr/bin/python": program, str(standard): standard}
    _save(target, name, files | {library: library for library in libraries}, ["python"])
