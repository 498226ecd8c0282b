"""What a sweep consists of once it is checked. It is stored, so a driver needs only the folder."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel

from covidst_dist.core.arrays import digest

FORMAT_VERSION = 1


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
    analyses: list[Any]
    notes: list[str]
    panel_digest: str
    full_panel_digest: str | None = None

    @cached_property
    def digest(self) -> str:
        return digest(self.model_dump_json())
