"""A sweep's results as they stand, finished or not."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

from covidst_dist.core.errors import InputError, counted, unknown
from covidst_dist.core.fit import Fit, Verdict
from covidst_dist.core.panel import Panel
from covidst_dist.data.store import panel_digest
from covidst_dist.scoring.ranking import rank
from covidst_dist.sweep.errors import outcome_of
from covidst_dist.sweep.plan import Cell, Plan
from covidst_dist.sweep.rolling import next_week_totals, rolling_table
from covidst_dist.sweep.store.results_folder import ResultsFolder

Stored = TypeVar("Stored")

_RANK = ["rank", "tied", "ranked_by", "in_sample"]
_HELD_OUT = ["held_out_ls", "held_out_gap", "held_out_gap_se", "held_out_rmse", "held_out_mae"]
_CRITERIA = [
    "dic",
    "p_dic",
    "waic",
    "p_waic",
    "ls",
    "dss",
    "dss_in_sample",
    "dic3",
    "mpl",
    "mspe",
    "ls_numerical_error",
    "rmse",
    "mae",
]
_COEFFICIENTS = ["cell", "term", "mean", "sd", "q025", "q975"]
_HYPERPARAMETERS = ["cell", "name", "median", "q025", "q975"]


class Results:
    """The cells that had ended when the folder was opened. Open it again to see later ones."""

    store: ResultsFolder
    plan: Plan

    def __new__(cls, folder: str | os.PathLike[str]) -> "Results":
        """The folder of a forecast sweep opens as `ForecastResults`."""
        from covidst_dist.sweep.forecast_results import ForecastResults

        store = ResultsFolder(folder)
        plan = store.plan()
        results = super().__new__(ForecastResults if plan.forecast else cls)
        results.store, results.plan = store, plan
        return results

    def __getnewargs__(self) -> tuple[str]:
        return (self.folder,)

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = self.store.location
        self.title = self.plan.title
        self.grid_keys = self.plan.grid_keys
        self.labels = self.plan.labels
        failures = self.store.failures()
        self.stored_fits = self.store.finished_fits()
        self._failures = {fit: why for fit, why in failures.items() if fit not in self.stored_fits}
        ended = self.stored_fits | failures.keys()
        self._ended = {
            cell.name: cell for cell in self.plan.cells if self.plan.all_fits_of(cell) <= ended
        }
        self._fitted = [name for name, cell in self._ended.items() if cell.fit in self.stored_fits]
        #: The cells that still lack their fit, or one of its refits.
        self.pending = [cell.name for cell in self.plan.cells if cell.name not in self._ended]

    def __repr__(self) -> str:
        return f"<Results of {self.title!r} in {self.folder}: {len(self.plan.cells)} cells>"

    def _repr_html_(self) -> str:
        from covidst_dist.sweep.notebook import as_html

        return as_html(self)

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
        return _ByCell(self._fitted, self.fit)

    def fit(self, cell: str) -> Fit:
        if cell not in self._ended:
            raise unknown("finished cell", cell, self._fitted)
        planned = self._ended[cell]
        if planned.fit in self._failures:
            raise InputError(f"The cell '{cell}' has no fit. {self._failures[planned.fit]}")
        return self.store.open_fit(planned.fit).as_cell(planned.settings)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row for each cell that has ended, the best first."""
        described = [
            {"cell": name, **cell.grid, "fit": cell.fit, **self._outcomes[name]}
            for name, cell in self._ended.items()
        ]
        identity = ["cell", *self.grid_keys, "fit", "status", "message"]
        table = pd.DataFrame(described, columns=[*identity, *_CRITERIA, "seconds"])
        sound = [cell for cell in self._fitted if cell not in self.failed]
        ranking = rank(
            _ByCell(sound, lambda cell: self._read(cell, "pointwise_ls")),
            _ByCell(sound, self._read_splits) if self.plan.splits else None,
            learned=self.plan.learns_structure,
        )
        table = table.join(ranking.astype({"in_sample": "boolean"}), on="cell")
        table["tied"] = table["tied"].fillna(False).astype(bool)
        table["message"] = [
            f"{message} {note}".strip()
            for message, note in zip(table["message"], table["note"].fillna(""), strict=True)
        ]
        held_out = _HELD_OUT if self.plan.splits else []
        if "rolling" in self.plan.tables:
            table = table.join(next_week_totals(self.rolling), on="cell")
            held_out = [*held_out, "next_week_ls"]
        columns = [*identity, *_RANK, *_CRITERIA, "ls_gap", "ls_gap_se", *held_out, "seconds"]
        return table.sort_values("rank", kind="stable", ignore_index=True).reindex(columns=columns)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        # As plain rows, since a DataFrame for each of many cells would take far longer.
        rows = []
        for cell in self._fitted:
            columns = self._read(cell).coefficient_columns
            for values in zip(*columns.values(), strict=True):
                rows.append({"cell": cell, **dict(zip(columns, values, strict=True))})
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=_COEFFICIENTS)

    @cached_property
    def hyperparameters(self) -> pd.DataFrame:
        rows = [
            {"cell": cell, **row}
            for cell in self._fitted
            for row in self._read(cell).dataset.attrs["hyperparameters"]
        ]
        return pd.DataFrame(rows, columns=_HYPERPARAMETERS)

    @cached_property
    def rolling(self) -> pd.DataFrame:
        """With `rolling`, a row for each cell that has ended and each week."""
        weeks = self.panel.weeks
        return rolling_table(self._ended.values(), self.grid_keys, weeks, self._read_or_failure)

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
        """What failed beside the cells themselves: analyses, and weekly refits."""
        failures = self.store.stored_analyses().failures if self._analyses_are_current else []
        if "rolling" in self.plan.tables:
            failed = self.rolling.query("status == 'failed'")
            failures += [
                f"The refit of [{cell}] failed in {counted(len(rows), 'week')}, first on "
                f"{rows['week'].iloc[0]:%Y-%m-%d}. {rows['message'].iloc[0]}"
                for cell, rows in failed.groupby("cell", sort=False)
            ]
        return failures

    @property
    def notes(self) -> list[str]:
        return self.plan.notes + self.failed_analyses

    def write_tables(self) -> None:
        for name in self.plan.tables:
            self.store.write_table(name, getattr(self, name))

    @property
    def _analyses_are_current(self) -> bool:
        return self.store.stored_analyses().best == self.best

    @cached_property
    def _outcomes(self) -> dict[str, dict[str, Any]]:
        return {name: self._outcome(cell) for name, cell in self._ended.items()}

    def _outcome(self, cell: Cell) -> dict[str, Any]:
        """The worst verdict among the cell's fits, with the criteria of that on all the counts."""
        own, *splits = map(self._read_or_failure, self.plan.fits_of(cell))
        verdicts = [own.verdict]
        # Which refits of a failed fit were made depends on when they started.
        for verdict in (split.verdict for split in splits if own.verdict.status != "failed"):
            new = [problem for problem in verdict.problems if problem not in own.verdict.problems]
            held_out = tuple(f"With counts held out: {problem}" for problem in new)
            verdicts.append(Verdict(verdict.status, held_out))
        attributes = own.dataset.attrs
        measures = {
            "seconds": attributes.get("seconds", math.nan),
            **attributes.get("criteria", {}),
        }
        return measures | outcome_of(verdicts)

    def _read_or_failure(self, fit_id: str) -> Fit:
        """A fit that stored nothing has only its verdict."""
        if fit_id not in self._failures:
            return self.store.read_fit(fit_id)
        verdict = Verdict("failed", (self._failures[fit_id],))
        return Fit(xr.Dataset(attrs={"verdict": verdict.stored()}))

    def _read(self, cell: str, *variables: str) -> Fit:
        planned = self._ended[cell]
        return self.store.read_fit(planned.fit, *variables).as_cell(planned.settings)

    def _read_splits(self, cell: str) -> list[Fit]:
        fits = self.plan.fits_of(self._ended[cell])
        return [self.store.read_fit(fit, "pointwise_ls") for fit, split in fits.items() if split]


class _ByCell(Mapping[str, Stored]):
    """Reads a cell's results each time that they are asked for, so that few are in memory."""

    def __init__(self, cells: Iterable[str], read: Callable[[str], Stored]) -> None:
        self._cells = dict.fromkeys(cells)
        self._read = read

    def __getitem__(self, cell: str) -> Stored:
        if cell not in self._cells:
            raise KeyError(cell)
        return self._read(cell)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)
