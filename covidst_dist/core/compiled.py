"""Loops that Numba compiles on first use."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` without the interpreter's lock, and kept on disk if any cache folder is writable."""

    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        # With `cache=True`, a read-only installation and home folder would fail the import.
        # Under NUMBA_DISABLE_JIT it is the plain function, which has no cache.
        with suppress(RuntimeError, AttributeError):
            compiled.enable_caching()
        return compiled

    return decorate
