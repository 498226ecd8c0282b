"""A geographically weighted regression for each week that has enough counts."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.threads import in_threads
from covidst_dist.inference.baselines.gwr import Gwr
from covidst_dist.inference.baselines.limits import check_gwr, fewest_neighbours


@dataclass(frozen=True)
class WeeklyFits:
    """Weeks come first in each array. All but `predicted` are NaN in a week without a GWR."""

    predicted: Array
    coefficients: Array
    neighbours: Array
    radius: Array
    #: Where a local regression could not tell its terms apart.
    undetermined: Array


def weekly_gwr(points: Array, design: Array, response: Array, pooled: Array) -> WeeklyFits:
    """By week and area, with NaN for an unknown response. Every cell gets a prediction.

    A week with too few takes the `pooled` predictions, moved to its own mean if it has one.
    """
    weeks, areas, terms = design.shape
    known, fewest = ~np.isnan(response), fewest_neighbours(terms)
    check_gwr(terms, known.sum(axis=1))
    fits = WeeklyFits(
        predicted=pooled.copy(),
        coefficients=np.full(design.shape, np.nan),
        neighbours=np.full(weeks, np.nan),
        radius=np.full((weeks, areas), np.nan),
        undetermined=np.zeros((weeks, areas), bool),
    )

    def fill(week: int) -> None:
        seen = known[week]
        if seen.sum() < fewest:
            fits.predicted[week] += (response[week] - pooled[week])[seen].sum() / max(seen.sum(), 1)
            return
        # A column with one value this week, such as a national series, is part of the intercept.
        varies = np.ptp(design[week, seen], axis=0) > 0
        varies[0] = True
        own = design[week][:, varies]
        gwr = Gwr(points[seen], own[seen], response[week, seen])
        fits.neighbours[week] = neighbours = gwr.bandwidth()
        local = gwr.at(points, own, neighbours)
        fits.predicted[week], fits.radius[week] = local.predicted, local.radius
        fits.coefficients[week][:, varies] = local.coefficients
        fits.undetermined[week] = np.isnan(local.coefficients[:, 0])

    list(in_threads(fill, range(weeks)))
    return fits
