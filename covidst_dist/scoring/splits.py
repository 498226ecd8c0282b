"""Ways to keep counts from a fit, so that it can be scored on them.

A split depends on the seed and the data alone, so every cell of a sweep gets the same ones.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, unknown
from covidst_dist.core.graph import Graph
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import Model

SCHEMES = ("thinning", "cells", "blocks", "last_weeks")
_COUNTS = ("count", "count_lower", "count_upper")


@dataclass(frozen=True)
class Split:
    scheme: str
    #: Which of the folds is held out.
    fold: int
    folds: int
    #: The areas in a block, or the last weeks.
    size: int
    seed: int

    @property
    def kept_share(self) -> float:
        """Of each expected count."""
        return 1 - 1 / self.folds if self.scheme == "thinning" else 1.0

    def training(self, panel: Panel) -> Panel:
        """The panel with no trace of what is held out, unless `expected` came from the counts."""
        rng, grid = np.random.default_rng(self.seed), ("area", "week")
        if self.scheme == "thinning":
            # Given the risks, the folds of a Poisson count are independent Poisson counts.
            count = panel.grid("count")
            folds = rng.multinomial(
                np.nan_to_num(count).astype(np.int64), [1 / self.folds] * self.folds
            )
            kept = {
                "count": count - folds[..., self.fold],
                "expected": self.kept_share * panel.grid("expected"),
            }
        else:
            hidden = self._hidden(panel, rng)
            kept = {
                name: np.where(hidden, np.nan, panel.grid(name))
                for name in _COUNTS
                if name in panel.dataset
            }
        return Panel(panel.dataset.assign({name: (grid, values) for name, values in kept.items()}))

    def _hidden(self, panel: Panel, rng: np.random.Generator) -> Array:
        if self.scheme == "last_weeks":
            return np.arange(panel.shape[1]) >= panel.shape[1] - self.size
        if self.scheme == "blocks":
            block = blocks(panel.graph, self.size, rng)
            return (block % self.folds == self.fold)[:, None]
        observed = panel.is_observed
        hidden = np.zeros(panel.shape, bool)
        hidden[observed] = rng.permutation(observed.sum()) % self.folds == self.fold
        return hidden


def make_splits(
    scheme: str,
    models: Sequence[Model],
    panel: Panel,
    seed: int,
    folds: int = 5,
    size: int | None = None,
) -> list[Split]:
    """With `auto`, thinning where it is valid and no model has groups, and otherwise cells."""
    areas, weeks = panel.shape
    observed = panel.is_observed
    can_thin = all(model.likelihood == "poisson" and not model.is_baseline for model in models)
    can_thin &= not panel.is_suppressed.any()
    if scheme == "auto":
        # A thinned count shares its noise with the rest of its cell, which groups can learn.
        has_groups = any(model.coefficient_clusters for model in models)
        scheme = "thinning" if can_thin and not has_groups else "cells"
    if scheme not in SCHEMES:
        raise unknown("held-out scheme", scheme, ["auto", *SCHEMES])
    if scheme == "thinning" and not can_thin:
        raise InputError(
            "Thinning holds only for exactly known counts and `likelihood: poisson` in every "
            "cell, with no baseline. Use `held_out: cells`."
        )
    if scheme == "last_weeks":
        size = size or max(1, round(weeks / folds))
        if not (observed[:, :-size].any() and observed[:, -size:].any()):
            raise InputError(
                f"Holding out the last {size} of {weeks} weeks leaves no count to fit or none to "
                "score. Change `held_out: weeks:`, or use `held_out: cells`."
            )
        return [Split(scheme, 0, 1, size, seed)]
    if scheme == "blocks":
        size = size or max(1, min(10, areas // (2 * folds)))
    units = {"cells": observed.sum(), "blocks": areas // (size or 1), "thinning": folds}[scheme]
    if units < folds:
        raise InputError(f"There are too few {scheme} for {folds} folds. Lower `held_out: folds:`.")
    return [Split(scheme, fold, folds, size or 0, seed) for fold in range(folds)]


def blocks(graph: Graph, size: int, rng: np.random.Generator) -> Array:
    """Each area's block: up to `size` connected areas, grown outwards from one taken at random."""
    adjacency, block, count = graph.adjacency, np.full(graph.size, -1), 0
    for start in rng.permutation(graph.size):
        waiting, room = deque([start]), size
        while waiting and room:
            if block[area := waiting.popleft()] < 0:
                block[area], room = count, room - 1
                waiting.extend(
                    adjacency.indices[adjacency.indptr[area] : adjacency.indptr[area + 1]]
                )
        count += room < size
    return block
