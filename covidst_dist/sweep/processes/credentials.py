"""A run's secrets: the TLS key that admits a process, and the path of the dashboard."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Security

KEY, CERTIFICATE, DASHBOARD = "key.pem", "certificate.pem", "dashboard"
#: The profile of a detached run. Its set-up lines may hold tokens.
PROFILE = "profile.json"
NAMES = (KEY, CERTIFICATE, DASHBOARD, PROFILE)
#: Where a scheduler that the driver starts leaves its address.
SCHEDULER_FILE = "scheduler.json"


def new_secrets() -> dict[str, str]:
    from distributed import Security

    fresh = Security.temporary()
    return {
        KEY: fresh.tls_scheduler_key,
        CERTIFICATE: fresh.tls_ca_file,
        DASHBOARD: secrets.token_hex(16),
    }


def write_private(folder: Path, files: dict[str, str]) -> None:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that is already there might be somebody else's.
    folder.mkdir(mode=0o700)
    for name, content in files.items():
        descriptor = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "w") as stream:
            stream.write(content)


def remove_private(folder: Path) -> None:
    """Delete the secrets, and the folder too unless it holds logs."""
    for name in (*NAMES, SCHEDULER_FILE):
        with suppress(OSError):
            (folder / name).unlink()
    with suppress(OSError):
        folder.rmdir()


def security(folder: Path) -> "Security":
    """Both ends of every connection must hold the key."""
    from distributed import Security

    certificate, key = str(folder / CERTIFICATE), str(folder / KEY)
    roles = ("client", "scheduler", "worker")
    return Security(
        require_encryption=True,
        tls_ca_file=certificate,
        **{f"tls_{role}_cert": certificate for role in roles},
        **{f"tls_{role}_key": key for role in roles},
    )
