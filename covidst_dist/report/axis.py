"""Positions and ticks for the charts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from covidst_dist.core.arrays import Array


@dataclass(frozen=True)
class Axis:
    """Logarithmic for ratios. An axis of contrasts always shows their neutral value."""

    low: float
    high: float
    is_ratio: bool
    has_neutral: bool

    @classmethod
    def spanning(cls, values: ArrayLike, is_ratio: bool, has_neutral: bool = True) -> "Axis":
        linear = linearised(values, is_ratio).ravel()
        linear = linear[np.isfinite(linear)]
        if has_neutral or not linear.size:
            linear = np.append(linear, 0.0)
        margin = 0.05 * np.ptp(linear) if np.ptp(linear) > 1e-12 else 0.1
        return cls(linear.min() - margin, linear.max() + margin, is_ratio, has_neutral)

    def percent(self, values: ArrayLike) -> Array:
        share = (linearised(values, self.is_ratio) - self.low) / (self.high - self.low)
        return np.round(100 * np.clip(share, 0, 1), 2)

    @property
    def neutral(self) -> float:
        return float(self.percent(1.0 if self.is_ratio else 0.0))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values, as their position and their label."""
        span = self.high - self.low
        if self.is_ratio and span > np.log(10):
            decades = np.arange(np.floor(self.low / np.log(10)), self.high / np.log(10))
            multiples = (1, 2, 5) if span < np.log(1000) else (1,)
            values = np.outer(10 ** decades[decades % (1 + span // 20) == 0], multiples).ravel()
        else:
            low, high = np.exp([self.low, self.high]) if self.is_ratio else (self.low, self.high)
            step = round_step((high - low) / 7)
            values = step * np.arange(np.ceil(low / step), high / step) + 0.0
        return [
            (position, f"{value:,.9g}")
            for position, value in zip(self.percent(values), values, strict=True)
            if 0 < position < 100
        ]


def linearised(contrasts: ArrayLike, is_ratio: bool) -> Array:
    values = np.asarray(contrasts, dtype=float)
    with np.errstate(divide="ignore"):
        return np.log(values) if is_ratio else values


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10 and so on, in any decade, that is no smaller than this."""
    decade = 10.0 ** np.floor(np.log10(least))
    return next((step * decade for step in (1, 2, 5) if step * decade >= least), 10 * decade)
