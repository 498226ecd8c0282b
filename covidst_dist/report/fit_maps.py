"""Which maps the page of a model sweep shows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from covidst_dist.analysis.area_trends import TRENDS
from covidst_dist.analysis.class_differences import class_steps
from covidst_dist.analysis.risk_classes import CLASSES
from covidst_dist.analysis.risk_map import RiskMap, on_grid
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.arrays import Array
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.report.areas import reference_level
from covidst_dist.report.axis import linearised
from covidst_dist.report.fit_curves import FitCurves
from covidst_dist.report.hotspots import hotspot_layers
from covidst_dist.report.layers import (
    WHITE_TO_RED,
    Layer,
    category_layer,
    cluster_layer,
    coded_layer,
    contrast_layer,
    probability_layer,
)
from covidst_dist.report.maps import Maps
from covidst_dist.report.tables import quoted


def fit_maps(
    panel: Panel,
    fit: Fit,
    curves: FitCurves,
    analyses: Mapping[str, pd.DataFrame],
    more: Iterable[Layer] = (),
) -> Maps | None:
    layers = [*_layers(panel, fit, analyses), *_layers_of_chosen_cells(panel, analyses), *more]
    if "hotspots" in analyses:
        layers += hotspot_layers(analyses["hotspots"], scale_of(fit))
    by_area = curves.by_area() if panel.shape[1] > 1 else None
    return Maps.of(panel, layers, observed=on_grid(fit, "observed"), curves=by_area)


def _layers(panel: Panel, fit: Fit, analyses: Mapping[str, pd.DataFrame]) -> Iterator[Layer]:
    scale, risk = scale_of(fit), RiskMap.of(fit)
    measure, reference = scale.measure.capitalize(), reference_level(panel, fit)
    against, above = f"{measure} against {reference}", f"Probability of being above {reference}"

    def column(table: str, name: str) -> Array:
        return analyses[table].set_index("area")[name].reindex(panel.areas).to_numpy()

    def by_area(title: str, differences: Array) -> Layer:
        """In the classes of the first map, so that a colour means the same on those beside it."""
        return replace(contrast_layer(title, risk.average, scale.is_ratio), values=differences)

    if panel.shape[1] == 1:
        yield by_area(against, risk.average)
        yield probability_layer(above, risk.exceedance[:, 0])
    else:
        averaged = f"{measure} averaged over the {panel.period}s"
        yield by_area(averaged, risk.average)
        yield contrast_layer(against, risk.mean, scale.is_ratio)
        yield probability_layer(above, risk.exceedance)
    if "risk_classes" in analyses:
        # Through codes, so that millions of cells share five texts.
        codes, names = pd.factorize(analyses["risk_classes"]["risk_class"])
        classes = _laid_out(panel, np.asarray(names, object)[codes])
        when = f" in the {panel.period}" if panel.shape[1] > 1 else ""
        yield category_layer(f"Risk class{when}", classes, CLASSES)

    if "cluster_effect_mean" in fit.dataset:
        yield cluster_layer(fit.dataset["cluster"].values, panel.graph)
        effect = fit.dataset["cluster_effect_mean"].values
        yield by_area(f"{measure} from the cluster term alone", effect)
    if "spatial_relative_risks" in analyses and fit.model["covariates"]:
        residual = linearised(column("spatial_relative_risks", "mean"), scale.is_ratio)
        if residual.any():
            yield by_area(f"{measure} left after the covariates", residual)
    if "area_trends" in analyses and "note" not in analyses["area_trends"]:
        yield category_layer("Trend against the whole map", column("area_trends", "trend"), TRENDS)
    if "later_weeks" in analyses:
        later = linearised(column("later_weeks", "later"), scale.is_ratio)
        title = f"Crude {scale.measure} after the fitted {panel.period}s"
        yield contrast_layer(title, later, scale.is_ratio)


def _layers_of_chosen_cells(panel: Panel, analyses: Mapping[str, pd.DataFrame]) -> Iterator[Layer]:
    if "overlapping_risk" in analyses:
        labels = ("not surely high", "high", "high, among high neighbours")
        for cell, rows in analyses["overlapping_risk"].groupby("cell", sort=False):
            codes = _laid_out(panel, rows[["high", "overlapping"]].sum(axis=1).to_numpy())
            title = f"Overlapping risk under {quoted(str(cell))}"
            yield coded_layer(title, codes, WHITE_TO_RED, labels)
    if "class_differences" in analyses:
        rows = analyses["class_differences"]
        before, after = (
            class_steps(rows[f"{each}_class"].to_numpy()) for each in ("first", "second")
        )
        weeks = panel.weeks.get_indexer(pd.Index(rows["week"])) if "week" in rows else 0
        shifts = np.zeros(panel.shape, int)
        shifts[panel.areas.get_indexer(pd.Index(rows["area"])), weeks] = np.sign(after - before)
        first, second = analyses["class_cross_table"][["first_cell", "second_cell"]].iloc[0]
        labels = ("a lower class", "the same class", "a higher class")
        title = f"Risk class under {quoted(second)}, against {quoted(first)}"
        yield category_layer(title, _laid_out(panel, np.array(labels)[shifts + 1]), labels)


def _laid_out(panel: Panel, values: Array) -> Array:
    """Values for every area and week in the panel's order. A single period is by area alone."""
    return values.reshape(panel.shape if panel.shape[1] > 1 else -1)
