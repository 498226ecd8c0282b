"""Whether a fit whose worker was lost gets another attempt."""

from collections import Counter

from covidst_dist.sweep.dispatch.placement import Slot
from covidst_dist.sweep.dispatch.tasks import Task
from covidst_dist.sweep.processes import exits

#: Attempts that may be lost without progress, and starts of any kind.
MOST_LOSSES = 3
MOST_STARTS = 200

_REMEDIES = {
    exits.WALLTIME: "Raise the profile's walltime.",
    exits.MEMORY: "Raise the profile's memory, or choose a smaller model.",
}


def record_loss(task: Task, slot: Slot, cause: str, seconds: float, saved: str) -> str | None:
    """Note a lost attempt. Returns why the fit is given up, or None if it should run again."""
    has_advanced, task.saved = saved != task.saved, saved
    began_late = cause == exits.WALLTIME and seconds < (slot.lifetime or 0) / 2
    if has_advanced and cause != exits.MEMORY:
        task.losses.clear()
    elif not began_late:
        task.losses.append(cause)
    if cause in (exits.MEMORY, exits.KILLED, exits.VANISHED):
        # The estimate may have been too low, so the next attempt has the node to itself.
        task.memory = slot.memory
    if len(task.losses) < MOST_LOSSES and task.starts < MOST_STARTS:
        return None
    causes = [cause for cause, _ in Counter(task.losses or [cause]).most_common()]
    remedy = _REMEDIES.get(causes[0], "See the workers' logs, then run the sweep again.")
    return f"Given up after {task.starts} attempts. Its worker {', or '.join(causes)}. {remedy}"
