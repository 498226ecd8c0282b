"""A page's maps: the outlines once, any number of layers, and each area's curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import crs, polygons
from covidst_dist.report.area_curves import AreaCurves
from covidst_dist.report.areas import area_names
from covidst_dist.report.layers import Layer
from covidst_dist.report.outlines import Outlines, outlines
from covidst_dist.report.packing import packed
from covidst_dist.report.tables import text


@dataclass(frozen=True)
class Maps:
    layers: list[Layer]
    outlines: Outlines
    names: list[str]
    #: The steps of the slider, of weekly layers and of the curves.
    weeks: list[str]
    period: str
    #: By area and week. The rest is hatched.
    observed: Array
    curves: AreaCurves | None

    @classmethod
    def of(
        cls,
        panel: Panel,
        layers: Sequence[Layer],
        *,
        weeks: Sequence[Any] | None = None,
        observed: Array | None = None,
        curves: AreaCurves | None = None,
    ) -> "Maps | None":
        """None where the areas have no polygons. By default, the panel's weeks and no hatching."""
        shapes = polygons(panel)
        if shapes is None or (drawn := outlines(shapes, _is_in_degrees(panel))) is None:
            return None
        steps = [text(week) for week in (panel.weeks if weeks is None else weeks)]
        if observed is None:
            observed = np.ones((panel.shape[0], len(steps)), bool)
        return cls(list(layers), drawn, area_names(panel), steps, panel.period, observed, curves)

    @cached_property
    def has_unobserved(self) -> bool:
        return not self.observed.all()

    @property
    def payload(self) -> dict[str, Any]:
        """Everything that the page's script draws from."""
        return {
            "outlines": self.outlines.payload,
            "names": self.names,
            "weeks": self.weeks,
            "observed": packed(np.packbits(self.observed.T, bitorder="little"), "u1"),
            "layers": [layer.payload for layer in self.layers],
            "curves": self.curves and self.curves.payload,
        }


def _is_in_degrees(panel: Panel) -> bool:
    from pyproj import CRS

    system = crs(panel)
    return system is not None and CRS(system).is_geographic
