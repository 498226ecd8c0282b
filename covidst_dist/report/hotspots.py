"""The hotspots of each block of weeks: their maps, and the elbows that set their number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from covidst_dist.analysis.scale import Scale
from covidst_dist.core.errors import counted
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line
from covidst_dist.report.layers import Layer, coded_layer, probability_layer, shades
from covidst_dist.report.tables import text

#: Each block takes two maps, and a browser holds only so many.
MOST_BLOCKS = 12


def hotspot_layers(table: pd.DataFrame, scale: Scale) -> Iterator[Layer]:
    for when, rows in _blocks(table):
        estimates = rows.groupby("cluster")["estimate"].agg(["mean", "size"])
        labels = [
            f"{scale.measure} {text(mean)} in {counted(size, 'area')}"
            for mean, size in estimates.itertuples(index=False)
        ]
        codes = rows["cluster"].to_numpy() - 1
        layers = [
            coded_layer(f"Clusters{when}", codes, shades(len(labels)), labels),
            probability_layer(
                f"Mean probability of being high{when}", rows["exceedance"].to_numpy()
            ),
        ]
        yield from (replace(layer, section="hotspots") for layer in layers)


@dataclass(frozen=True)
class Elbows:
    charts: list[Chart]
    #: How many of the earliest blocks the page leaves out.
    omitted: int

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Elbows":
        charts = [_elbow(when, rows) for when, rows in _blocks(table) if len(rows) > 1]
        return cls(charts, max(0, table["start"].nunique() - MOST_BLOCKS))


def _elbow(when: str, rows: pd.DataFrame) -> Chart:
    share = 100 * rows["within_ss"] / rows["within_ss"].iloc[0]
    label = "per cent of the sum of squares left, by number of clusters; the chosen one is ringed"
    line = Line(label, "effect", share, marked=rows["is_chosen"])
    axis = Axis.spanning(share, is_ratio=False)
    return Chart(f"Elbow{when}", axis, list(rows["clusters"]), [line], min(len(rows), 10))


def _blocks(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The latest ones, each with words for its weeks."""
    numbers, starts = pd.factorize(table["start"], use_na_sentinel=False)
    for number in np.arange(len(starts))[-MOST_BLOCKS:]:
        rows = table[numbers == number]
        start, end = (text(rows[name].iloc[0]) for name in ("start", "end"))
        yield f", {start} to {end}" if start else "", rows
