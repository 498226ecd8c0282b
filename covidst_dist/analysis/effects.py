"""Joint draws of the predictor, split into a spatial, a temporal and a space-time part."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from covidst_dist.analysis.reductions import Reduced, Reducer, Reduction
from covidst_dist.analysis.study import Study
from covidst_dist.core.arrays import Array


@dataclass(frozen=True)
class Effects:
    """Draws by area, by week, and by both. Each averages zero over each of its dimensions.

    Only the prior tells a main effect from the interaction's mean, so the mean goes to the former.
    """

    space: Array
    time: Array
    interaction: Array

    @classmethod
    def of(cls, draws: xr.Dataset, *, adjusted: bool) -> "Effects":
        """Adjusted effects are those of the latent terms; the others include the covariates."""
        dimensions = ("draw", "area", "week")
        total = np.zeros([draws.sizes[dimension] for dimension in dimensions])
        for name in ("space", "cluster", "time", "interaction") if adjusted else ("log_risk",):
            if name in draws:
                total += draws[name].variable.set_dims(dimensions).values
        time = total.mean(axis=1)
        total -= time[:, None, :]
        space = total.mean(axis=2)
        total -= space[:, :, None]
        time -= time.mean(axis=1, keepdims=True)
        # A part that the model lacks must be zero, or rounding errors would have probabilities.
        for part in (space, time, total):
            if max(part.max(), -part.min()) < 1e-10:
                part[...] = 0
        return cls(space, time, total)


@dataclass(frozen=True)
class MainEffects(Reduction):
    """Draws of `space` and `time`, and of the `slope` of each area's interaction on the week."""

    adjusted: bool

    def reducer(self, study: Study) -> Reducer:
        centred = np.arange(study.panel.shape[1]) - (study.panel.shape[1] - 1) / 2
        least_squares = centred / (centred @ centred or 1)

        def reduce(draws: xr.Dataset) -> Reduced:
            effects = Effects.of(draws, adjusted=self.adjusted)
            slope = effects.interaction @ least_squares
            return {"space": effects.space, "time": effects.time, "slope": slope}

        return reduce


def chance_positive(draws: Array) -> Array:
    """The share of draws above zero; NaN where the model leaves no room for either sign."""
    return np.where(draws.any(axis=0), (draws > 0).mean(axis=0), np.nan)
