"""What the columns of a user's tables probably are. Where two fit equally, neither is chosen."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.core.errors import InputError
from covidst_dist.data.dates import is_date, read_dates
from covidst_dist.data.numbered import split
from covidst_dist.data.tables import Table, name_key

#: Whole names, in the form of `name_key`.
_NAMES = {
    "area": r".*(code|cd|id|fips|area|district|county|state|region|neighbou?rhood|municipality)",
    "week": r".*(week|date|month|day).*",
    "count": r"((n|new|num|total|weekly|daily|confirmed)_?)?"
    r"(counts?|cases|deaths|observed|obs|positives?|admissions|events|o|y)(_count)?",
    "expected": r"e|exp|expected(_\w+)?",
    "population": r"(total_)?(pop|population|residents|inhabitants)(_total|_?\d+)?",
    "name": r".*(name|nm|naam|namn|nom|nombre)(_?\d)?",
    "trials": r"(n_|num_|total_)?(trials|tests|tested)",
}
_SAMPLE = 200
_MOST_CATEGORIES = 12


@dataclass
class Source:
    """One of the user's files."""

    path: str
    table: Table
    #: Its own settings, beside `path`.
    options: dict[str, Any] = field(default_factory=dict)
    area: str | None = None
    week: str | None = None

    @cached_property
    def distinct(self) -> dict[str, Sequence[str]]:
        """The values of each readable column."""
        names = [name for name in self.table.cells if name not in self.table.flaws]
        return {name: [it for it in pd.unique(self.table.text(name)) if it] for name in names}

    def share(self, column: str, pattern: str) -> float:
        """How many of a column's values have this form."""
        values = self.distinct[column][:_SAMPLE]
        return sum(bool(re.fullmatch(pattern, it)) for it in values) / max(len(values), 1)

    @property
    def numbers(self) -> list[str]:
        """The columns of numbers, keys aside. A few markers may stand among them."""
        if "wide" in self.options or "line_list" in self.options:
            return []
        number = r"[-+]?\d[\d., ]*([eE][-+]?\d+)?|[-+]?\.\d+"
        others = (name for name in self.distinct if name not in (self.area, self.week))
        return [name for name in others if self.share(name, number) >= 0.5]

    @property
    def words(self) -> list[str]:
        """The columns of text, keys aside."""
        taken = {self.area, self.week, *self.numbers}
        if "wide" in self.options or "line_list" in self.options:
            return []
        return [name for name, values in self.distinct.items() if values and name not in taken]

    @property
    def categories(self) -> list[str]:
        """The columns of text that sort the areas into a few kinds."""
        areas = len(self.distinct.get(self.area or "", ()))
        most = min(_MOST_CATEGORIES, areas // 2)
        return [name for name in self.words if 1 < len(self.distinct[name]) <= most]


def likely(role: str, columns: Iterable[str]) -> list[str]:
    """The column with the role's own name, or else all with a name that suggests it."""
    keyed = {name_key(column): column for column in reversed(list(columns))}
    if role in keyed:
        return [keyed[role]]
    return [column for key, column in reversed(keyed.items()) if re.fullmatch(_NAMES[role], key)]


def find_keys(counts: Source, others: Sequence[Source], areas: Source | None) -> None:
    """Set each source's `area` and `week`, and the options that its layout needs."""
    for source in (counts, *others):
        _find_weeks(source)
    ids = {} if areas is None else _unique_columns(areas)
    if not ids:
        counts.area = _area_by_name(counts)
        ids = {"area": _ids(counts.distinct[counts.area])} if counts.area else {}
    matches = [(source, _find_area(source, ids)) for source in (counts, *others)]
    if areas is not None:
        matched = [known for _, known in matches if known]
        areas.area = next(iter(likely("area", matched) or matched), None) or _area_by_name(areas)
        for source, known in matches:
            source.options |= {"match": known} if known not in (None, areas.area) else {}


def find_names(sources: Sequence[Source]) -> None:
    """Reports call the areas by the column `name`. Copy one to it, if no table has it."""
    if any(source.table.find("name") for source in sources):
        return
    for source in sources:
        areas = len(source.distinct.get(source.area or "", ()))
        for column in likely("name", source.words):
            if 0.9 * areas <= len(source.distinct[column]) <= areas:
                source.options["derive"] = {"name": column}
                return


def step_in_days(source: Source) -> float | None:
    """The usual gap between the source's dates, if they can be read without a setting."""
    with suppress(InputError):
        if source.week and len(days := np.unique(read_dates(source.table, source.week))) > 1:
            return float(np.median(np.diff(days).astype(int)))
    return None


def count_candidates(source: Source, taken: Collection[str]) -> list[str]:
    """The columns with a count's name, or else those of whole numbers that are no ids."""
    whole = [it for it in source.numbers if source.share(it, r"[\d, ]+") >= 0.5]
    others = [it for it in whole if it not in taken and not re.search(r"(^|_)id$", name_key(it))]
    return likely("count", source.numbers) or others


def has_repeated_keys(source: Source) -> bool:
    keys = {name: source.table.text(name) for name in (source.area, source.week) if name}
    return bool(keys) and bool(pd.DataFrame(keys).duplicated().any())


def _is_period(text: str) -> bool:
    return is_date(text, None) or ("w" in text.lower() and split(text, "week") is not None)


def _find_weeks(source: Source) -> None:
    if sum(map(_is_period, source.distinct)) > 2:
        source.options["wide"] = "weeks"
        return
    dated = [
        name
        for name, values in source.distinct.items()
        if values and all(map(_is_period, values[:20]))
    ]
    source.week = next(iter(likely("week", dated) or dated), source.table.find("week", "date"))


def _find_area(source: Source, ids: dict[str, set[str]]) -> str | None:
    """Take as `area` the column most like some column of known ids, and give the latter."""
    for known, values in ids.items():
        if "wide" not in source.options and len(_ids(source.distinct) & values) > len(values) / 2:
            source.options["wide"] = "areas"
            return known
    own = {name: _ids(values) for name, values in source.distinct.items() if name != source.week}
    scores = {
        (name, known): len(values & known_values) / len(values | known_values)
        # Of equals: ids before names, which are spelled in many ways.
        + 1e-6 * ((name_key(name) == name_key(known)) + 2 * bool(likely("area", [known])))
        + 1e-5 * (name_key(known) == "area")
        for name, values in own.items()
        for known, known_values in ids.items()
        if values
    }
    best = max(scores, key=scores.__getitem__, default=None)
    if best and scores[best] > 0.5:
        source.area = best[0]
        return best[1]
    source.area = _area_by_name(source)
    return None


def _area_by_name(source: Source) -> str | None:
    columns = [name for name in source.distinct if name != source.week]
    return next(iter(likely("area", columns) or columns), None)


def _unique_columns(areas: Source) -> dict[str, set[str]]:
    rows = len(areas.table.rows)
    return {name: _ids(values) for name, values in areas.distinct.items() if len(values) == rows}


def _ids(values: Iterable[str]) -> set[str]:
    return {value.casefold().lstrip("0") for value in values}
