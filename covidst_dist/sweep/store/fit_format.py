"""A fit as the files of a Zarr 3 store, one chunk an array.

Any Zarr reader opens the result. Writing through the library costs some 50 ms a fit whatever its
size, which is more than a small model takes to fit.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import xarray as xr
from numcodecs import VLenUTF8, Zstd

from covidst_dist.core.arrays import Array
from covidst_dist.sweep.store.folder import ROOT_METADATA

_ZSTD: dict[str, Any] = {"level": 1, "checksum": True}
_TIME_UNITS = {"units": "nanoseconds since 1970-01-01", "calendar": "proleptic_gregorian"}


def encode(dataset: xr.Dataset) -> dict[str, bytes]:
    files, arrays = {}, {}
    for name, variable in dataset.variables.items():
        arrays[name], chunk = _encode_array(variable)
        files[f"{name}/{ROOT_METADATA}"] = _json(arrays[name])
        if variable.size:
            files[_chunk_name(str(name), variable.ndim)] = Zstd(**_ZSTD).encode(chunk)
    attributes = dict(dataset.attrs)
    if labels := [str(name) for name in dataset.coords if name not in dataset.dims]:
        attributes["coordinates"] = " ".join(labels)
    files[ROOT_METADATA] = _json(
        {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": attributes,
            "consolidated_metadata": {
                "kind": "inline",
                "must_understand": False,
                "metadata": arrays,
            },
        }
    )
    return files


def decode_numbers(read: Callable[[str], bytes], names: Iterable[str]) -> xr.Dataset:
    """The attributes and those of the named numeric variables that exist, without coordinates."""
    root = json.loads(read(ROOT_METADATA))
    variables = {}
    arrays = root["consolidated_metadata"]["metadata"]
    for name in arrays.keys() & names:
        array = arrays[name]
        chunk = Zstd().decode(read(_chunk_name(name, len(array["shape"]))))
        values = np.frombuffer(chunk, np.dtype(array["data_type"]).newbyteorder("<"))
        variables[name] = (array["dimension_names"], values.reshape(array["shape"]))
    return xr.Dataset(variables, attrs=root["attributes"])


def _encode_array(variable: xr.Variable) -> tuple[dict[str, Any], bytes]:
    values: Array = variable.values
    attributes = dict(variable.attrs)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[ns]").astype(np.int64)
        attributes |= _TIME_UNITS
    fill: Any
    if values.dtype.kind in "OUT":
        data_type, fill, layout = "string", "", {"name": "vlen-utf8", "configuration": {}}
        chunk = bytes(VLenUTF8().encode(values.astype(object).ravel()))
    else:
        data_type, fill = values.dtype.name, {"f": "NaN", "b": False}.get(values.dtype.kind, 0)
        layout = {"name": "bytes", "configuration": {"endian": "little"}}
        chunk = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    chunk_shape = [max(length, 1) for length in values.shape]
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": data_type,
        "fill_value": fill,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [layout, {"name": "zstd", "configuration": _ZSTD}],
        "dimension_names": variable.dims,
        "attributes": attributes,
    }, chunk


def _chunk_name(array: str, dimensions: int) -> str:
    return f"{array}/c" + ".0" * dimensions


def _json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, default=lambda number: number.tolist()).encode()
