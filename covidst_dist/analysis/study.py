"""What the analyses of a sweep work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from covidst_dist.analysis.scale import Scale, scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel

MOST_DRAWS = 1000
#: Fewer would not place a 95% interval.
LEAST_DRAWS = 100
#: The size of one variable of the draws, in numbers: 200 MB.
DRAWN_VALUES = 25_000_000

#: The settings of each cell, by its name.
Cells = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Study:
    """The data that the fits saw, the fits by cell, and the name of the best cell."""

    panel: Panel
    best: str
    fits: Mapping[str, Fit]
    seed: int
    #: The same data with the weeks after the fit left in.
    full_panel: Panel | None = None
    #: The ranked cells, the best first.
    ranking: Sequence[str] = ()

    @cached_property
    def cells(self) -> Cells:
        """The cells whose fits did not fail: the best first, and the unranked last."""
        order = dict.fromkeys([self.best, *self.ranking, *self.fits])
        fits = ((cell, self.fits[cell]) for cell in order)
        return {cell: fit.model for cell, fit in fits if fit.verdict.status != "failed"}

    @cached_property
    def fit(self) -> Fit:
        return self.fits[self.best]

    @property
    def likelihood(self) -> str:
        return self.fit.model["likelihood"]

    @property
    def scale(self) -> Scale:
        return scale_of(self.fit)

    @cached_property
    def draws(self) -> xr.Dataset:
        """Joint posterior draws of the best cell, shared by all analyses."""
        from covidst_dist.inference.draws import joint_draws

        count = np.clip(DRAWN_VALUES // np.prod(self.panel.shape), LEAST_DRAWS, MOST_DRAWS)
        return joint_draws(self.fit, self.panel, int(count), self.seed)
