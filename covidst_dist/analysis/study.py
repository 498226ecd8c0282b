"""What the analyses of a sweep work on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from covidst_dist.analysis.reductions import Reduced, Reduction, reduce_chunks
from covidst_dist.analysis.scale import Scale, scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.model.spec import BASELINES

if TYPE_CHECKING:
    from covidst_dist.analysis.request import Request

MOST_DRAWS = 1000
#: Fewer would not place a 95% interval.
LEAST_DRAWS = 100
#: Draws times area-weeks, which is about in proportion to their cost.
DRAWN_VALUES = 25_000_000

#: The settings of each cell, by its name.
Cells = Mapping[str, Mapping[str, Any]]


def with_posterior(cells: Cells) -> Cells:
    """All but the baselines, which have no probabilities to analyse."""
    return {cell: model for cell, model in cells.items() if model["engine"] not in BASELINES}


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
    _planned: set[Reduction] = field(default_factory=set, init=False, repr=False)
    _reduced: dict[Reduction, Reduced] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def cells(self) -> Cells:
        """The cells with a sound posterior: the best first, and the unranked last."""
        order = dict.fromkeys([self.best, *self.ranking, *self.fits])
        fits = ((cell, self.fits[cell]) for cell in order)
        sound = {cell: fit.model for cell, fit in fits if fit.verdict.status != "failed"}
        return with_posterior(sound)

    @cached_property
    def fit(self) -> Fit:
        return self.fits[self.best]

    @property
    def likelihood(self) -> str:
        return self.fit.model["likelihood"]

    @property
    def scale(self) -> Scale:
        return scale_of(self.fit)

    def plan(self, *requests: "Request") -> None:
        """Name the analyses to come, so that one pass over the draws serves them all."""
        self._planned.update(each for request in requests for each in request.reductions)

    def reduced(self, reduction: Reduction) -> Reduced:
        """What a reduction keeps of the best cell's joint draws."""
        if reduction not in self._reduced:
            pending = {reduction, *self._planned} - self._reduced.keys()
            reducers = {each: each.reducer(self) for each in pending}
            self._reduced.update(reduce_chunks(reducers, self.draw_chunks()))
        return self._reduced[reduction]

    def draw_chunks(self) -> Iterator[xr.Dataset]:
        """The same draws at every call."""
        from covidst_dist.inference.draws import draw_chunks

        count = np.clip(DRAWN_VALUES // np.prod(self.panel.shape), LEAST_DRAWS, MOST_DRAWS)
        return draw_chunks(self.fit, self.panel, int(count), self.seed)
