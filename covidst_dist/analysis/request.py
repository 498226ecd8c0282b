"""What every analysis is: its options, what it needs, and how it runs."""

from typing import ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict

from covidst_dist.analysis.reductions import Reduction
from covidst_dist.analysis.study import Cells, Study
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel

Tables = dict[str, pd.DataFrame]


class Request(BaseModel):
    """An analysis with its options, which are the fields of a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    least_weeks: ClassVar[int] = 1
    #: Whether `Study.full_panel` must be given.
    needs_later_weeks: ClassVar[bool] = False
    #: The field that takes the whole mapping under the name, if the keys are the user's own.
    only_option: ClassVar[str | None] = None

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        """What `run` asks of `Study.reduced`."""
        return ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the panel must have, beyond its counts."""
        return ()

    def check(self, panel: Panel) -> None:
        """Refuse a panel on which the analysis cannot run, before anything is fitted."""
        if panel.shape[1] < self.least_weeks:
            raise InputError(
                f"The analysis '{self.name}' needs at least {self.least_weeks} weeks, and the "
                f"data has {panel.shape[1]}. Remove it from 'analyses' or give more weeks."
            )

    def check_later_weeks(self, panel: Panel, full_panel: Panel) -> None:
        """Refuse data whose weeks after the fit cannot serve the analysis."""

    def check_cells(self, cells: Cells) -> None:
        """Refuse a grid that lacks the cells that the analysis needs."""

    def run(self, study: Study) -> Tables:
        raise NotImplementedError
