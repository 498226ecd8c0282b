"""A sweep's results as they stand, finished or not."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from covidst_dist.core.errors import InputError, unknown
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.store import panel_digest
from covidst_dist.scoring.ranking import rank
from covidst_dist.sweep.store.results_folder import TABLES, ResultsFolder

_CRITERIA = ["dic", "p_dic", "waic", "p_waic", "ls", "dss", "dss_in_sample"]
_COEFFICIENTS = ["cell", "term", "mean", "sd", "q025", "q975"]
_HYPERPARAMETERS = ["cell", "name", "median", "q025", "q975"]


class Results:
    """The cells that had ended when the folder was opened. Open it again to see later ones."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.store = ResultsFolder(folder)
        self.plan = self.store.plan()
        self.folder = self.store.location
        self.title = self.plan.title
        self.grid_keys = self.plan.grid_keys
        failures, finished = self.store.failures(), self.store.finished_fits()
        self._fit_ids = {cell.name: cell.fit for cell in self.plan.cells if cell.fit in finished}
        self._errors = {
            cell.name: failures[cell.fit]
            for cell in self.plan.cells
            if cell.fit in failures and cell.fit not in finished
        }
        self.pending = [
            cell.name
            for cell in self.plan.cells
            if cell.name not in self._fit_ids and cell.name not in self._errors
        ]

    def __repr__(self) -> str:
        return f"<Results of {self.title!r} in {self.folder}: {len(self.plan.cells)} cells>"

    @cached_property
    def panel(self) -> Panel:
        """The data as the fits saw it."""
        panel = self.store.panel()
        if panel_digest(panel) != self.plan.panel_digest:
            raise InputError(
                f"The panel in {self.folder} is not the one that its fits saw. Run the sweep again."
            )
        return panel

    @property
    def fits(self) -> Mapping[str, Fit]:
        """The stored fits by cell, each opened on use."""
        return _FitsByCell(self._fit_ids, self.store.open_fit)

    def fit(self, cell: str) -> Fit:
        if cell in self._errors:
            raise InputError(f"The cell '{cell}' has no fit. {self._errors[cell]}")
        if cell not in self._fit_ids:
            raise unknown("finished cell", cell, self._fit_ids)
        return self.fits[cell]

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row for each cell that has ended, the best first."""
        described = [
            {"cell": cell.name, **cell.grid, "fit": cell.fit, **outcome}
            for cell in self.plan.cells
            if (outcome := self._outcomes.get(cell.name))
        ]
        identity = ["cell", *self.grid_keys, "fit", "status", "message"]
        table = pd.DataFrame(described, columns=[*identity, *_CRITERIA, "seconds"])
        ranking = rank(
            _FitsByCell(self._fit_ids, lambda fit: self.store.read_fit(fit, "pointwise_ls"))
        ).reindex(table["cell"])
        table = table.join(ranking, on="cell")
        table["rank"] = table["rank"].astype("Int64")
        table["tied"] = table["tied"].fillna(False).astype(bool)
        table["message"] = [
            f"{message} {note}".strip() if status != "failed" else message
            for status, message, note in zip(
                table["status"], table["message"], table["note"].fillna(""), strict=True
            )
        ]
        columns = [*identity, "rank", "tied", *_CRITERIA, "ls_gap", "ls_gap_se", "seconds"]
        return table.sort_values("rank", kind="stable", ignore_index=True)[columns]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return self._stacked("coefficients", _COEFFICIENTS)

    @cached_property
    def hyperparameters(self) -> pd.DataFrame:
        return self._stacked("hyperparameters", _HYPERPARAMETERS)

    @cached_property
    def best(self) -> str | None:
        ranked = self.comparison.dropna(subset="rank")
        return ranked["cell"].iloc[0] if len(ranked) else None

    @cached_property
    def failed(self) -> dict[str, str]:
        """Why each failed cell failed."""
        return {
            cell: outcome["message"]
            for cell, outcome in self._outcomes.items()
            if outcome["status"] == "failed"
        }

    @cached_property
    def analyses(self) -> dict[str, pd.DataFrame]:
        """The tables of the analyses, unless another cell has become the best since."""
        return self.store.analysis_tables() if self._analyses_are_current else {}

    @property
    def failed_analyses(self) -> list[str]:
        return self.store.stored_analyses().failures if self._analyses_are_current else []

    @property
    def notes(self) -> list[str]:
        return self.plan.notes + self.failed_analyses

    def write_tables(self) -> None:
        for name in TABLES:
            self.store.write_table(name, getattr(self, name))

    @property
    def _analyses_are_current(self) -> bool:
        return self.store.stored_analyses().best == self.best

    @cached_property
    def _outcomes(self) -> dict[str, dict[str, Any]]:
        outcomes: dict[str, dict[str, Any]] = {
            cell: {"status": "failed", "message": why} for cell, why in self._errors.items()
        }
        for cell, fit in _FitsByCell(self._fit_ids, self.store.read_fit).items():
            verdict = {"status": fit.verdict.status, "message": fit.verdict.message}
            outcomes[cell] = {**verdict, "seconds": fit.seconds, **fit.criteria}
        return outcomes

    def _stacked(self, table: str, columns: list[str]) -> pd.DataFrame:
        rows = []
        for cell, fit in _FitsByCell(self._fit_ids, self.store.read_fit).items():
            stored = fit.dataset.attrs[table]
            # A table is stored by row or by column. A DataFrame for each would take far longer.
            if isinstance(stored, dict):
                stored = [
                    dict(zip(stored, row, strict=True))
                    for row in zip(*stored.values(), strict=True)
                ]
            rows += [{"cell": cell, **row} for row in stored]
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns)


class _FitsByCell(Mapping[str, Fit]):
    def __init__(self, fit_ids: Mapping[str, str], open_fit: Callable[[str], Fit]) -> None:
        self._fit_ids = fit_ids
        self._open_fit = open_fit

    def __getitem__(self, cell: str) -> Fit:
        return self._open_fit(self._fit_ids[cell])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fit_ids)

    def __len__(self) -> int:
        return len(self._fit_ids)
