"""From the `data:` block of a sweep file to a checked panel."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import numpy as np
import xarray as xr

from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel
from covidst_dist.data import checks
from covidst_dist.data.expected import EXPOSURES, with_expected
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.sources import Reader
from covidst_dist.data.store import is_panel_store, open_panel
from covidst_dist.data.weeks import chosen_weeks


def build_panel(
    settings: DataSettings, base: Path, *, used: Collection[str] = (), continuous: bool = False
) -> Panel:
    """Read, join and check the data. Paths are relative to `base`.

    The `used` columns must exist and be sound; a flaw in another one only leaves it out, with a
    note. With `continuous`, the outcome may be any real number and needs no denominator.
    """
    reader = Reader(settings, Path(base))
    panel = _existing_panel(reader)
    if panel is None:
        from covidst_dist.data.assemble import assemble

        with closing(reader):
            panel = assemble(reader, used, continuous=continuous)
        panel = Panel(panel.dataset.assign_attrs(settings=settings.stated()))
    checks.check_observed(panel)
    if not continuous:
        panel = checks.checked_counts(panel)
        if "trials" in panel.dataset:
            panel = checks.checked_trials(panel, reader.notes)
    if "expected" in used or not (continuous or "trials" in panel.dataset):
        panel = _with_sound_expected(panel, reader.notes)
    else:
        panel = _with_spare_expected(panel, reader.notes)
    if "trials" in used and "trials" not in panel.dataset:
        raise InputError(
            "The model needs trials. Name their column with `columns: {trials: NAME}`."
        )
    checks.check_used(panel, used)
    notes = dict.fromkeys([*panel.dataset.attrs.get("notes", []), *reader.notes])
    return Panel(panel.dataset.assign_attrs(notes=list(notes)))


def _existing_panel(reader: Reader) -> Panel | None:
    """The panel that `counts` names, if it names one, cut to the chosen weeks."""
    settings = reader.settings
    path = reader.path(settings.counts)
    if path and (path.suffix.lower() == ".zarr" or is_panel_store(path)):
        dataset = open_panel(path).dataset
    elif isinstance(settings.counts, Panel):
        dataset = settings.counts.dataset
    elif isinstance(settings.counts, xr.Dataset) and "edges" in settings.counts:
        dataset = settings.counts
    else:
        return None
    if idle := settings.stated().keys() - {"counts", "weeks"}:
        raise InputError(
            f"`counts` is a finished panel, so these settings would have no effect: "
            f"{listed(sorted(idle))}. Remove them, or build from the original files."
        )
    panel = Panel(dataset.compute())
    weeks = checks.grid_of(panel).weeks
    if settings.weeks is None:
        return panel
    chosen = chosen_weeks(weeks, settings.weeks, panel.period, reader.notes)
    first, last = np.searchsorted(weeks, chosen[[0, -1]])
    return Panel(panel.dataset.isel(week=slice(last + 1))).without_first_weeks(int(first))


def _with_sound_expected(panel: Panel, notes: list[str]) -> Panel:
    if "expected" in panel.dataset:
        method = panel.dataset.attrs.get("expected_from", "column")
    elif "population" in panel.dataset:
        method = "population"
    else:
        raise InputError(
            "The data has no `expected` or `population` column to compare the counts with. Add a "
            "table that has one under `covariates`, or name it, as in "
            f"`columns: {{population: NAME}}`. The columns are: {listed(panel.columns, 20)}."
        )
    panel = Panel(panel.dataset.assign_attrs(expected_from=method))
    return with_expected(checks.checked_exposure(panel, EXPOSURES.get(method, "expected"), notes))


def _with_spare_expected(panel: Panel, notes: list[str]) -> Panel:
    """Expected counts that no model needs: kept for other sweeps, where they can be had."""
    if "expected" not in panel.dataset and "population" not in panel.dataset:
        return panel
    try:
        sound = _with_sound_expected(checks.checked_counts(panel), [])
    except InputError as flaw:
        notes.append(f"The panel has no expected counts, which models of counts need. {flaw}")
        return Panel(panel.dataset.drop_vars("expected", errors="ignore"))
    return Panel(sound.dataset.assign(count=panel.dataset["count"]))
