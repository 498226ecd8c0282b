"""Area ids: always text, and joined by value."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, counted, listed
from covidst_dist.data.cells import tidy
from covidst_dist.data.filters import matching
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.tables import Table


def id_column(table: Table, names: Sequence[str]) -> str:
    if found := table.find(*names):
        return found
    raise InputError(
        f"{table.label} has no column '{names[0]}' of area ids. Its columns are: "
        f"{listed(table.cells, 20)}. Name the right one with `columns: {{area: NAME}}`, or for "
        "this file alone with `{path: FILE, area: NAME}`."
    )


def read_ids(
    table: Table, name: str, width: int | None, aliases: Mapping[str, str] | None = None
) -> Array:
    codes, texts = table.coded(name)
    ids: list[str] = texts.tolist()
    # Ids that went through a float column come back as 17305.0.
    if all(re.fullmatch(r"\d+(\.0+)?", text) for text in ids):
        ids = [text.partition(".")[0] for text in ids]
    if width and (short := sum(text.isdigit() and len(text) < width for text in ids)):
        ids = [text.zfill(width) if text.isdigit() else text for text in ids]
        table.note(f"padded {counted(short, 'id')} with zeros.")
    others = {_folded(old): tidy(new) for old, new in (aliases or {}).items()}
    if renamed := {text: others[_folded(text)] for text in ids if _folded(text) in others}:
        rows = np.isin(codes, [at for at, text in enumerate(ids) if text in renamed]).sum()
        pairs = listed(f"'{old}' as '{new}'" for old, new in renamed.items())
        table.note(f"in {counted(rows, 'row')}, read {pairs}.")
        ids = [renamed.get(text, text) for text in ids]
    if "" in ids:
        raise table.fault(
            name,
            f"an id is blank: {table.locate(name, codes == ids.index(''))}. Fill it in, or leave "
            'such rows out with `exclude: [""]` under `data`.',
        )
    return np.array(ids, dtype=object)[codes]


def is_excluded(texts: Array, settings: DataSettings) -> Array:
    """Which ids `exclude` names, as they are written or as `id_width` pads them."""
    padded = [it.zfill(settings.id_width or 0) if it.isdigit() else it for it in texts]
    return matching(texts, settings.exclude) | matching(padded, settings.exclude)


def same_but_for_case(table: Table, ids: Array, known: pd.Index) -> Array:
    """Ids in the spelling of the one known id that differs from each only in case or spacing."""
    strays = known.get_indexer(ids) < 0
    if not strays.any():
        return ids
    folded = pd.Series(known, known.map(_folded))
    spellings = folded[~folded.index.duplicated(keep=False)].to_dict()
    matched = ids.copy()
    matched[strays] = [spellings.get(_folded(text), text) for text in ids[strays]]
    if (changed := matched != ids).any():
        pairs = zip(ids[changed], matched[changed], strict=True)
        table.note(f"read {listed((f'{old!r} as {new!r}' for old, new in pairs), 4)}.")
    return matched


def _folded(text: str) -> str:
    return " ".join(tidy(text).casefold().split())


def sorted_ids(ids: Collection[str]) -> pd.Index:
    return pd.Index(sorted(set(ids)), dtype=object, name="area")


def mismatch(table: Table, name: str, ids: Array, areas: pd.Index, origin: str) -> InputError:
    """The refusal of a table's ids that are not among the areas, with the likely cause."""
    strays, unmatched = sorted(set(ids) - set(areas)), sorted(set(areas) - set(ids))
    problem = f"ids that are not in {origin}: {listed(strays)}."
    if unmatched:
        problem += f" Areas of {origin} without a row here: {listed(unmatched)}."
    return table.fault(name, f"{problem} {_remedy(strays, unmatched or list(areas))}")


def _remedy(strays: list[str], candidates: list[str]) -> str:
    unpadded = {text.lstrip("0"): text for text in candidates if text.isdigit()}
    for stray in strays:
        if padded := unpadded.get(stray.lstrip("0")):
            return (
                f"Leading zeros look lost ({stray} and {padded}): restore them, or add "
                f"`id_width: {max(len(stray), len(padded))}` under `data`."
            )
    folded = {text.casefold(): text for text in candidates[:10_000]}
    guesses = [
        f" Is '{stray}' meant to be '{folded[nearest]}'?"
        for stray in strays[:3]
        for nearest in difflib.get_close_matches(stray.casefold(), folded, n=1, cutoff=0.75)
    ]
    return (
        "Under `data`, give their right spelling with `aliases: {OLD: NEW}`, or leave their rows "
        "out with `exclude: [ID]`. If they stand in another column of the map, add `match: COLUMN` "
        "beside the file's `path`." + "".join(guesses)
    )
