"""Where each thing lies in a results folder."""

import hashlib
import json
import os
import platform
import tempfile
from collections.abc import Iterator, Mapping, MutableMapping
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd
import xarray as xr
from pydantic import BaseModel

from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.core.versions import library_versions
from covidst_dist.sweep.errors import StorageError
from covidst_dist.sweep.plan import FORMAT_VERSION, SPLIT_PREFIX, Plan
from covidst_dist.sweep.store import fit_format, spreadsheet
from covidst_dist.sweep.store.folder import ROOT_METADATA, STATE, Folder, open_folder

PANEL = "panel.zarr"
REPORT = "report.html"
_FITS, _SPLIT_FITS = "fits", "held_out"
_FULL_PANEL = f"{STATE}/full_panel.zarr"
_PLAN = f"{STATE}/plan.json"
_ANALYSES = f"{STATE}/analyses.json"
_FAILURES = f"{STATE}/failures"
_LIBRARIES = ("covidst-dist", "numpy", "scipy", "numba", "jax", "numpyro", "scikit-learn")


class StoredAnalyses(BaseModel):
    best: str | None = None
    #: The type of each column, by table.
    tables: dict[str, dict[str, str]] = {}
    failures: list[str] = []
    #: A hash of all that decided them.
    digest: str | None = None


class ResultsFolder:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.files = open_folder(location)
        self.location = self.files.location

    def has_plan(self) -> bool:
        return _PLAN.rpartition("/")[2] in self.files.names(STATE)

    def plan(self) -> Plan:
        content = self.files.read(_PLAN)
        if content is None:
            raise InputError(f"{self.location} holds no sweep. Give the folder named by --out.")
        stored = json.loads(content)
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{self.location} has results in format {stored['format_version']}, and this "
                f"covidst uses format {FORMAT_VERSION}. Use the version that wrote them, or "
                "another folder."
            )
        return Plan.model_validate(stored)

    def begin(self, plan: Plan, panel: Panel, full_panel: Panel | None) -> None:
        """Make this the folder's sweep. Fits stay; what was derived from another sweep goes."""
        previous = self.plan() if self.has_plan() else None
        self._refuse_foreign_files(plan, previous)
        if previous is None:
            self.files.write(f"{STATE}/README", b"covidst keeps its own records here.\n")
        self.files.remove_abandoned()
        self._store_panel(PANEL, panel, plan.panel_digest)
        if full_panel is not None and plan.full_panel_digest:
            self._store_panel(_FULL_PANEL, full_panel, plan.full_panel_digest)
        if previous is None or previous.digest != plan.digest:
            self.store_analyses(None, {}, [])
            for name in _derived(previous):
                self.files.remove(name)
            self.files.write(_PLAN, plan.model_dump_json().encode())
        self.files.remove(_FAILURES)

    def protect_input(self, counts: Path | None, plan: Plan) -> None:
        """A sweep may read this folder's panel, but then it must not replace it."""
        is_ours = counts is not None and counts.resolve() == Path(self.files.path(PANEL)).resolve()
        if is_ours and not self._holds(PANEL, plan.panel_digest):
            raise InputError(
                f"The sweep reads {counts} and would replace it with the weeks that it fits. "
                "Choose another folder for --out."
            )

    def panel(self) -> Panel:
        return self._open_panel(PANEL)

    def full_panel(self) -> Panel:
        return self._open_panel(_FULL_PANEL)

    def finished_fits(self) -> set[str]:
        stores = self.files.published(_FITS) | self.files.published(_SPLIT_FITS)
        return {name.removesuffix(".zarr") for name in stores}

    def has_fit(self, fit_id: str) -> bool:
        return self.files.read(f"{_fit_store(fit_id)}/{ROOT_METADATA}") is not None

    def publish_fit(self, fit_id: str, fit: Fit, *, seed: int, panel_digest: str) -> None:
        provenance = {
            "fit": fit_id,
            "seed": seed,
            "panel_digest": panel_digest,
            "device": fit.diagnostics.get("device"),
            "versions": {"python": platform.python_version()} | library_versions(*_LIBRARIES),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        dataset = fit.dataset.assign_attrs(format_version=FORMAT_VERSION, provenance=provenance)
        self.files.publish(_fit_store(fit_id), fit_format.encode(dataset))
        self.checkpoint(fit_id).clear()

    def remove_fit(self, fit_id: str) -> None:
        self.files.remove(_fit_store(fit_id))

    def open_fit(self, fit_id: str) -> Fit:
        """A fit whose arrays are read on use."""
        return Fit(xr.open_zarr(self.files.path(_fit_store(fit_id)), chunks=None, zarr_format=3))

    def read_fit(self, fit_id: str, *variables: str) -> Fit:
        """A fit's tables and verdict, with only the named variables. Far quicker to open."""
        store = _fit_store(fit_id)
        try:
            return Fit(
                fit_format.decode_numbers(
                    lambda name: self.files.read(f"{store}/{name}") or b"", variables
                )
            )
        except StorageError:
            raise
        except (ValueError, RuntimeError) as error:
            raise StorageError(
                f"{self.files.path(store)} is damaged. Delete it and run the sweep again."
            ) from error

    def checkpoint(self, fit_id: str) -> "Checkpoint":
        return Checkpoint(self.files, f"{STATE}/checkpoints/{fit_id}")

    def record_failure(self, fit_id: str, message: str) -> None:
        self.files.write(f"{_FAILURES}/{fit_id}", message.encode())

    def failures(self) -> dict[str, str]:
        """Why each fit that stored nothing failed."""
        return {
            fit_id: (self.files.read(f"{_FAILURES}/{fit_id}") or b"").decode()
            for fit_id in self.files.names(_FAILURES)
        }

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        self.files.write_chunks(f"{name}.csv", spreadsheet.csv_chunks(table))

    def stored_analyses(self) -> StoredAnalyses:
        return StoredAnalyses.model_validate_json(self.files.read(_ANALYSES) or b"{}")

    def analysis_tables(self) -> dict[str, pd.DataFrame]:
        present, tables = self.files.names("analyses"), {}
        for name, types in self.stored_analyses().tables.items():
            if f"{name}.csv" in present:
                with self.files.on_disk(f"analyses/{name}.csv") as path:
                    tables[name] = spreadsheet.from_csv(path, types)
        return tables

    def has_analyses(self, digest: str) -> bool:
        """Whether those with this digest are stored whole, and none of them failed."""
        stored, present = self.stored_analyses(), self.files.names("analyses")
        is_whole = all(f"{name}.csv" in present for name in stored.tables)
        return stored.digest == digest and not stored.failures and is_whole

    def store_analyses(
        self,
        best: str | None,
        tables: Mapping[str, pd.DataFrame],
        failures: list[str],
        digest: str | None = None,
    ) -> None:
        """Replace the tables of earlier analyses. Other files in analyses/ are the user's."""
        # In this order, a table that a second driver is writing is never taken for the user's.
        present = self.files.names("analyses")
        earlier = self.stored_analyses().tables
        foreign = [name for name in tables if f"{name}.csv" in present and name not in earlier]
        stored = StoredAnalyses(
            best=best,
            digest=digest,
            tables={
                name: spreadsheet.column_types(table)
                for name, table in tables.items()
                if name not in foreign
            },
            failures=failures
            + [
                f"analyses/{name}.csv was not written: a file of yours has that name. Move it."
                for name in foreign
            ],
        )
        for name in earlier:
            self.files.remove(f"analyses/{name}.csv")
        self.files.write(_ANALYSES, stored.model_dump_json().encode())
        for name in stored.tables:
            self.write_table(f"analyses/{name}", tables[name])

    def _refuse_foreign_files(self, plan: Plan, previous: Plan | None) -> None:
        present = self.files.names()
        in_the_way = sorted((_derived(plan) - _derived(previous)).intersection(present))
        if PANEL in present and STATE not in present and not self._holds(PANEL, plan.panel_digest):
            in_the_way.append(PANEL)
        if in_the_way:
            raise InputError(
                f"{self.location} already holds {listed(in_the_way)}, which no sweep there wrote "
                "and this one would overwrite. Choose another folder for --out."
            )

    def _holds(self, name: str, panel_digest: str) -> bool:
        from covidst_dist.data import store

        try:
            return store.panel_digest(self._open_panel(name)) == panel_digest
        except InputError:
            return False

    def _store_panel(self, name: str, panel: Panel, panel_digest: str) -> None:
        from covidst_dist.data.store import save_panel

        is_present = self.files.read(f"{name}/{ROOT_METADATA}") is not None
        if is_present and self._holds(name, panel_digest):
            return
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, PANEL)
            save_panel(panel, draft)
            files = {
                file.relative_to(draft).as_posix(): file.read_bytes()
                for file in draft.rglob("*")
                if file.is_file()
            }
        if is_present:
            self.files.remove(name)
        self.files.publish(name, files)

    def _open_panel(self, name: str) -> Panel:
        from covidst_dist.data.store import open_panel

        if self.files.read(f"{name}/{ROOT_METADATA}") is None:
            raise InputError(f"{self.files.path(name)} is missing. Run the sweep again.")
        with self.files.on_disk(name) as path:
            return Panel(open_panel(path).dataset.load(scheduler="synchronous"))


class Checkpoint(MutableMapping[str, bytes]):
    """The saved progress of one fit. Each value is replaced whole."""

    def __init__(self, files: Folder, directory: str) -> None:
        self._files = files
        self._directory = directory

    def __getitem__(self, key: str) -> bytes:
        content = self._files.read(self._name(key))
        if content is None:
            raise KeyError(key)
        return content

    def __setitem__(self, key: str, content: bytes) -> None:
        self._files.write(self._name(key), content)

    def __delitem__(self, key: str) -> None:
        self._files.remove(self._name(key))

    def __iter__(self) -> Iterator[str]:
        return map(unquote, self._files.names(self._directory))

    def __len__(self) -> int:
        return len(self._files.names(self._directory))

    def clear(self) -> None:
        self._files.remove(self._directory)

    def fingerprint(self) -> str:
        """Empty until the fit has saved progress, and different each time that it has."""
        return "".join(hashlib.sha256(self.get(key, b"")).hexdigest() for key in self)

    def _name(self, key: str) -> str:
        return f"{self._directory}/{quote(key, safe='')}"


def _derived(plan: Plan | None) -> set[str]:
    return {REPORT, *(f"{table}.csv" for table in plan.tables)} if plan else set()


def _fit_store(fit_id: str) -> str:
    return f"{_SPLIT_FITS if fit_id.startswith(SPLIT_PREFIX) else _FITS}/{fit_id}.zarr"
