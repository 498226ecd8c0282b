"""Which maps the page shows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.analysis.area_trends import TRENDS
from covidst_dist.analysis.risk_classes import CLASSES
from covidst_dist.analysis.risk_map import RiskMap, on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import crs, polygons
from covidst_dist.report.areas import area_names, reference_level
from covidst_dist.report.axis import linearised
from covidst_dist.report.layers import Layer, category_layer, contrast_layer, probability_layer
from covidst_dist.report.outlines import outlines
from covidst_dist.report.packing import packed
from covidst_dist.report.tables import text


@dataclass(frozen=True)
class Maps:
    layers: list[Layer]
    has_unobserved: bool
    #: Everything that the page's script draws from.
    payload: dict[str, Any]

    @classmethod
    def of(cls, panel: Panel, fit: Fit, analyses: Mapping[str, pd.DataFrame]) -> "Maps | None":
        """None where the areas have no polygons."""
        shapes = polygons(panel)
        if shapes is None or (drawn := outlines(shapes, _is_in_degrees(panel))) is None:
            return None
        layers, observed = list(_layers(panel, fit, analyses)), on_grid(fit, "observed")
        payload = {
            "outlines": drawn,
            "names": area_names(panel),
            "weeks": [text(week) for week in panel.weeks],
            "observed": packed(np.packbits(observed.T, bitorder="little"), "u1"),
            "layers": [layer.payload for layer in layers],
        }
        return cls(layers, not observed.all(), payload)


def _is_in_degrees(panel: Panel) -> bool:
    from pyproj import CRS

    system = crs(panel)
    return system is not None and CRS(system).is_geographic


def _layers(panel: Panel, fit: Fit, analyses: Mapping[str, pd.DataFrame]) -> Iterator[Layer]:
    scale, risk = scale_of(fit), RiskMap.of(fit)
    measure, reference = scale.measure.capitalize(), reference_level(fit)
    against, above = f"{measure} against {reference}", f"Probability of being above {reference}"

    def column(table: str, name: str) -> Array:
        return analyses[table].set_index("area")[name].reindex(panel.areas).to_numpy()

    def classes() -> Array:
        # The analysis writes every area and week, in the panel's order.
        return analyses["risk_classes"]["risk_class"].to_numpy().reshape(panel.shape)

    if panel.shape[1] == 1:
        yield contrast_layer(against, risk.average, scale.is_ratio)
        yield probability_layer(above, risk.exceedance[:, 0])
        if "risk_classes" in analyses:
            yield category_layer("Risk class", classes()[:, 0], CLASSES)
    else:
        yield contrast_layer(f"{measure} averaged over the weeks", risk.average, scale.is_ratio)
        yield contrast_layer(against, risk.mean, scale.is_ratio)
        yield probability_layer(above, risk.exceedance)
        if "risk_classes" in analyses:
            yield category_layer("Risk class in the week", classes(), CLASSES)

    if "spatial_relative_risks" in analyses and fit.model["covariates"]:
        residual = linearised(column("spatial_relative_risks", "mean"), scale.is_ratio)
        if residual.any():
            yield contrast_layer(f"{measure} left after the covariates", residual, scale.is_ratio)
    if "area_trends" in analyses and "note" not in analyses["area_trends"]:
        yield category_layer("Trend against the whole map", column("area_trends", "trend"), TRENDS)
    if "later_weeks" in analyses:
        later = linearised(column("later_weeks", "later"), scale.is_ratio)
        yield contrast_layer(f"Crude {scale.measure} after the fitted weeks", later, scale.is_ratio)
