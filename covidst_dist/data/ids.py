"""Area ids: always text, and joined by value."""

import difflib
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.tables import Table


def id_column(table: Table, names: Sequence[str]) -> str:
    if found := table.find(*names):
        return found
    raise InputError(
        f"{table.label} has no column '{names[0]}' of area ids. Its columns are: "
        f"{listed(table.cells, 20)}. Name the right one with `columns: {{area: NAME}}`, or for "
        "this file alone with `{path: FILE, area: NAME}`."
    )


def read_ids(table: Table, name: str, width: int | None) -> Array:
    codes, ids = pd.factorize(table.text(name))
    if "" in ids:
        blank = table.locate(name, table.text(name) == "")
        raise table.fault(name, f"an id is blank: {blank}. Fill it in or remove the row.")
    # Ids that went through a float column come back as 17305.0.
    if all(re.fullmatch(r"\d+(\.0+)?", text) for text in ids):
        ids = [text.partition(".")[0] for text in ids]
    if width:
        ids = [text.zfill(width) if text.isdigit() else text for text in ids]
    return np.array(ids, dtype=object)[codes]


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
    return "Correct the ids, or remove those rows." + "".join(guesses)
