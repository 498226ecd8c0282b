"""The panel on disk: a Zarr store that plain xarray opens."""

import hashlib
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from covidst_dist.core.arrays import Array, digest
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.core.versions import library_versions
from covidst_dist.data.chunks import chunk_shape, chunk_slices

FORMAT = "covidst panel"
FORMAT_VERSION = 1
_LIBRARIES = ("covidst-dist", "numpy", "pandas", "shapely", "xarray", "zarr")


def save_panel(panel: Panel, path: Path | str) -> None:
    """Store a panel whole or not at all. It replaces an earlier panel, and nothing else."""
    path = Path(path).resolve()
    try:
        is_free = not path.exists() or (path.is_dir() and not any(path.iterdir()))
        if not (is_free or is_panel_store(path)):
            raise InputError(f"{path} exists and is not a stored panel. Choose another place.")
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
        try:
            _write(panel, scratch / "new")
            if path.exists():
                path.rename(scratch / "old")
            (scratch / "new").rename(path)
        finally:
            if not path.exists() and (scratch / "old").exists():
                (scratch / "old").rename(path)
            shutil.rmtree(scratch)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Choose another place.") from None


def open_panel(path: Path | str) -> Panel:
    """A stored panel, over Dask arrays."""
    path = Path(path)
    attrs = _stored_attrs(path)
    if attrs.get("format") != FORMAT:
        problem = "is not a stored panel" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Make one with `covidst ingest`.")
    if attrs.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {attrs.get('format_version')}, newer than the version "
            f"{FORMAT_VERSION} that this covidst reads. Upgrade covidst, or ingest the data again."
        )
    try:
        _check_chunks(path)
        dataset = xr.open_zarr(path, consolidated=True)
        text = {
            name: variable.astype(object)
            for name, variable in dataset.variables.items()
            if variable.dtype.kind in "TU"
        }
        weeks = {
            name: index.as_unit("ns") for name, index in dataset.indexes.items() if name != "area"
        }
        areas = np.asarray(dataset.indexes["area"], dtype=object)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}). Ingest the data again.") from None
    text.pop("area", None)
    return Panel(dataset.assign(text).assign_coords(area=areas, **weeks))


def is_panel_store(path: Path) -> bool:
    return _stored_attrs(path).get("format") == FORMAT


def panel_digest(panel: Panel) -> str:
    """A hash of the panel's contents. File names, notes and the order of columns play no part."""
    parts = [panel.dataset.attrs.get("crs", "")]
    for name in sorted(map(str, panel.dataset.variables)):
        variable = panel.dataset.variables[name].to_base_variable()
        parts += [name, repr(variable.dims)]
        for chunk in chunk_slices(variable.shape):
            parts.append(_chunk_digest(variable[chunk].compute(scheduler="synchronous").values))
    return digest(*parts)


def _chunk_digest(values: Array) -> str:
    if values.dtype == np.uint8:
        return hashlib.sha256(values.tobytes()).hexdigest()
    return digest(np.datetime_as_string(values, "D") if values.dtype.kind == "M" else values)


def _stored_attrs(path: Path) -> dict[str, object]:
    try:
        return dict(json.loads((path / "zarr.json").read_bytes())["attributes"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _check_chunks(path: Path) -> None:
    """Zarr reads a lost chunk as blanks, and a spoilt one would fail only later, in a worker."""
    for name, array in zarr.open_group(path, mode="r").arrays():
        if array.nchunks_initialized < array.nchunks:
            raise ValueError(f"a part of '{name}' is missing")
        for chunk in chunk_slices(array.shape):
            array[chunk]


def _write(panel: Panel, path: Path) -> None:
    dataset = panel.dataset.drop_encoding().assign_attrs(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        digest=panel_digest(panel),
        versions=library_versions(*_LIBRARIES),
    )
    encoding: dict[object, dict[str, object]] = {}
    for name, variable in list(dataset.variables.items()):
        chunks = chunk_shape(variable.shape)
        encoding[name] = {"chunks": chunks, "write_empty_chunks": True}
        if variable.dtype.kind == "M":
            # As a float, the NaT of a single period is a NaN that every reader understands.
            encoding[name] |= {"units": "days since 1970-01-01", "dtype": "float64"}
        elif variable.dtype.kind in "UO":
            # xarray must see all of a column of objects to know that it is text.
            text = variable.to_base_variable().compute(scheduler="synchronous")
            dataset[name] = text.astype(object)
        elif variable.chunks:
            dataset[name] = variable.chunk(dict(zip(variable.dims, chunks, strict=True)))
    with warnings.catch_warnings():
        # Consolidated metadata is outside the Zarr 3 standard, but xarray warns without it.
        warnings.filterwarnings("ignore", message="Consolidated metadata")
        dataset.to_zarr(
            path,
            mode="w-",
            zarr_format=3,
            consolidated=True,
            encoding=encoding,
            chunkmanager_store_kwargs={"scheduler": "synchronous"},
        )
