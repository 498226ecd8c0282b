"""Results for other tools: QGIS and GeoPandas, ArviZ, and figures."""

import os
import tempfile
import warnings
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr
from threadpoolctl import threadpool_limits

from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.geometry import WKB
from covidst_dist.model.check import seen_by
from covidst_dist.report.exports import risk_tables
from covidst_dist.report.exports.inference_data import inference_data
from covidst_dist.report.page import fit_figures, page_of
from covidst_dist.sweep.forecast_results import ForecastResults
from covidst_dist.sweep.results import Results

if TYPE_CHECKING:
    import geopandas
    from matplotlib.figure import Figure

FORMATS = ("gpkg", "arviz", "png", "svg")
_SINGLE_FILES = {"gpkg": "results.gpkg", "arviz": "posterior.nc"}
_FORECAST_LAYERS = ("forecast_ranking", "forecasts")
Writer = Callable[[Path], object]


def to_geodataframe(fit: Fit, panel: Panel, *, weekly: bool = False) -> "geopandas.GeoDataFrame":
    """Each area's risk on its polygon. With `weekly`, a row for each area and week."""
    from covidst_dist.report.exports.geopackage import on_polygons

    panel = seen_by(fit, panel)
    table = risk_tables.by_area_and_week if weekly else risk_tables.by_area
    return on_polygons(panel, table(panel, fit))


def to_arviz(fit: Fit, panel: Panel, draws: int = 1000, seed: int = 0) -> xr.DataTree:
    """Joint draws and the data, in ArviZ's groups. Before ArviZ 1, pass it to `from_datatree`."""
    with threadpool_limits(1, "blas"):
        return inference_data(seen_by(fit, panel), fit, draws, seed)


def plot_map(fit: Fit, panel: Panel, week: Any = None) -> "Figure":
    """The risk beside the probability that it is high: in `week`, or else the last."""
    from covidst_dist.report.exports.drawing import draw_maps
    from covidst_dist.report.exports.figures import week_position

    maps = fit_figures(seen_by(fit, panel), fit)["maps"]
    if maps is None:
        raise InputError("The data has no polygons. Give a map as `areas` under `data`.")
    first = [layer.kind for layer in maps.layers].index("probability") - 1
    return draw_maps(maps, maps.layers[first : first + 2], week_position(maps, week))


def figures(
    results: Results | str | os.PathLike[str], *, cell: str | None = None, week: Any = None
) -> "dict[str, Figure]":
    """The report's figures by name. For a `cell` but the best, its maps, effects and curve."""
    return {name: draw() for name, draw in _drawings(_opened(results), cell, week).items()}


def export(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    formats: Collection[str] | str = (),
    cell: str | None = None,
    week: Any = None,
    draws: int = 1000,
    overwrite: bool = False,
) -> list[Path]:
    """Write the best cell, or `cell`, and give the files.

    `out` is a `.gpkg` or `.nc` file, or a folder for the `formats`: by default, all that the
    results allow.
    """
    if "://" in os.fspath(out):
        raise InputError(f"Exports are written to a disk, not to {out}. Give a path.")
    opened, path = _opened(results), Path(out)
    asked = [name.lower() for name in ([formats] if isinstance(formats, str) else formats)]
    for name in set(asked) - set(FORMATS):
        raise unknown("format", name, FORMATS)
    kind = _kind_of_file(path, asked)
    chosen = [kind] if kind else asked or _possible_formats(opened, cell)

    folder = path.parent if kind else path
    files = {name: path if kind else folder / file for name, file in _SINGLE_FILES.items()}
    writers: dict[Path, Writer] = {}
    if "gpkg" in chosen:
        writers[files["gpkg"]] = partial(_write_geopackage, opened, cell)
    if "arviz" in chosen:
        writers[files["arviz"]] = partial(_write_draws, _fit(opened, cell), opened, draws)
    if pictures := [name for name in ("png", "svg") if name in chosen]:
        for name, draw in _drawings(opened, cell, week).items():
            drawn = cache(draw)
            for picture in pictures:
                writers[folder / f"{name}.{picture}"] = partial(_write_picture, drawn, picture)
    _write_all(writers, folder, overwrite)
    shown = cell or opened.best
    for message in filter(None, opened.comparison["message"][opened.comparison["cell"] == shown]):
        warnings.warn(f"About the cell '{shown}': {message}", stacklevel=2)
    return list(writers)


def _kind_of_file(path: Path, asked: list[str]) -> str | None:
    """The format of `path`, if it names one file."""
    suffix = path.suffix.lower()
    if suffix in (".png", ".svg"):
        raise InputError(f"There are several figures. Give a folder, and the format {suffix[1:]}.")
    if suffix in (".shp", ".geojson", ".csv", ".xlsx", ".pdf", ".jpg", ".html"):
        raise InputError(f"There is no export to {suffix}. Give a folder, or a .gpkg or .nc file.")
    kind = next((name for name, file in _SINGLE_FILES.items() if Path(file).suffix == suffix), None)
    if kind and set(asked) - {kind}:
        raise InputError(f"{path.name} can hold only the format {kind}. For others, give a folder.")
    return kind


def _possible_formats(results: Results, cell: str | None) -> list[str]:
    if results.best is None and cell is None:
        raise InputError(f"{results.folder} has no result yet, so there is nothing to export.")
    possible = list(FORMATS)
    if WKB not in results.panel.dataset:
        warnings.warn("The data has no polygons, so there is no GeoPackage.", stacklevel=3)
        possible.remove("gpkg")
    if isinstance(results, ForecastResults):
        possible.remove("arviz")
    return possible


def _write_all(writers: dict[Path, Writer], folder: Path, overwrite: bool) -> None:
    """No file is replaced until every one is made."""
    if present := [it.name for it in writers if it.is_dir() or (it.exists() and not overwrite)]:
        raise InputError(
            f"{folder} already holds {listed(present, 3)}. Choose another place, or overwrite it "
            "(--overwrite)."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{folder} is a file. Give a folder, or a .gpkg or .nc file.") from None
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as drafts:
        for path, write in writers.items():
            write(Path(drafts, path.name))
        for path in writers:
            Path(drafts, path.name).replace(path)


def _write_geopackage(results: Results, cell: str | None, path: Path) -> None:
    from covidst_dist.report.exports.geopackage import on_polygons, write_geopackage

    panel = results.panel
    if isinstance(results, ForecastResults) and results.best and cell is None:
        fit, tables = None, {name: getattr(results, name) for name in _FORECAST_LAYERS}
    else:
        fit = _fit(results, cell)
        tables = {"risk": risk_tables.by_area_and_week(panel, fit)} if panel.shape[1] > 1 else {}
        # Analyses describe the best cell alone.
        if cell in (None, results.best):
            tables |= {name: table for name, table in results.analyses.items() if "area" in table}
    write_geopackage(path, on_polygons(panel, risk_tables.by_area(panel, fit)), tables)


def _write_draws(fit: Fit, results: Results, draws: int, path: Path) -> None:
    to_arviz(fit, results.panel, draws, results.plan.seed).to_netcdf(path, engine="h5netcdf")


def _write_picture(draw: Callable[[], Any], kind: str, path: Path) -> None:
    draw().save(path, kind)


def _drawings(results: Results, cell: str | None, week: Any) -> dict[str, Any]:
    from covidst_dist.report.exports.figures import drawings

    if cell in (None, results.best):
        found = drawings(page_of(results).context, week)
    else:
        found = drawings(fit_figures(results.panel, _fit(results, cell)), week)
    if not found:
        warnings.warn("These results have no figure.", stacklevel=3)
    return found


def _opened(results: Results | str | os.PathLike[str]) -> Results:
    return results if isinstance(results, Results) else Results(results)


def _fit(results: Results, cell: str | None) -> Fit:
    if isinstance(results, ForecastResults) and results.best:
        raise InputError("A forecast sweep has no posterior draws, and no cell to choose.")
    name = cell or results.best
    if name is None:
        raise InputError(f"{results.folder} has no result yet, so there is nothing to export.")
    if name in results.failed:
        raise InputError(f"The cell '{name}' failed, and is not exported. {results.failed[name]}")
    fit = results.fit(name)
    seen_by(fit, results.panel)
    return fit
