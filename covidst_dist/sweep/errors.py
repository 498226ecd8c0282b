"""What stops a whole run, as opposed to one cell, and how a cell's failure is worded."""

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from covidst_dist.core.errors import FitError, InputError

if TYPE_CHECKING:
    from covidst_dist.core.fit import Verdict


class RunError(RuntimeError):
    """The run cannot go on. Finished fits are kept; the command line exits with 1."""


class StorageError(RunError):
    """The results folder cannot be written or read."""


class CancelledError(RunError):
    """Somebody asked for the run to stop."""


def describe(error: BaseException) -> str:
    """An error as one line of a table. One not meant for users also says where it arose."""
    if isinstance(error, FitError | InputError | RunError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" (at {Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    return f"An error, {type(error).__name__}: {error}{place}."


def outcome_of(verdicts: "Sequence[Verdict]") -> dict[str, str]:
    """The `status` and `message` of a row that rests on several fits: the worst, and why."""
    statuses = {verdict.status for verdict in verdicts}
    problems = dict.fromkeys(problem for verdict in verdicts for problem in verdict.problems)
    status = next(each for each in ("failed", "warning", "ok") if each in statuses)
    return {"status": status, "message": " ".join(problems)}
