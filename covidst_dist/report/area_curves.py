"""The chart that a click on an area opens."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from covidst_dist.report.axis import linearised
from covidst_dist.report.chart import Line
from covidst_dist.report.packing import coded

#: Each area's heights span its own range, so one byte places them to within a pixel.
_HEIGHTS = 254


@dataclass(frozen=True)
class AreaCurves:
    #: What the vertical axis measures.
    title: str
    #: Their values and bands are by area and week, or by week if all areas share them.
    lines: list[Line]
    #: Whether the axis is logarithmic.
    is_ratio: bool = False

    @property
    def payload(self) -> dict[str, Any]:
        series = [each for line in self.lines for each in line.series]
        grid = np.broadcast_shapes(*map(np.shape, series))
        low, high = np.full((grid[0], 1), np.inf), np.full((grid[0], 1), -np.inf)
        for values in map(self._linear, series):
            low = np.fmin(low, np.fmin.reduce(values, axis=-1, keepdims=True))
            high = np.fmax(high, np.fmax.reduce(values, axis=-1, keepdims=True))
        is_empty = low > high
        low, high = np.where(is_empty, 0, low), np.where(is_empty, 0, high)
        margin = np.where(high - low > 1e-9, 0.04 * (high - low), 0.1)
        low, high = low - margin, high + margin

        def heights(values: ArrayLike) -> Any:
            linear = self._linear(values)
            if linear.ndim == 1:
                return [None if np.isnan(value) else value for value in linear.tolist()]
            return coded(np.round(_HEIGHTS * (linear - low) / (high - low)), 0, 1 / _HEIGHTS)

        return {
            "isRatio": self.is_ratio,
            "ranges": np.hstack([low, high]).tolist(),
            "lines": [
                {"pen": asdict(line.pen), "series": [heights(values) for values in line.series]}
                for line in self.lines
            ],
        }

    def _linear(self, values: ArrayLike) -> np.ndarray:
        linear = linearised(values, self.is_ratio)
        return np.where(np.isfinite(linear), linear, np.nan)
