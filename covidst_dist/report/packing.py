"""Arrays in the compact form that the page's script reads."""

import base64
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array

#: The largest 16-bit code stands for a missing value.
STEPS = 65534


def packed(integers: Array, dtype: str) -> str:
    return base64.b64encode(integers.astype(dtype).tobytes()).decode()


def quantised(values: Array) -> dict[str, Any]:
    """Numbers as `low + step * code`, in 16 bits each."""
    known = np.isfinite(values)
    low, high = values.min(initial=0, where=known), values.max(initial=0, where=known)
    step = (high - low) / STEPS or 1.0
    codes = np.where(known, np.round((values - low) / step), STEPS + 1)
    return {"low": float(low), "step": float(step), "codes": packed(codes, "<u2")}
