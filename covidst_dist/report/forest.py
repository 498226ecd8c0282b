"""The covariates' effects, for a forest plot and for the opening words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from covidst_dist.analysis.cell_choice import ordinary
from covidst_dist.analysis.increments import per_increment
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.errors import counted
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel, is_missing
from covidst_dist.report.axis import Axis
from covidst_dist.report.tables import text


@dataclass(frozen=True)
class Effect:
    term: str
    #: What the page calls it.
    name: str
    #: Whether the column holds only 0 and 1, or stands for a category.
    is_indicator: bool
    increment: float
    estimate: float
    lower: float
    upper: float
    #: 1 or -1 where the interval lies wholly above or below no effect, else 0.
    direction: int
    is_ratio: bool

    def text(self, value: float) -> str:
        """With the decimals that show the interval's width, and its distance from no effect."""
        neutral = 1 if self.is_ratio else 0
        gap = (
            min(abs(self.lower - neutral), abs(self.upper - neutral)) if self.direction else np.inf
        )
        least = min(self.upper - self.lower, 10 * gap, self.lower if self.is_ratio else np.inf)
        if not 1e-9 < least < 1e6:
            return text(value)
        return f"{value:,.{max(0, 1 - int(np.floor(np.log10(least))))}f}"


@dataclass(frozen=True)
class Forest:
    effects: list[Effect]
    #: The restricted estimates of the same terms, if a cell asks for them.
    restricted: list[Effect]
    axis: Axis
    measure: str
    #: The covariates whose increments the user stated.
    stated: list[str]

    @classmethod
    def of(
        cls,
        panel: Panel,
        fit: Fit,
        twins: Iterable[Fit] = (),
        increments: pd.DataFrame | None = None,
        labels: Mapping[str, str] = MappingProxyType({}),
    ) -> "Forest":
        """`twins` is the fit as seen by each of the cells that share it."""
        stated = {}
        if increments is not None:
            stated = dict(increments.query("stated")[["term", "increment"]].to_numpy())
        effects = _effects(panel, ordinary(fit), stated, labels)
        restricted = next(
            (_effects(panel, it, stated, labels) for it in twins if it.model["restricted"]), []
        )
        intervals = [(effect.lower, effect.upper) for effect in effects + restricted]
        axis = Axis.spanning(intervals, scale_of(fit).is_ratio)
        names = [effect.name for effect in effects if effect.term in stated]
        return cls(effects, restricted, axis, scale_of(fit).measure, names)


def _effects(
    panel: Panel, fit: Fit, stated: Mapping[str, float], labels: Mapping[str, str]
) -> list[Effect]:
    is_ratio, rows = scale_of(fit).is_ratio, per_increment(fit, stated).to_dict("records")
    return [
        Effect(
            row["term"],
            _name(panel, fit, row["term"], labels),
            _is_indicator(panel, row["term"], row["increment"]),
            row["increment"],
            row["estimate"],
            row["q025"],
            row["q975"],
            row["direction"],
            is_ratio,
        )
        for row in rows
    ]


def _name(panel: Panel, fit: Fit, term: str, labels: Mapping[str, str]) -> str:
    """With the category that it is set against, and with its lag."""
    columns = (it for it in panel.columns if term.startswith(f"{it}[") and term.endswith("]"))
    column = term if term in panel.columns else max(columns, key=len, default=term)
    name, lag = labels.get(column, column), fit.model["lag"]
    if column != term:
        reference = min(set(panel.grid(column, lag)[panel.is_observed]) - {""})
        category = labels.get(term, f"{name} “{term[len(column) + 1 : -1]}”")
        name = f"{category} (against “{reference}”)"
    if lag and column in panel.columns and panel.varies_in_time(column):
        name += f" {counted(lag, panel.period)} before"
    return name


def _is_indicator(panel: Panel, term: str, increment: float) -> bool:
    if term not in panel.columns:
        return term.endswith("]")
    values = panel.grid(term)
    return increment == 1 and bool(np.isin(values[~is_missing(values)], (0, 1)).all())
