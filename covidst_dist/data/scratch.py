"""Large columns wait on disk, in a nameless file that vanishes with the last use of them."""

import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.data import chunks


@dataclass(frozen=True, eq=False)
class _Chunk:
    read: Callable[[], bytes]
    dtype: np.dtype
    shape: tuple[int, ...]

    def __call__(self) -> Array:
        return np.frombuffer(self.read(), self.dtype).reshape(self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot see the file, and gets the values."""
        return partial, (np.asarray, self())


class Scratch:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep_cells(self, cells: pa.Array) -> Callable[[], pa.Array]:
        batch = pa.record_batch([cells], ["cells"])
        schema, read = batch.schema, self._keep(batch.serialize())
        return lambda: pa.ipc.read_record_batch(pa.py_buffer(read()), schema)[0]

    def keep_array(self, values: Array) -> Callable[[], Array]:
        return _Chunk(self._keep(values.tobytes()), values.dtype, values.shape)

    def _keep(self, content: Any) -> Callable[[], bytes]:
        start, size = self._file.seek(0, 2), len(content)
        try:
            if self._file.write(content) < size:
                raise OSError("the disk is full")
        except OSError as error:
            raise InputError(
                f"Cannot set a large table aside in {tempfile.gettempdir()}: {error}. Point TMPDIR "
                "to a folder with more room."
            ) from None

        def read() -> bytes:
            with self._lock:
                self._file.seek(start)
                return self._file.read(size)

        return read


def set_aside(variable: xr.Variable) -> xr.Variable:
    """A large column of numbers as a Dask array over chunks on disk."""
    if variable.size <= chunks.CHUNK_CELLS or variable.dtype == object:
        return variable
    import dask.array

    scratch, parts = Scratch(), []
    for index in chunks.chunk_slices(variable.shape):
        values = variable.values[index]
        read = dask.delayed(scratch.keep_array(values), f"kept-{uuid.uuid4()}", traverse=False)
        parts.append(dask.array.from_delayed(read(), values.shape, values.dtype))
    return variable.copy(data=dask.array.concatenate(parts))
