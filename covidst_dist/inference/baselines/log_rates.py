"""The baseline that a model names, on the log rates of a panel's exactly known counts."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.inference.baselines.ols import LeastSquares, ols
from covidst_dist.inference.baselines.weekly import WeeklyFits, weekly_gwr
from covidst_dist.model.covariates import Regression, regression
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations
from covidst_dist.model.spec import Model

#: Zero has no logarithm, and leaving zeros out would overstate risk.
_FOR_ZERO = 0.5


@dataclass(frozen=True)
class BaselineFit:
    """Its arrays are by cell."""

    observations: Observations
    regression: Regression
    expected: Array
    #: The log of count over expected, and NaN where the count is not exactly known.
    response: Array
    log_risk: Array
    pooled: LeastSquares
    local: WeeklyFits | None


def fit_baseline(model: Model, panel: Panel) -> BaselineFit:
    likelihood = LIKELIHOODS[model.likelihood]
    exact = Panel(panel.dataset.drop_vars(["count_lower", "count_upper"], errors="ignore"))
    observations = Observations(likelihood, exact)
    cells, expected = observations.cells, observations.size_by_cell
    fixed = regression(model.covariates, model.lag, exact, cells)
    if likelihood.size_column == "trials":
        expected = expected * max(observations.y.sum(), _FOR_ZERO) / observations.size.sum()
    log_rates = np.log(np.maximum(observations.y, _FOR_ZERO) / expected[cells])
    response = observations.on_cells(log_rates, np.nan)
    pooled = ols(fixed.matrix[cells], log_rates)
    log_risk, local = fixed.matrix @ pooled.coefficients, None
    if model.engine == "gwr":
        shape = panel.shape[::-1]
        local = weekly_gwr(
            panel.locations,
            fixed.matrix.reshape(*shape, -1),
            response.reshape(shape),
            log_risk.reshape(shape),
        )
        log_risk = local.predicted.ravel()
    return BaselineFit(observations, fixed, expected, response, log_risk, pooled, local)
