"""Help with writing a sweep file: a first one from the user's tables, and a schema for editors."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.file_settings import File as FileSettings
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.sources import Reader
from covidst_dist.data.summary import summarise
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.schema import sweep_schema
from covidst_dist.sweep.settings_file import validated
from covidst_dist.sweep.starter.draft import UNDECIDED, Draft
from covidst_dist.sweep.starter.guesses import Source
from covidst_dist.sweep.sweep_file import read_sweep

File = str | os.PathLike[str]
SCHEMA_FILE = "covidst-sweep.schema.json"


@dataclass(frozen=True)
class Started:
    path: Path
    #: What must be changed before the sweep can run, or None.
    problem: str | None
    #: Otherwise, the data as the sweep reads it.
    summary: Sequence[str] = ()


def schema() -> dict[str, Any]:
    """The JSON schema of a sweep file."""
    return sweep_schema()


def init(
    counts: File,
    areas: File | None = None,
    covariates: Sequence[File] | File = (),
    *,
    out: File = "sweep.yaml",
    count: str | None = None,
    line_list: bool = False,
    encoding: str | None = None,
) -> Started:
    """Write a commented sweep file for these files, with its schema beside it, and check it."""
    path = Path(out)
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is. Give another --out.")
    if line_list and count:
        raise InputError("A line list is counted by row, so it has no column for the count.")
    tables = [covariates] if isinstance(covariates, str | os.PathLike) else covariates
    with closing(Reader(DataSettings(counts="unused"), Path.cwd())) as reader:
        first, *rest = (_source(reader, it, path.parent, encoding) for it in (counts, *tables))
        shapes = None if areas is None else _source(reader, areas, path.parent, None)
        first.options |= {"line_list": True} if line_list else {}
        draft = Draft.guess(first, shapes, rest, count)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(draft.text(Path(first.path).name.partition(".")[0], SCHEMA_FILE), "utf-8")
    path.with_name(SCHEMA_FILE).write_text(json.dumps(sweep_schema(), indent=1))

    if draft.undecided:
        roles = listed(f"`{role}`" for role in draft.undecided)
        hint = " If each row is one case, start again with --line-list." * ("count" in roles)
        return Started(path, f"Replace {UNDECIDED} with your column for {roles}.{hint}")
    try:
        return Started(path, None, summarise(prepare(read_sweep(path)).panel))
    except InputError as error:
        return Started(path, str(error))


def _source(reader: Reader, file: File, folder: Path, encoding: str | None) -> Source:
    given, options = os.fspath(file), {"encoding": encoding} if encoding else {}
    source = validated(FileSettings, {"path": given, **options}, given)
    try:
        table = reader.table(source, "counts")
    except InputError as error:
        hint = " For `covidst init`, give it as --encoding." * ("encoding" in str(error))
        raise InputError(f"{error}{hint}") from None
    path = source.path
    if isinstance(path, Path) and not (path.is_absolute() or given.startswith(("$", "~"))):
        given = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    return Source(given, table, dict(options))
