"""The text of a first sweep file."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from covidst_dist.core.errors import listed, unknown
from covidst_dist.sweep.schema import CHOICES, MEANINGS
from covidst_dist.sweep.starter import guesses
from covidst_dist.sweep.starter.guesses import Source

UNDECIDED = "CHOOSE_ONE"
#: Type IV on more counts than this takes minutes, which is too long for a first run.
_MOST_ROWS_FOR_IV = 30_000
_MOST_SUGGESTED = 40
_SIZES = ("expected", "population", "trials")
_LAYOUTS = {
    "wide": "a column for each of the {}",
    "encoding": "saved as {}",
    "line_list": "a row for each case",
    "daily": "days are added up to weeks",
    "derive": "the report calls areas by `name`",
    "match": "its ids are those of the map's {}",
}


@dataclass(frozen=True)
class Draft:
    counts: Source
    areas: Source | None
    covariates: Sequence[Source]
    #: For each role but the keys, the columns that could have it.
    roles: dict[str, list[str]]
    undecided: list[str]
    is_monthly: bool

    @classmethod
    def guess(
        cls, counts: Source, areas: Source | None, covariates: Sequence[Source], count: str | None
    ) -> "Draft":
        guesses.find_keys(counts, covariates, areas)
        numbers = [name for it in (counts, *covariates, areas) if it for name in it.numbers]
        roles = {role: guesses.likely(role, numbers) for role in _SIZES}
        undecided = {role for role, columns in roles.items() if len(columns) > 1}
        if count is not None:
            if not (found := counts.table.find(count)):
                raise unknown("column", count, counts.distinct)
            roles["count"] = [found]
        elif not counts.options.keys() & {"wide", "line_list"}:
            columns = guesses.count_candidates(counts, [it for of in roles.values() for it in of])
            # The one column of numbers in a list of cases is more likely an age than a count.
            may_be_cases = guesses.has_repeated_keys(counts) and not guesses.likely(
                "count", columns
            )
            if may_be_cases and not columns:
                counts.options["line_list"] = True
            else:
                roles["count"] = columns
                undecided |= {"count"} if may_be_cases or len(columns) != 1 else set()
        for source in (counts, *covariates):
            if guesses.step_in_days(source) == 1 and "line_list" not in source.options:
                source.options["daily"] = True
        guesses.find_names([it for it in (areas, *covariates, counts) if it])
        is_monthly = 28 <= (guesses.step_in_days(counts) or 0) <= 31
        return cls(counts, areas, covariates, roles, sorted(undecided), is_monthly)

    def text(self, title: str, schema: str) -> str:
        head = [f"# yaml-language-server: $schema={schema}", f"title: {_typed(title)}"]
        return "\n".join([*head, "", *self._data(), "", *self._models(), ""])

    def _data(self) -> Iterator[str]:
        yield _line("data:", "paths start from this file's folder")
        yield self._source("  counts: ", self.counts)
        if self.areas:
            yield self._source("  areas: ", self.areas)
        else:
            yield _line("  # areas: areas.gpkg", "a map, for spatial models and the report's maps")
        if self.covariates:
            yield "  covariates:"
            yield from (self._source("    - ", source) for source in self.covariates)
        yield _line("  columns:", "guessed from names and values: check each")
        for role in ("area", "week"):
            if column := getattr(self.counts, role):
                yield f"    {role}: {_typed(column)}"
        for role, columns in self.roles.items():
            if role in self.undecided:
                choices = listed(map(_typed, columns or self.counts.distinct), 20)
                yield _line(f"    {role}: {UNDECIDED}", f"one of {choices}")
            elif columns:
                yield f"    {role}: {_typed(columns[0])}"
        if self.is_monthly:
            yield "  period: month"
        if self._is_weekly:
            yield _line("  # weeks: [2020-03-01, 2020-09-20]", "the first and last date to fit")
        yield _line('  # suppressed: {"<5": [0, 4]}', "a marker, and the counts that it stands for")

    def _models(self) -> Iterator[str]:
        has_trials_alone = (
            self.roles["trials"] and not self.roles["expected"] + self.roles["population"]
        )
        spatial = "bym2" if self.areas else "iid"
        yield _line("model:", "what all models share")
        yield from _setting("likelihood", "binomial" if has_trials_alone else "poisson")
        if self._is_weekly:
            yield from _setting("space", spatial)
            yield from _setting("time", "rw1")
        yield _line("  covariates:", "remove the # before those that you want")
        yield from (f"    # - {_typed(column)}" for column in self._suggested[:_MOST_SUGGESTED])
        yield ""
        yield _line("grid:", "one model for each combination")
        if self._is_weekly:
            is_quick = self.areas and self._cells <= _MOST_ROWS_FOR_IV
            yield from _setting("interaction", ["none", "I", "II", *["IV"] * bool(is_quick)])
        else:
            yield from _setting("space", list(dict.fromkeys(["none", "iid", spatial])))
        yield ""
        yield _line("analyses: [risk_classes]", "run on the best model")
        if self._suggested:
            example = _typed(self._suggested[0])
            yield _line(f"# labels: {{{example}: plain words}}", "what the report calls a column")

    def _source(self, start: str, source: Source) -> str:
        own = {
            role: column
            for role in ("area", "week")
            if (column := getattr(source, role)) not in (None, getattr(self.counts, role))
        }
        options = own | source.options
        remarks = [_LAYOUTS[key].format(_typed(it)) for key, it in source.options.items()]
        given = {"path": source.path} | options if options else source.path
        return _line(start + _typed(given), "; ".join(remarks))

    @property
    def _is_weekly(self) -> bool:
        return bool(self.counts.week) or self.counts.options.get("wide") == "weeks"

    @property
    def _cells(self) -> int:
        table = self.counts.table
        return len(table.rows) * (len(table.cells) if "wide" in self.counts.options else 1)

    @property
    def _suggested(self) -> list[str]:
        taken = {column for columns in self.roles.values() for column in columns}
        sources = (*self.covariates, self.areas, self.counts)
        columns = (name for it in sources if it for name in [*it.numbers, *it.categories])
        return [column for column in dict.fromkeys(columns) if column not in taken]


def _setting(name: str, value: Any) -> Iterator[str]:
    yield f"  # {MEANINGS[name]}: {', '.join(CHOICES[name])}"
    yield f"  {name}: {_typed(value)}"


def _line(setting: str, remark: str) -> str:
    return f"{setting:<38}  # {remark}" if remark else setting


def _typed(value: Any) -> str:
    """YAML on one line, so that no name can end a comment or start a setting."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_typed(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_typed, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(\.\./|/|[^\W\d])[\w./-]*", value)
    if is_plain and value.lower() not in ("true", "false", "null"):
        return value
    if not isinstance(value, str):
        return str(value).lower()
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).rstrip()
