"""A first look at the data, and the same tests on a fit's residuals."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from covidst_dist.analysis.collinearity import HIGHEST_VIF
from covidst_dist.analysis.first_look import first_look
from covidst_dist.analysis.moran import FEWEST_PERMUTATIONS, MOST_PERMUTATIONS, PERMUTATIONS
from covidst_dist.analysis.residual_autocorrelation import ResidualAutocorrelation
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.store import is_panel_store, open_panel
from covidst_dist.report.explore import explore_page
from covidst_dist.sweep.prepare import read_data
from covidst_dist.sweep.store.spreadsheet import to_csv
from covidst_dist.sweep.sweep_file import SweepSource, read_sweep

#: In the folder of tables: a hash of each file as it was written.
_WRITTEN = ".written"


@dataclass(frozen=True, eq=False)
class Exploration:
    panel: Panel = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    html: str = field(repr=False)
    #: What stands out, in sentences.
    findings: list[str]
    #: Where the page is, if it was written.
    path: Path | None

    def _repr_html_(self) -> str:
        from html import escape

        frame = 'sandbox="allow-scripts" style="width: 100%; height: 700px; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def explore(
    data: SweepSource | Panel,
    out: str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
    permutations: int = PERMUTATIONS,
    highest_vif: float = HIGHEST_VIF,
) -> Exploration:
    """Describe a sweep's data, or a panel. `out` is a folder, or a page that ends in .html.

    `columns` are those to correlate and screen: by default, all that hold numbers.
    """
    _check_permutations(permutations)
    if not highest_vif > 1:
        raise InputError("No VIF is below 1. Give a higher limit, such as 5 or 10.")
    if out is not None and "://" in os.fspath(out):
        raise InputError(f"The page is written to a disk, not to {out}. Give a path.")
    panel, title, seed = _read(data)
    columns = [columns] if isinstance(columns, str) else columns
    look = first_look(panel, columns, permutations, highest_vif, seed)
    path = None if out is None else Path(out)
    if path and path.suffix.lower() != ".html":
        path /= "explore.html"
    folder = path and path.with_name(f"{path.stem}_tables")
    page = explore_page(look, title, folder.name if folder else "")
    exploration = Exploration(panel, look.tables, page.html(), page.context["findings"], path)
    if path and folder:
        _write(exploration, path, folder)
    return exploration


def residual_autocorrelation(
    fit: Fit, panel: Panel, *, permutations: int = PERMUTATIONS, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """Moran's I by week and the Ljung-Box test by area, of a fit's leave-one-out residuals."""
    _check_permutations(permutations)
    return ResidualAutocorrelation(permutations=permutations, lags=None).of_fit(fit, panel, seed)


def _check_permutations(permutations: int) -> None:
    if permutations not in range(FEWEST_PERMUTATIONS, MOST_PERMUTATIONS + 1):
        raise InputError(f"Give from {FEWEST_PERMUTATIONS} to {MOST_PERMUTATIONS:,} permutations.")


def _read(data: SweepSource | Panel) -> tuple[Panel, str, int]:
    if isinstance(data, Panel):
        return data, "the panel", 0
    if isinstance(data, str | os.PathLike) and is_panel_store(Path(data)):
        return open_panel(Path(data)), Path(data).stem, 0
    sweep = read_sweep(data)
    return read_data(sweep), sweep.title, sweep.settings.seed


def _write(exploration: Exploration, path: Path, folder: Path) -> None:
    """Replaces and removes only what an earlier look wrote, and nobody has changed since."""
    files = {folder / f"{name}.csv": to_csv(table) for name, table in exploration.tables.items()}
    files[path] = exploration.html.encode()
    record = folder / _WRITTEN
    try:
        known = record.read_text().split() if record.exists() else []
        present = [file for file in (path, *folder.glob("*.csv")) if file.is_file()]
        ours = [file for file in present if _hash(file.name, file.read_bytes()) in known]
        if others := [str(file) for file in present if file in files and file not in ours]:
            raise InputError(
                f"These files are not as `explore` wrote them, and would be lost: "
                f"{listed(others)}. Move them, or choose another place."
            )
        folder.mkdir(parents=True, exist_ok=True)
        # Tables that only an earlier look had would pass for this one's.
        for file in ours:
            file.unlink()
        record.write_text("\n".join(_hash(file.name, data) for file, data in files.items()))
        for file, data in files.items():
            file.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _hash(name: str, data: bytes) -> str:
    return hashlib.sha256(os.fsencode(name) + data).hexdigest()
