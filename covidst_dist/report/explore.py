"""The page of `covidst explore`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from covidst_dist.analysis import moran
from covidst_dist.analysis.first_look import FirstLook
from covidst_dist.core.errors import counted
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import polygons
from covidst_dist.data.summary import summarise
from covidst_dist.report import layers
from covidst_dist.report.area_curves import AreaCurves
from covidst_dist.report.areas import area_names
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line
from covidst_dist.report.html import Page
from covidst_dist.report.maps import Maps
from covidst_dist.report.tables import Table, in_periods

_LEVEL = 0.05
_STATES = {
    "above zero": "#67a9cf",
    "zero": layers.NEUTRAL,
    "suppressed": "#e69f00",
    "missing": "#1d2530",
}
#: The factor and the name of a rate, by what it is out of.
_RATES = {
    "population": (100_000, "Cases per 100,000"),
    "trials": (100, "Per cent of trials"),
    "expected": (1, "Cases over expected"),
    None: (1, "Mean of the areas"),
}
_DRAWING_WIDTH = 4000


@dataclass(frozen=True)
class GraphDrawing:
    width: int
    height: int
    links: str
    #: The place and name of each area without a neighbour.
    islands: list[tuple[int, int, str]]


def explore_page(look: FirstLook, title: str, folder: str) -> Page:
    """`folder` is where the page says that the whole tables are."""
    panel, tables = look.panel, look.tables
    is_series = panel.shape[1] > 1

    def table(name: str, frame: pd.DataFrame | None = None) -> Table | None:
        if name not in tables:
            return None
        frame = tables[name] if frame is None else frame
        frame = frame if is_series else frame.drop(columns="week", errors="ignore")
        frame = frame.rename(
            columns=lambda it: in_periods(it, panel.period) if it in {"week", "weeks"} else it
        )
        return Table.of(
            frame, f"{folder}/{name}.csv" if folder else name, most=40 if name == "vif" else 12
        )

    summary, areas = summarise(panel), tables["areas"].assign(area=area_names(panel))
    areas["count"] = areas["count"].convert_dtypes()
    notes = [line.removeprefix("Note: ") for line in summary if line.startswith("Note: ")]
    context = {
        "title": f"A first look: {title}",
        "period": panel.period,
        "is_series": is_series,
        "is_ratio": bool(look.outcome.size_name),
        "has_suppressed": "count_lower" in panel.dataset,
        "summary": [line for line in summary if not line.startswith("Note: ")],
        "findings": _findings(look),
        "notes": notes + look.notes,
        "charts": _charts(look) if is_series else {},
        "maps": Maps.of(panel, _layers(look), curves=_curves(look) if is_series else None),
        "graph": _graph_drawing(panel),
        "highest": table("areas", areas.sort_values(look.outcome.name, ascending=False)),
        **{name: table(name) for name in ("moran", "ljung_box_overall", "correlations", "vif")},
        "ljung_box": table(
            "ljung_box", tables.get("ljung_box", areas.assign(p_value=1)).sort_values("p_value")
        ),
    }
    return Page("explore.html", context)


def _findings(look: FirstLook) -> list[str]:
    tables, period, found = look.tables, look.panel.period, []
    if len(tests := tables["moran"].dropna(subset="moran")):
        clear, median = (tests["p_value"] <= _LEVEL).sum(), tests["moran"].median()
        found.append(
            f"Neighbours are more alike than chance in {clear:,} of {counted(len(tests), period)} "
            f"(median Moran's I {median:.2f})."
            if look.panel.shape[1] > 1
            else f"Neighbours are {'' if clear else 'not clearly '}more alike than chance "
            f"(Moran's I {median:.2f}, p = {tests['p_value'].iloc[0]:.3g})."
        )
    if "ljung_box" in tables and len(tests := tables["ljung_box"].dropna(subset="p_value")):
        lasting = ((tests["p_value"] <= _LEVEL) & (tests["autocorrelation"] > 0)).sum()
        found.append(
            f"A high or low {period} tends to follow another in {lasting:,} of "
            f"{counted(len(tests), 'area')}."
        )
    if found and look.panel.shape[1] > 1:
        found.append("Chance alone would pass up to one such test in twenty.")
    if "vif" in tables and (dropped := int((~tables["vif"]["kept"]).sum())):
        found.append(
            f"Screening drops {dropped} of {len(tables['vif'])} columns as too like the others."
        )
    return found


def _charts(look: FirstLook) -> dict[str, list[Chart]]:
    weeks, tests = look.tables["weeks"], look.tables["moran"]
    factor, rate = _RATES[look.outcome.size_name]

    def chart(title: str, *lines: Line) -> Chart:
        values = np.concatenate([series for line in lines for series in line.series])
        return Chart(
            title, Axis.spanning(values, is_ratio=False), list(weeks["week"]), list(lines), 5
        )

    cases = Line("reported", "effect", weeks["count"])
    if "at_most" in weeks:
        label = "reported exactly; the band adds the suppressed counts"
        cases = replace(cases, label=label, band=(weeks["at_least"], weeks["at_most"]))
    styles = {"zero": "effect", "suppressed": "second", "missing": "overall"}
    states = (
        Line(name, it, 100 * weeks[name] / look.panel.shape[0]) for name, it in styles.items()
    )
    is_clear = (tests["p_value"] <= _LEVEL).to_numpy()
    return {
        "curve": [chart("Cases", cases)] * bool(look.outcome.size_name)
        + [chart(rate, Line("all areas with a count", "effect", factor * weeks["rate"]))],
        "cells": [chart("Per cent of areas", *states)],
        "moran": [
            chart(
                "Moran's I",
                Line("circled where p is 0.05 or less", "effect", tests["moran"], marked=is_clear),
            )
        ],
    }


def _layers(look: FirstLook) -> list[layers.Layer]:
    panel, outcome, areas = look.panel, look.outcome, look.tables["areas"]
    is_series, count = panel.shape[1] > 1, panel.grid("count")

    def level(title: str, values: np.ndarray) -> layers.Layer:
        if not outcome.size_name:
            return layers.level_layer(f"Value{title}", values)
        # The logarithmic scale has no place for an SMR of 0.
        return layers.contrast_layer(f"SMR{title}", np.log(np.maximum(values, 0.004)), True)

    def shown(values: np.ndarray) -> np.ndarray:
        return values if is_series else values[:, 0]

    state = np.select([count == 0, ~np.isnan(count), panel.is_observed], [1, 0, 2], 3)
    colours = [layers.BLUE_TO_RED[at] for at in (0, 2, 3, 4, 6)]
    by_section = {
        "levels": [level(f", all {panel.period}s" if is_series else "", outcome.by_area)],
        "cells": [layers.coded_layer("Counts", shown(state), [*_STATES.values()], [*_STATES])],
        "clusters": [
            layers.coded_layer("Local Moran's I", shown(look.clusters), colours, moran.CLUSTERS)
        ],
        "graph": [layers.level_layer("Neighbours", areas["neighbours"].to_numpy(float))],
    }
    if is_series:
        by_section["levels"].append(level(f" in the {panel.period}", outcome.by_cell))
        inexact = (areas["suppressed"] + areas["missing"]).to_numpy() / panel.shape[1]
        title = f"{panel.period.title()}s suppressed or missing"
        by_section["cells"] += [layers.level_layer(title, inexact, is_share=True)] * bool(
            inexact.any()
        )
    return [replace(it, section=name) for name, found in by_section.items() for it in found]


def _curves(look: FirstLook) -> AreaCurves:
    outcome, (factor, title) = look.outcome, _RATES[look.outcome.size_name]
    own = Line(
        "this area, where exactly known", "effect", factor * look.panel.grid("count") / outcome.size
    )
    return AreaCurves(title, [own, Line("all areas", "overall", factor * outcome.rate_by_week)])


def _graph_drawing(panel: Panel) -> GraphDrawing | None:
    import shapely

    if "location_km" in panel.dataset:
        places = panel.locations
    elif (shapes := polygons(panel)) is not None:
        places = shapely.get_coordinates(shapely.point_on_surface(shapes))
    else:
        return None
    places = places * [1, -1]
    places = places - places.min(axis=0)
    points = np.round(places * _DRAWING_WIDTH / (places.max() or 1)).astype(int)
    start, end = points[panel.graph.edges.T]
    links = "".join("M{} {}l{} {}".format(*row) for row in np.hstack([start, end - start]).tolist())
    names = area_names(panel)
    islands = [
        (points[at, 0], points[at, 1], names[at]) for at in np.flatnonzero(panel.graph.is_island)
    ]
    width, height = points.max(axis=0)
    return GraphDrawing(width, height, links, islands)
