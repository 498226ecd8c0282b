"""The scores of cells that differ only in their number of groups and their lag, as heat maps."""

import json
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covidst_dist.analysis.coefficient_clusters import with_groups
from covidst_dist.core.fit import Fit
from covidst_dist.report.html import Part
from covidst_dist.report.tables import text
from covidst_dist.sweep.results import Results

#: With the sign that makes lower better.
_SCORES = {
    "held_out_ls": ("Held-out log score", 1),
    "dic3": ("DIC3", 1),
    "mpl": ("MPL", -1),
    "mspe": ("MSPE", 1),
}
#: From the best to the worst, all light enough to carry dark text.
_COLOURS = ("#6baed6", "#9ecae1", "#c6dbef", "#deebf7", "#f7fbff")
_AXES = ("coefficient_clusters", "lag")


@dataclass(frozen=True)
class Square:
    text: str = ""
    colour: str = "white"
    is_doubtful: bool = False
    is_best: bool = False


@dataclass(frozen=True)
class HeatMap:
    title: str
    groups: list[int]
    #: By lag, a square for each number of groups.
    rows: dict[int, list[Square]]


def grid_part(results: Results, best: Fit | None) -> Part | None:
    if "coefficient_clusters" not in results.grid_keys:
        return None
    comparison = results.comparison.set_index("cell")
    cells = with_groups({c.name: c.settings for c in results.plan.cells})
    families: dict[str, list[str]] = defaultdict(list)
    for cell in (cell for cell in cells if cell in comparison.index):
        families[json.dumps({**cells[cell], **dict.fromkeys(_AXES)}, sort_keys=True)].append(cell)

    content, others = {}, [key for key in results.grid_keys if key not in _AXES]
    for family in families.values():
        rows = comparison.loc[family].assign(**{a: [cells[c][a] for c in family] for a in _AXES})
        if rows["coefficient_clusters"].nunique() > 1:
            fitted = rows.index[rows["seconds"].notna()]
            converged = [cell for cell in fitted if results.fit(cell).diagnostics["converged"]]
            rows["is_doubtful"] = ~rows.index.isin(converged) | (rows["status"] == "failed")
            scores = [score for score in _SCORES if score in rows and rows[score].notna().any()]
            title = ", ".join(f"{key}={rows[key].iloc[0]}" for key in others)
            content[title] = [_heat_map(rows, score, results.best) for score in scores]
    return Part("group_grid.html", content) if content else None


def _heat_map(rows: pd.DataFrame, score: str, best: str | None) -> HeatMap:
    """Colours go by order, since one poor cell would otherwise flatten the rest."""
    title, sign = _SCORES[score]
    scored = rows.dropna(subset=score)
    order = (sign * scored[score]).rank(method="min") - 1
    shades = np.round(order / max(order.max(), 1) * (len(_COLOURS) - 1)).astype(int)
    squares = {
        (row["lag"], row["coefficient_clusters"]): Square(
            text(row[score]), _COLOURS[shades[cell]], row["is_doubtful"], cell == best
        )
        for cell, row in scored.iterrows()
    }
    groups = sorted(set(rows["coefficient_clusters"]))
    by_lag = {
        lag: [squares.get((lag, count), Square()) for count in groups]
        for lag in sorted(set(rows["lag"]))
    }
    return HeatMap(f"{title} ({'lower' if sign > 0 else 'higher'} is better)", groups, by_lag)
