"""Each covariate's effect for an increase that the user states (Yin et al. 2023, table 4)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from covidst_dist.analysis.cell_choice import ordinary
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.scale import scale_of
from covidst_dist.analysis.study import Cells, Study
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel


class Increments(Request):
    name = "increments"
    only_option = "increments"

    increments: dict[str, PositiveFloat] = Field(min_length=1)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.increments)

    def check(self, panel: Panel) -> None:
        super().check(panel)
        for column in self.columns:
            if panel.grid(column).dtype.kind not in "fiub":
                raise _refusal(column, "holds text, not numbers")

    def check_cells(self, cells: Cells) -> None:
        for column in self.columns:
            if not any(column in settings["covariates"] for settings in cells.values()):
                raise _refusal(column, "is a covariate of no model")

    def run(self, study: Study) -> Tables:
        table = per_increment(ordinary(study.fit), self.increments).drop(columns="direction")
        if absent := [column for column in self.columns if column not in set(table["term"])]:
            rows = {"term": absent, "increment": [self.increments[column] for column in absent]}
            table = pd.concat([table, pd.DataFrame(rows).assign(note="Not in the best model.")])
        table.insert(2, "stated", table["term"].isin(self.columns))
        return {"increments": table.reset_index(drop=True)}


def per_increment(fit: Fit, stated: Mapping[str, float]) -> pd.DataFrame:
    """The effects, per the fit's own increment where none is stated.

    `direction` is 1 or -1 where the interval lies wholly above or below no effect, else 0.
    """
    scale, rows = scale_of(fit), fit.coefficients.query("term != 'intercept'")
    increment = rows["term"].map(stated).astype(float).fillna(rows["increment"])
    centre = np.log(rows["relative_risk"]) if scale.is_ratio else rows["mean"]
    linear = {"estimate": centre, "q025": rows["q025"], "q975": rows["q975"]}
    steps = increment / rows["increment"]
    return pd.DataFrame(
        {
            "term": rows["term"],
            "increment": increment,
            "measure": scale.measure,
            **{name: scale.contrast(values * steps) for name, values in linear.items()},
            "direction": (rows["q025"] > 0).astype(int) - (rows["q975"] < 0),
        }
    )


def _refusal(column: str, fault: str) -> InputError:
    return InputError(f"The analysis 'increments' names '{column}', which {fault}. Remove it.")
