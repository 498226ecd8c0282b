"""The report's maps, charts and forest plots, drawn by Matplotlib."""

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import matplotlib.path
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import STYLES, Chart, Line
from covidst_dist.report.forest import Forest
from covidst_dist.report.layers import Layer
from covidst_dist.report.maps import Maps
from covidst_dist.report.outlines import Outlines

_DOTS_AN_INCH = 200
_GREY = "#586270"
_styled = rc_context(
    {
        # Names stay text: a dollar sign starts no formula, and an SVG editor can change them.
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "covidst",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.use": True,
        "grid.color": "#dde1e6",
        "hatch.linewidth": 0.4,
        "legend.frameon": False,
    }
)


class Picture(Figure):
    """A figure that shows in a notebook without pyplot."""

    @_styled
    def save(self, file: Path | IO[bytes], kind: str, dpi: int = _DOTS_AN_INCH) -> None:
        self.savefig(file, format=kind, dpi=dpi, bbox_inches="tight")

    def _repr_png_(self) -> bytes:
        self.save(content := io.BytesIO(), "png", dpi=100)
        return content.getvalue()


@_styled
def draw_maps(maps: Maps, layers: Sequence[Layer], week: int) -> Picture:
    width, height = maps.outlines.points.max(axis=0)
    picture = Picture((6 * len(layers), 1.3 + min(7.5, 6 * height / width)))
    paths = _paths(maps.outlines, len(maps.names))
    for axes, layer in zip(picture.subplots(1, len(layers), squeeze=False)[0], layers, strict=True):
        is_weekly = layer.values.ndim == 2
        values = layer.values[:, week] if is_weekly else layer.values
        counted = maps.observed[:, week] if is_weekly else maps.observed.any(axis=1)
        colours = np.array(layer.colours)[np.searchsorted(layer.breaks, values, "right")]
        colours[np.isnan(values)] = "#ffffff"
        border = min(0.4, 6 / math.sqrt(len(paths)))
        axes.add_collection(PathCollection(paths, fc=colours, ec="#666677", lw=border))
        keys = [Patch(fc=colour, ec="#999999", label=label) for colour, label in layer.legend]
        if hatched := [paths[area] for area in np.flatnonzero(~counted | np.isnan(values))]:
            axes.add_collection(
                PathCollection(hatched, fc="none", ec="black", lw=0, hatch="\\" * 6)
            )
            keys.append(
                Patch(
                    fc="none",
                    ec="black",
                    hatch="\\" * 6,
                    label="no count" if maps.has_unobserved else "no value",
                )
            )
        title = f"{layer.title}, {maps.weeks[week]}" if is_weekly else layer.title
        axes.set(xlim=(0, width), ylim=(height, 0), aspect=1, title=textwrap.fill(title, 70))
        axes.set_axis_off()
        columns = 4 if max(map(len, layer.labels)) < 17 else 2
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        axes.legend(handles=keys, title=textwrap.fill(layer.note, 70), ncols=columns, **below)
    return picture


def _paths(outlines: Outlines, areas: int) -> list[matplotlib.path.Path]:
    kind = matplotlib.path.Path
    starts = np.cumsum([0, *outlines.ring_sizes])
    codes = np.full(starts[-1], kind.LINETO)
    codes[starts[:-1]] = kind.MOVETO
    edges = starts[np.searchsorted(outlines.ring_areas, np.arange(1, areas))]
    return list(map(kind, np.split(outlines.points, edges), np.split(codes, edges)))


@_styled
def draw_charts(title: str, charts: Sequence[Chart]) -> Picture:
    """Side by side. Charts with the same lines share a legend."""
    columns = min(len(charts), 3)
    rows = math.ceil(len(charts) / columns)
    picture = Picture((8, 4.2) if len(charts) == 1 else (4.4 * columns, 0.9 + 2.7 * rows))
    share_legend = len({tuple(line.label for line in chart.lines) for chart in charts}) == 1
    for number, chart in enumerate(charts, 1):
        axes = picture.add_subplot(rows, columns, number)
        keys = [_draw_line(axes, chart, line) for line in chart.lines]
        axes.set(
            xlim=(-2, 102), ylim=(0, 100), title=textwrap.fill(chart.title, 130 // (columns + 1))
        )
        axes.set_xticks(*_ticks(chart.ticks))
        axes.set_yticks(*_ticks(chart.axis.ticks))
        axes.grid(axis="y")
        if chart.axis.has_neutral:
            axes.axhline(chart.axis.neutral, color=_GREY, lw=0.8)
        if not share_legend:
            axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.12))
        elif number == 1:
            picture.legend(handles=keys, loc="outside lower center", ncols=2)
    if title and title != charts[0].title:
        picture.suptitle(title)
    return picture


def _draw_line(axes: Axes, chart: Chart, line: Line) -> Line2D:
    pen = line.pen
    for band in line.bands:
        axes.fill(*_columns(chart.outline(*band)), color=pen.colour, alpha=0.18, lw=0)
    dashes = (0, [length / 2 for length in pen.dashes]) if pen.dashes else "-"
    (drawn,) = axes.plot(
        *_columns(chart.points(line.values)),
        color=pen.colour,
        ls=dashes if pen.is_joined else "none",
        marker="" if pen.is_joined else ".",
        label=line.label,
    )
    axes.plot(*_columns(chart.points(line.values, line.marked)), "o", mfc="white", mec=pen.colour)
    return drawn


@_styled
def draw_forest(forest: Forest) -> Picture:
    axis: Axis = forest.axis
    picture = Picture((8, 1.1 + 0.4 * len(forest.effects)))
    axes = picture.add_subplot()
    kinds = {"ordinary": STYLES["effect"].colour, "restricted": _GREY}
    for shift, effects, (kind, colour) in zip(
        (0, 0.3), (forest.effects, forest.restricted), kinds.items(), strict=True
    ):
        for row, effect in enumerate(effects):
            ends, at = axis.percent([effect.lower, effect.upper]), row + shift
            axes.plot(ends, [at, at], color=colour, label=None if row else kind)
            fill = colour if effect.direction else "white"
            axes.plot(axis.percent(effect.estimate), at, "o", mec=colour, mfc=fill)
    labels = [
        effect.name if effect.is_indicator else f"{effect.name}, per {effect.increment:.4g}"
        for effect in forest.effects
    ]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_xticks(*_ticks(axis.ticks))
    measure = f"{forest.measure.capitalize()}, with its 95% credible interval"
    axes.set(xlim=(0, 100), ylim=(len(labels) - 0.4, -0.6), xlabel=measure)
    axes.grid(axis="x")
    axes.axvline(axis.neutral, color=_GREY, lw=0.8)
    if forest.restricted:
        picture.legend(loc="outside upper center", ncols=2)
    return picture


def _columns(points: Sequence[tuple[float, float]]) -> np.ndarray:
    return np.reshape(points, (-1, 2)).T


def _ticks(ticks: Sequence[tuple[float, str]]) -> tuple[list[float], list[str]]:
    return [position for position, _ in ticks], [label for _, label in ticks]
