"""Line charts. Points are percentages of the width and height, from the lower left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from covidst_dist.report.axis import Axis
from covidst_dist.report.tables import text

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Line:
    label: str
    #: A class of the style sheet.
    style: str
    values: ArrayLike
    #: The lower and upper edges of a band.
    band: tuple[ArrayLike, ArrayLike] | None = None
    #: Which values are circled.
    marked: ArrayLike = False


@dataclass(frozen=True)
class Chart:
    title: str
    axis: Axis
    #: The name of each evenly spaced step from left to right.
    steps: Sequence[object]
    lines: list[Line]
    most_ticks: int = 3

    @property
    def ticks(self) -> list[tuple[float, str]]:
        last = len(self.steps) - 1
        labelled = np.unique(np.linspace(0, last, self.most_ticks).round().astype(int))
        return [(float(self._across[step]), text(self.steps[step])) for step in labelled]

    def points(self, values: ArrayLike, where: ArrayLike = True) -> Points:
        heights = self.axis.percent(values)
        shown = ~np.isnan(heights) & np.asarray(where)
        return list(zip(self._across[shown], heights[shown], strict=True))

    def outline(self, lower: ArrayLike, upper: ArrayLike) -> Points:
        return self.points(lower) + self.points(upper)[::-1]

    @property
    def _across(self) -> np.ndarray:
        return np.linspace(0, 100, len(self.steps)).round(2)
