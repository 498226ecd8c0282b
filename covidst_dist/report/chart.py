"""Line charts. Points are percentages of the width and height, from the lower left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from covidst_dist.report.axis import Axis
from covidst_dist.report.tables import text

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Pen:
    colour: str
    #: The lengths of dashes and gaps, in pixels.
    dashes: tuple[int, ...] = ()
    #: If not, each value is a dot.
    is_joined: bool = True


#: Lines differ in their dashes too, so that they survive grey print and colour blindness.
STYLES = {
    "effect": Pen("#2166ac"),
    "second": Pen("#d95f02", (9, 3)),
    "third": Pen("#009e73", (2, 3)),
    "fourth": Pen("#cc79a7", (9, 3, 2, 3)),
    "fifth": Pen("#56b4e9", (14, 5)),
    "sixth": Pen("#a6761d", (2, 3, 2, 8)),
    "overall": Pen("#1d2530", (4, 3)),
    "dots": Pen("#1d2530", is_joined=False),
}


@dataclass(frozen=True)
class Line:
    label: str
    #: One of `STYLES`.
    style: str
    values: ArrayLike
    #: The lower and upper edges of a band.
    band: tuple[ArrayLike, ArrayLike] | None = None
    #: Which values are circled.
    marked: ArrayLike = False
    #: A narrower band within the first, as in a fan chart.
    inner_band: tuple[ArrayLike, ArrayLike] | None = None

    @property
    def bands(self) -> list[tuple[ArrayLike, ArrayLike]]:
        return [band for band in (self.band, self.inner_band) if band is not None]

    @property
    def series(self) -> list[ArrayLike]:
        """The values, then the edges of each band."""
        return [self.values, *(edge for band in self.bands for edge in band)]

    @property
    def pen(self) -> "Pen":
        return STYLES[self.style]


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
