"""Lets a long, deterministic fit resume: its steps are saved in order and replayed."""

import io
import time
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

import numpy as np

Checkpoint = MutableMapping[str, bytes]

#: A fit shorter than this writes nothing.
SECONDS_BETWEEN_SAVES = 5.0


class Journal:
    def __init__(self, checkpoint: Checkpoint | None, name: str) -> None:
        self._checkpoint, self._name = checkpoint, name
        self._steps = 0
        self._replaying = checkpoint is not None
        self._unsaved: dict[str, Sequence[Any]] = {}
        self._saved_at = time.monotonic()

    def step(
        self, compute: Callable[[], Sequence[Any]], belongs: Callable[[Sequence[Any]], bool] = bool
    ) -> Sequence[Any]:
        """The next step's arrays: the saved ones if they belong here, else newly computed."""
        if self._checkpoint is None:
            return compute()
        key = f"{self._name}-{self._steps}"
        self._steps += 1
        if self._replaying and key in self._checkpoint:
            with np.load(io.BytesIO(self._checkpoint[key])) as saved:
                arrays = [saved[name][()] for name in saved.files]
            if belongs(arrays):
                return arrays
        self._replaying = False
        self._unsaved[key] = computed = compute()
        if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            for key, unsaved in self._unsaved.items():
                np.savez(buffer := io.BytesIO(), *unsaved)
                self._checkpoint[key] = buffer.getvalue()
            self._unsaved, self._saved_at = {}, time.monotonic()
        return computed
