"""Runs a site's own tools, such as sbatch and kubectl."""

import shlex
import subprocess

from covidst_dist.sweep.errors import RunError

TIMEOUT_SECONDS = 300


def run_command(command: list[str], text: str = "") -> str:
    """The command's output, given `text` as its input."""
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
    except FileNotFoundError:
        raise RunError(f"{command[0]} is not installed here, or not on the PATH.") from None
    except subprocess.TimeoutExpired:
        raise RunError(f"`{shlex.join(command)}` gave no answer in {TIMEOUT_SECONDS} s.") from None
    if done.returncode:
        said = (done.stderr + done.stdout).strip()
        raise RunError(f"`{shlex.join(command)}` exited with {done.returncode}: {said}")
    return done.stdout
