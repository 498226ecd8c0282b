"""How arrays are cut up, in the store and for work that need not hold them whole."""

import math

CHUNK_CELLS = 1_000_000


def chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Whole rows, so that an area's weeks stay together."""
    if not shape:
        return ()
    rows, *rest = (max(size, 1) for size in shape)
    return min(rows, max(1, CHUNK_CELLS // math.prod(rest))), *rest


def chunk_slices(shape: tuple[int, ...]) -> list[tuple[slice, ...]]:
    """The index of each chunk."""
    if not shape:
        return [()]
    rows = chunk_shape(shape)[0]
    return [(slice(first, first + rows),) for first in range(0, shape[0], rows)]
