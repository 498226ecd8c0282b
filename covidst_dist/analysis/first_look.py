"""What the data shows before any model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covidst_dist.analysis import moran
from covidst_dist.analysis.collinearity import correlations, vif_screening
from covidst_dist.analysis.informative import informative
from covidst_dist.analysis.ljung_box import FEWEST_WEEKS, ljung_box
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.tables import by_area, by_area_and_week, by_week
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import completed_counts, weekly_rates
from covidst_dist.data.summary import COUNT_COLUMNS
from covidst_dist.model.observations import is_out_of_trials

MOST_COLUMNS = 40
#: Correlations of weekly columns come from a random sample of at most this many cells.
MOST_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """By area and week, `count / expected`: an SMR, or a measurement over 1."""

    count: Array
    expected: Array
    #: What a rate is out of, and the name of its column; None for a measurement.
    size: Array
    size_name: str | None

    @classmethod
    def of(cls, panel: Panel) -> "Outcome":
        count = panel.grid("count").astype(float)
        is_count = not ((count < 0) | (count % 1 > 0)).any()
        names = ["trials"] * is_out_of_trials(panel) + ["expected", "population"]
        name = next((it for it in names if is_count and it in panel.columns), None)
        if name is None:
            ones = np.where(np.isnan(count), np.nan, 1)
            return cls(count, ones, ones, None)
        size = panel.grid(name).astype(float)
        size = np.where(panel.is_observed & (size > 0), size, np.nan)
        is_given = name == "expected" and panel.shape[1] == 1
        expected = size if is_given else size * weekly_rates(panel, np.nan_to_num(size))
        count = np.where(np.isnan(size), np.nan, completed_counts(panel, expected))
        if name == "expected" and "population" in panel.columns:
            name, size = "population", np.where(np.isnan(size), np.nan, panel.grid("population"))
        return cls(count, expected, size, name)

    @property
    def name(self) -> str:
        return "smr" if self.size_name else "value"

    @property
    def by_cell(self) -> Array:
        return self.count / self.expected

    @property
    def by_area(self) -> Array:
        return _ratio(self.count, self.expected, axis=1)

    @property
    def rate_by_week(self) -> Array:
        return _ratio(self.count, self.size, axis=0)


@dataclass(frozen=True, eq=False)
class FirstLook:
    panel: Panel
    outcome: Outcome
    #: By area and week, a place among `moran.CLUSTERS`.
    clusters: Array
    tables: Tables
    notes: list[str]


def first_look(
    panel: Panel, columns: Sequence[str] | None, permutations: int, highest_vif: float, seed: int
) -> FirstLook:
    notes: list[str] = []
    chosen = _candidates(panel, columns, notes)
    outcome = Outcome.of(panel)
    values = maps = series = outcome.by_cell
    # A ratio of 0 traces nothing, so only suppressed counts call for this.
    if "count_lower" in panel.dataset:
        maps, series = (informative(values, panel.grid("count"), axis) for axis in (0, 1))
    statistic, p_value, clusters = moran.local_moran(maps, panel.graph, seed)
    labels = pd.Categorical.from_codes(
        np.nan_to_num(clusters, nan=-1).astype(int).ravel(), moran.CLUSTERS
    )
    local = by_area_and_week(panel, **{outcome.name: values}, moran=statistic, p_value=p_value)
    tables = {
        "weeks": _weeks(panel, outcome),
        "areas": _areas(panel, outcome),
        "moran": by_week(panel).join(moran.global_moran(maps, panel.graph, permutations, seed)),
        "local_moran": local.assign(cluster=labels),
    }
    if panel.shape[1] >= FEWEST_WEEKS:
        tables["ljung_box_overall"] = ljung_box(outcome.rate_by_week[None])
        tables["ljung_box"] = by_area(panel).join(ljung_box(series))
    if chosen:
        tables |= _columns(panel, outcome, chosen, highest_vif, seed)
    return FirstLook(panel, outcome, clusters, tables, notes)


def _ratio(top: Array, bottom: Array, axis: int) -> Array:
    total = np.nansum(bottom, axis)
    return np.nansum(np.where(np.isnan(bottom), 0, top), axis) / np.where(total > 0, total, np.nan)


def _states(panel: Panel, axis: int) -> dict[str, Array]:
    count, observed = panel.grid("count"), panel.is_observed
    return {
        "count": np.where(observed.any(axis), np.nansum(count, axis), np.nan),
        "zero": (count == 0).sum(axis),
        "suppressed": panel.is_suppressed.sum(axis),
        "missing": (~observed).sum(axis),
    }


def _weeks(panel: Panel, outcome: Outcome) -> pd.DataFrame:
    table = by_week(panel, **_states(panel, 0))
    if "count_lower" in panel.dataset:
        for name, bound in {"at_least": "count_lower", "at_most": "count_upper"}.items():
            table[name] = table["count"] + np.nansum(panel.grid(bound), axis=0)
    return table.assign(rate=outcome.rate_by_week)


def _areas(panel: Panel, outcome: Outcome) -> pd.DataFrame:
    graph = panel.graph
    # The largest component is number 1.
    rank = np.argsort(np.argsort(-graph.component_sizes, kind="stable"))
    return by_area(
        panel,
        **_states(panel, 1),
        **{outcome.name: outcome.by_area},
        neighbours=np.bincount(graph.edges.ravel(), minlength=graph.size),
        component=rank[graph.component] + 1,
    )


def _candidates(panel: Panel, columns: Sequence[str] | None, notes: list[str]) -> list[str]:
    """The named columns, or else every one of numbers that varies and is not the count."""
    chosen, count = [], panel.dataset["count"].variable
    for name in dict.fromkeys(columns or sorted(set(panel.columns) - COUNT_COLUMNS)):
        values = panel.grid(name)
        is_sound = values.dtype.kind in "fiub" and np.fmin.reduce(values, None) < np.fmax.reduce(
            values, None
        )
        if columns and not is_sound:
            raise InputError(f"Column '{name}' holds text or one value, and has no correlation.")
        if is_sound and (columns or not count.equals(panel.dataset[name].variable)):
            chosen.append(name)
    if len(chosen) > MOST_COLUMNS and not columns:
        notes.append(
            f"Left out of the correlations, unless named: {listed(chosen[MOST_COLUMNS:])}."
        )
        return chosen[:MOST_COLUMNS]
    return chosen


def _columns(
    panel: Panel, outcome: Outcome, names: list[str], highest_vif: float, seed: int
) -> Tables:
    """Two columns by area are compared over areas, and any other pair over cells."""
    fixed = [name for name in names if not panel.varies_in_time(name) or panel.shape[1] == 1]
    own = f"({outcome.name})"
    rows = pd.DataFrame({own: outcome.by_area} | {name: panel.grid(name)[:, 0] for name in fixed})
    pairs = [correlations(rows).assign(over="areas")]
    if weekly := [name for name in names if name not in fixed]:
        cells = np.argwhere(np.isfinite(outcome.by_cell))
        if len(cells) > MOST_ROWS:
            cells = np.random.default_rng(seed).choice(cells, MOST_ROWS, replace=False)
        own = "(rate)" if outcome.size_name else own
        at = tuple(cells.T)
        rates = {own: outcome.count[at] / outcome.size[at]}
        rows = pd.DataFrame(rates | {name: panel.grid(name)[at] for name in names})
        found = correlations(rows).assign(over="cells")
        pairs.append(found[found["first"].isin(weekly) | found["second"].isin(weekly)])
    table = pd.concat(pairs).sort_values("spearman", key=np.abs, ascending=False, ignore_index=True)
    return {"correlations": table, "vif": vif_screening(rows[names].astype(float), highest_vif)}
