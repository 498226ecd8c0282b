"""Finds what a page draws, so that every page's figures can leave as files."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from covidst_dist.core.errors import InputError
from covidst_dist.report.chart import Chart
from covidst_dist.report.exports.drawing import Picture, draw_charts, draw_forest, draw_maps
from covidst_dist.report.forest import Forest
from covidst_dist.report.maps import Maps
from covidst_dist.report.tables import text

Drawing = Callable[[], Picture]


def drawings(content: Mapping[str, Any], week: Any = None) -> dict[str, Drawing]:
    """By a name that can be a file's. Weekly maps show `week`, or else the last."""
    named: dict[str, Drawing] = {}
    for title, drawing in _found(content, "", week):
        stem = "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:80] or "figure"
        names = itertools.chain([stem], (f"{stem}-{k}" for k in itertools.count(2)))
        named[next(name for name in names if name not in named)] = drawing
    return named


def week_position(maps: Maps, week: Any) -> int:
    if week is None:
        return len(maps.weeks) - 1
    given = week if isinstance(week, str) else text(pd.Timestamp(week))
    if len(maps.weeks) == 1:
        raise InputError("The maps have a single period, so there is no week to choose.")
    if given not in maps.weeks:
        raise InputError(
            f"There is no map for {given}. The {maps.period}s are dated {maps.weeks[0]}, "
            f"{maps.weeks[1]} and so on, up to {maps.weeks[-1]}."
        )
    return maps.weeks.index(given)


def _found(content: Any, title: str, week: Any) -> Iterator[tuple[str, Drawing]]:
    if isinstance(content, Maps):
        position = week_position(content, week)
        for layer in content.layers:
            yield layer.title, partial(draw_maps, content, [layer], position)
    elif isinstance(content, Forest):
        if content.effects:
            yield "covariates", partial(draw_forest, content)
    elif isinstance(content, Chart):
        yield content.title or title, partial(draw_charts, "", [content])
    elif isinstance(content, list | tuple):
        if content and all(isinstance(each, Chart) for each in content):
            heading = "" if title == "Charts" else title
            yield heading or content[0].title, partial(draw_charts, heading, content)
        else:
            for each in content:
                yield from _found(each, title, week)
    elif isinstance(content, Mapping):
        for key, each in content.items():
            yield from _found(each, str(key).replace("_", " ").capitalize(), week)
    elif dataclasses.is_dataclass(content):
        for field in dataclasses.fields(content):
            yield from _found(getattr(content, field.name), getattr(content, "title", title), week)
