"""Array types, and the hash that identifies their contents."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def digest(*parts: str | Array) -> str:
    """A hash of texts and arrays that is the same in every process and on every machine."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            content = part.encode()
        elif part.dtype.kind in "OUT":
            content = repr(part.tolist()).encode()
        else:
            values = part.astype("<f8")
            # NaN and zero each have more than one bit pattern.
            values = np.where(np.isnan(values), np.nan, values + 0.0)
            content = repr(part.shape).encode() + values.tobytes()
        state.update(len(content).to_bytes(8, "little"))
        state.update(content)
    return state.hexdigest()
