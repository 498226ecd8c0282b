"""The areas whose risk class depends on the model (Adin et al. 2022, table 9)."""

from itertools import product

import pandas as pd
from pydantic import Field

from covidst_dist.analysis.cell_choice import CellRequest, Selector, differ
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.risk_classes import CLASSES, ClassRequest
from covidst_dist.analysis.study import Cells, Study
from covidst_dist.analysis.tables import by_area_and_week
from covidst_dist.analysis.totals import summands, with_smr
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError


class ClassDifferences(CellRequest, ClassRequest):
    name = "class_differences"

    cells: tuple[Selector, ...] | None = Field(None, min_length=2, max_length=2)

    def check_cells(self, cells: Cells) -> None:
        self._pair(cells)

    def run(self, study: Study) -> Tables:
        cells = dict(zip(("first_cell", "second_cell"), self._pair(study.cells), strict=True))
        first, second = (self.classify(study.fits[cell]) for cell in cells.values())
        before, after = (class_steps(each["risk_class"].ravel()) for each in (first, second))
        data = summands(study)
        areas = by_area_and_week(
            study.panel,
            first_class=first["risk_class"],
            second_class=second["risk_class"],
            first_exceedance=first["exceedance"],
            second_exceedance=second["exceedance"],
        ).join(data.drop(columns="areas"))
        if study.panel.shape[1] > 1:
            data = data.rename(columns={"areas": "area_weeks"})
        tables = {
            "class_differences_summary": with_smr(_discrepancies(before, after, data)),
            "class_cross_table": _cross_table(areas),
            "class_differences": areas[before != after].reset_index(drop=True),
        }
        return {name: table.assign(**cells) for name, table in tables.items()}

    def _pair(self, cells: Cells) -> tuple[str, str]:
        """The best two different fits that the selectors allow."""
        if self.cells is None:
            best, *others = cells
            others.sort(key=lambda other: not _are_counterparts(cells, best, other))
            choices = [[best], others]
        else:
            choices = [self.matches(selector, cells) for selector in self.cells]
        for first, second in product(*choices):
            if differ(cells[first], cells[second]):
                return first, second
        remedy = "Add a model to the grid" if self.cells is None else "Correct 'cells'"
        raise InputError(
            f"The analysis '{self.name}' needs two different fits, and has one. {remedy}, or "
            "remove the analysis. Restricted regression changes no risk."
        )


def class_steps(classes: Array) -> Array:
    """From -2 for extreme low to 2 for extreme high."""
    return pd.Index(CLASSES).get_indexer(pd.Index(classes)) - len(CLASSES) // 2


def _are_counterparts(cells: Cells, *pair: str) -> bool:
    """Whether they are one model, with and without clusters."""
    first, second = (cells[cell] for cell in pair)
    orders = [first["dbsc_order"], second["dbsc_order"]]
    return orders.count("none") == 1 and not differ(first, second, "dbsc_order")


def _discrepancies(first: Array, second: Array, data: pd.DataFrame) -> pd.DataFrame:
    sets = {
        "high under the second only": (second > 0) & (first <= 0),
        "low under the second only": (second < 0) & (first >= 0),
        "high under the first only": (first > 0) & (second <= 0),
        "low under the first only": (first < 0) & (second >= 0),
        "extreme under one only, on the same side": first * second == 2,
        "any difference": first != second,
    }
    sums = {name: [column[rows].sum() for rows in sets.values()] for name, column in data.items()}
    return pd.DataFrame({"difference": list(sets)} | sums)


def _cross_table(areas: pd.DataFrame) -> pd.DataFrame:
    order = [*reversed(CLASSES), "total"]
    table = pd.crosstab(
        areas["first_class"], areas["second_class"], margins=True, margins_name="total"
    ).reindex(index=order, columns=order, fill_value=0)
    names = {name: "second_" + name.replace(" ", "_") for name in CLASSES}
    return table.rename(columns=names).rename_axis(columns=None).reset_index()
