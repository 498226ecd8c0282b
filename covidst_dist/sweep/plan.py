"""What a sweep consists of once it is checked. It is stored, so a driver needs only the folder."""

from dataclasses import astuple
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from covidst_dist.core.arrays import digest
from covidst_dist.scoring.splits import Split

FORMAT_VERSION = 1
#: How the id of a refit on a split begins.
SPLIT_PREFIX = "split-"


class Cell(BaseModel):
    """A row of the comparison."""

    name: str
    #: The value of each grid key, as typed.
    grid: dict[str, str]
    settings: dict[str, Any]
    fit: str


class Plan(BaseModel):
    format_version: int = FORMAT_VERSION
    title: str
    seed: int
    grid_keys: list[str]
    cells: list[Cell]
    #: Every cell is also fitted to each of these, and scored on what it holds out.
    splits: list[Split] = []
    #: Whether some cell learns its structure from the counts.
    learns_structure: bool = False
    analyses: list[Any]
    notes: list[str]
    panel_digest: str
    full_panel_digest: str | None = None

    @cached_property
    def digest(self) -> str:
        return digest(self.model_dump_json())

    def fits_of(self, cell: Cell) -> dict[str, Split | None]:
        """The id of each fit that a cell needs, with its split."""
        return {id_on_split(cell.fit, split): split for split in (None, *self.splits)}

    @cached_property
    def fit_ids(self) -> set[str]:
        return {fit for cell in self.cells for fit in self.fits_of(cell)}


def id_on_split(fit: str, split: Split | None) -> str:
    return fit if split is None else SPLIT_PREFIX + digest(fit, repr(astuple(split)))[:20]
