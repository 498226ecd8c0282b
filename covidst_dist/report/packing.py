"""Arrays in the compact form that the page's script reads."""

import base64
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array

#: The largest code of each size stands for a missing value.
STEPS = 65534


def packed(integers: Array, dtype: str) -> str:
    return base64.b64encode(integers.astype(dtype).tobytes()).decode()


def quantised(values: Array) -> dict[str, Any]:
    """Numbers as `low + step * code`, in 16 bits each."""
    known = np.isfinite(values)
    low, high = values.min(initial=0, where=known), values.max(initial=0, where=known)
    step = (high - low) / STEPS or 1.0
    return coded(np.round((values - low) / step), float(low), float(step))


def floating(values: Array) -> dict[str, Any]:
    """Numbers to three significant digits, as places in a list of the distinct ones."""
    known = np.isfinite(values)
    unit = 10 ** np.floor(
        np.log10(np.abs(values), where=known & (values != 0), out=0.0 * known) - 2
    )
    # Rounded down, so that none crosses into the next class.
    distinct, places = np.unique(
        (np.floor(values / unit + 1e-9) * unit)[known], return_inverse=True
    )
    codes = np.full(values.shape, np.nan)
    codes[known] = places
    return coded(codes, 0, 1) | {"distinct": [float(f"{value:.3g}") for value in distinct]}


def coded(codes: Array, low: float, step: float) -> dict[str, Any]:
    """Whole numbers from zero that stand for `low + step * code`, in one byte each if they fit."""
    known = np.isfinite(codes)
    size = 1 if codes.max(initial=0, where=known) < 255 else 2
    filled = np.where(known, codes, 256**size - 1)
    return {"low": low, "step": step, "size": size, "codes": packed(filled, f"<u{size}")}
