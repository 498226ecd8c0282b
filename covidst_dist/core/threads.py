"""Threads for array work, during which NumPy, SciPy, Numba and JAX release the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

#: More would only queue for the interpreter, each with its own arrays.
_MOST_THREADS = 16


def thread_count() -> int:
    """This process's share of the cores, which a sweep sets for each worker."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1), _MOST_THREADS)


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], most: int = _MOST_THREADS
) -> Iterator[Result]:
    """`map`, in order, holding few more results than there are threads."""
    threads = min(thread_count(), len(items), most)
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            # NumPy keeps its handling of overflow in the context.
            waiting.append(pool.submit(copy_context().run, function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def side_by_side(long: Callable[[], Result], short: Callable[[], Other]) -> tuple[Result, Other]:
    """The long one runs in this thread, where Ctrl-C reaches it."""
    if thread_count() == 1:
        return long(), short()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(copy_context().run, short)
        return long(), waiting.result()
