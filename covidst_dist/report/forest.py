"""The covariates' effects, for a forest plot and for the opening words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from covidst_dist.analysis.cell_choice import ordinary
from covidst_dist.analysis.increments import per_increment
from covidst_dist.analysis.scale import scale_of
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

    def text(self, value: float) -> str:
        """A small increment gives a ratio so near 1 that it needs more decimals."""
        width = self.upper - self.lower
        if 0 < width < 0.02 * abs(self.estimate):
            return f"{value:.{max(0, 1 - int(np.floor(np.log10(width))))}f}"
        return text(value)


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
    columns = ["term", "increment", "estimate", "q025", "q975", "direction"]
    return [
        Effect(term, _name(term, labels), _is_indicator(panel, term, increment), increment, *rest)
        for term, increment, *rest in per_increment(fit, stated)[columns].itertuples(index=False)
    ]


def _name(term: str, labels: Mapping[str, str]) -> str:
    column, bracket, category = term.partition("[")
    return labels.get(term) or f"{labels.get(column, column)}{bracket}{category}"


def _is_indicator(panel: Panel, term: str, increment: float) -> bool:
    if term not in panel.columns:
        return term.endswith("]")
    values = panel.grid(term)
    return increment == 1 and bool(np.isin(values[~is_missing(values)], (0, 1)).all())
