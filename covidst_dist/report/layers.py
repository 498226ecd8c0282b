"""One map's values, colours and legend. The palettes are colour-blind safe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted
from covidst_dist.core.graph import Graph
from covidst_dist.report.axis import round_step
from covidst_dist.report.packing import coded, floating, quantised

NEUTRAL = "#f7f7f7"
BLUE_TO_RED = ("#2166ac", "#67a9cf", "#d1e5f0", NEUTRAL, "#fddbc7", "#ef8a62", "#b2182b")
PURPLE_TO_ORANGE = ("#5e3c99", "#b2abd2", NEUTRAL, "#fdb863", "#e66101")
WHITE_TO_RED = (NEUTRAL, "#fdb863", "#b2182b")
#: Okabe and Ito's palette, with grey for black. The others are ColorBrewer's.
UNORDERED = ("#56b4e9", "#e69f00", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#999999")
YELLOW_TO_RED = ("#ffffb2", "#fecc5c", "#fd8d3c", "#f03b20", "#bd0026")
#: Probabilities are stored in bins whose edges include the breaks, so that none changes colour.
_PROBABILITY_BINS = 200
_RATIO_BREAKS = [
    (1.02, 1.05, 1.1),
    (1.05, 1.1, 1.25),
    (1.1, 1.25, 1.5),
    (1.1, 1.5, 2),
    (1.25, 2, 4),
]


@dataclass(frozen=True)
class Layer:
    title: str
    #: How a value reads: as a `ratio` (from its log), `difference`, `amount`, `share`,
    #: `probability` or `category`.
    kind: str
    #: By area, or by area and week.
    values: Array
    breaks: Sequence[float]
    colours: Sequence[str]
    labels: Sequence[str]
    #: Stands in for the legend, where there are too many categories to list.
    note: str = ""
    section: str = "maps"

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [] if self.note else list(zip(self.colours, self.labels, strict=True))

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    @property
    def low_classes(self) -> int:
        """How many classes lie below the neutral one, if the palette diverges."""
        middle = len(self.colours) // 2
        return middle if self.colours[middle] == NEUTRAL else 0

    @property
    def payload(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "isWeekly": self.values.ndim == 2,
            "lowClasses": self.low_classes,
            "kind": self.kind,
            "breaks": list(self.breaks),
            "colours": self.colours,
            "labels": self.labels,
            **self._packed(self.values.T),
        }

    def _packed(self, values: Array) -> dict[str, Any]:
        if self.kind == "probability":
            bins = np.minimum(np.floor(values * _PROBABILITY_BINS), _PROBABILITY_BINS - 1)
            return coded(bins, 0.5 / _PROBABILITY_BINS, 1 / _PROBABILITY_BINS)
        if self.kind in ("amount", "share"):
            return floating(values)
        return coded(values, 0, 1) if self.kind == "category" else quantised(values)


def contrast_layer(title: str, differences: Array, is_ratio: bool) -> Layer:
    """Differences in the predictor, in classes that mirror each other about zero."""
    spread = np.nanquantile(np.abs(differences), 0.9)
    if is_ratio:
        ratios = next((r for r in _RATIO_BREAKS if np.log(r[-1]) >= spread), _RATIO_BREAKS[-1])
        above = np.log(ratios)
    else:
        above = round_step(spread / 5 or 1) * np.array([1, 3, 5])
    breaks = [*-above[::-1], *above]
    labels = _ranges([f"{np.exp(value) if is_ratio else value:.3g}" for value in breaks])
    kind = "ratio" if is_ratio else "difference"
    return Layer(title, kind, differences, breaks, BLUE_TO_RED, labels)


def level_layer(title: str, values: Array, is_share: bool = False) -> Layer:
    """Amounts such as counts or rates, in classes at round numbers. Shares read as percentages."""
    known = values[np.isfinite(values)]
    edges = np.quantile(known, [0.2, 0.4, 0.6, 0.8, 0.95]) if known.size else known
    is_whole = not is_share and not (known % 1).any()
    rounded = {float(f"{math.ceil(edge) if is_whole else edge:.2g}") for edge in edges}
    breaks = sorted(edge for edge in rounded if edge > known.min())
    if not breaks:
        breaks = [float(f"{known.max(initial=0) / 2:.2g}") or 1.0]
    labels = _ranges([f"{100 * edge:g}%" if is_share else f"{edge:,.10g}" for edge in breaks])
    labels[-1] = labels[-1].removeprefix("over ") + " or more"
    if is_whole:
        ends = [(int(low), int(high) - 1) for low, high in pairwise(breaks)]
        labels[1:-1] = [f"{low:,} to {high:,}" if low < high else f"{low:,}" for low, high in ends]
    kind = "share" if is_share else "amount"
    return Layer(title, kind, values, breaks, shades(len(labels)), labels)


def probability_layer(title: str, probabilities: Array) -> Layer:
    breaks = (0.05, 0.2, 0.8, 0.95)
    labels = _ranges([f"{value:.0%}" for value in breaks])
    return Layer(title, "probability", probabilities, breaks, PURPLE_TO_ORANGE, labels)


def category_layer(title: str, values: Array, ordered: Sequence[str]) -> Layer:
    """Three or five categories, from the lowest to the highest."""
    wanted, given = (pd.Index(np.ravel(texts), dtype=object) for texts in (ordered, values))
    codes = wanted.get_indexer(given).reshape(values.shape)
    colours = [BLUE_TO_RED[k] for k in {3: (0, 3, 6), 5: (0, 1, 3, 5, 6)}[len(ordered)]]
    return coded_layer(title, np.where(codes < 0, np.nan, codes), colours, ordered)


def coded_layer(title: str, codes: Array, colours: Sequence[str], labels: Sequence[str]) -> Layer:
    """Categories by their places among the labels."""
    breaks = [code + 0.5 for code in range(len(labels) - 1)]
    return Layer(title, "category", codes, breaks, colours, labels)


def cluster_layer(clusters: Array, graph: Graph) -> Layer:
    """Clusters numbered from 1, each in the colour that is rarest among those it touches."""
    codes, count = clusters - 1, int(clusters.max())
    touching = Graph(count, codes[graph.edges]).adjacency.tolil().rows
    shades = np.full(count, len(UNORDERED))
    for cluster in sorted(range(count), key=lambda cluster: -len(touching[cluster])):
        taken = np.bincount(shades[touching[cluster]], minlength=len(UNORDERED) + 1)
        shades[cluster] = taken[:-1].argmin()
    labels = [
        f"cluster {code + 1}: {counted(n, 'area')}" for code, n in enumerate(np.bincount(codes))
    ]
    layer = coded_layer("Clusters", codes, [UNORDERED[shade] for shade in shades], labels)
    note = (
        f"{counted(count, 'cluster')}. The colours only tell them apart. Even noise has clusters."
    )
    return replace(layer, note=note)


def shades(count: int) -> list[str]:
    """Colours for any number of ordered classes, the lowest first."""
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in YELLOW_TO_RED])
    places = np.linspace(0, len(anchors) - 1, count)
    mixed = [np.interp(places, range(len(anchors)), channel) for channel in anchors.T]
    return ["#" + colour.tobytes().hex() for colour in np.column_stack(mixed).astype(np.uint8)]


def _ranges(breaks: list[str]) -> list[str]:
    between = [f"{lower} to {upper}" for lower, upper in pairwise(breaks)]
    return [f"under {breaks[0]}", *between, f"over {breaks[-1]}"]
