"""The common ground of analyses that group areas by a column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from covidst_dist.analysis.request import Request
from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel, is_missing

ALL_AREAS = "All areas"
NO_LABEL = "(no label)"


class Grouping(NamedTuple):
    #: By area and week: a place among the labels.
    codes: Array
    labels: Array


class GroupRequest(Request):
    by: tuple[str, ...] = Field(min_length=1)

    @field_validator("by", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.by))

    def check(self, panel: Panel) -> None:
        super().check(panel)
        for column in self.columns:
            panel.grid(column)

    def groupings(self, panel: Panel) -> dict[str, Grouping]:
        """By column. All areas together have none, so no label of the user's can pass for them."""
        everywhere = Grouping(np.broadcast_to(0, panel.shape), np.array([ALL_AREAS]))
        return {column: _grouping(panel, column) for column in self.columns} | {"": everywhere}


def _grouping(panel: Panel, column: str) -> Grouping:
    """Numbers sort as numbers, and blanks come last."""
    values = panel.grid(column)[:, : None if panel.varies_in_time(column) else 1].ravel()
    codes, distinct = pd.factorize(pd.Series(values).mask(is_missing(values)), sort=True)
    labels = [
        np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)
        for value in distinct
    ]
    codes = np.where(codes < 0, len(labels), codes).reshape(panel.shape[0], -1)
    return Grouping(np.broadcast_to(codes, panel.shape), np.array([*labels, NO_LABEL], object))
