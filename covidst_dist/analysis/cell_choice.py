"""Cells named by their settings, as in `cells: [{space: bym2, dbsc_order: 1}]`."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from covidst_dist.analysis.request import Request
from covidst_dist.analysis.study import Cells, Study
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.fit import Fit
from covidst_dist.model.spec import Model

Selector = dict[str, Any]


class CellRequest(Request):
    """An analysis of chosen cells. Of the cells that a selector matches, it takes the best."""

    cells: tuple[Selector, ...] | None = Field(None, min_length=1)

    def check_cells(self, cells: Cells) -> None:
        for selector in self.cells or ():
            self.matches(selector, cells)

    def chosen(self, study: Study) -> list[str]:
        if self.cells is None:
            return [study.best]
        return list(dict.fromkeys(self.matches(each, study.cells)[0] for each in self.cells))

    def matches(self, selector: Selector, cells: Cells) -> list[str]:
        try:
            # A model spells each value in one way, and refuses what no cell could have.
            wanted = Model.from_settings(selector).settings()
        except InputError as error:
            raise InputError(f"In 'cells' of the analysis '{self.name}': {error}") from None
        found = [cell for cell in cells if all(cells[cell][key] == wanted[key] for key in selector)]
        if found:
            return found
        described = ", ".join(f"{key}: {value}" for key, value in selector.items())
        raise InputError(
            f"The analysis '{self.name}' asks for {{{described}}}, and no such cell is in the "
            "grid, or its fit failed. Correct 'cells' or the grid. The choices are: "
            f"{listed(f'“{cell}”' for cell in cells)}."
        )


def differ(first: Mapping[str, Any], second: Mapping[str, Any], *apart_from: str) -> bool:
    """Whether two cells have different fits. Restricted regression changes no fit."""
    return any(first[key] != second[key] for key in first.keys() - {"restricted", *apart_from})


def ordinary(fit: Fit) -> Fit:
    """The fit with its ordinary coefficients, even if its cell is restricted."""
    return fit.as_cell(fit.model | {"restricted": False})
