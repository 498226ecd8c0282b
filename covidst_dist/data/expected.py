"""Expected counts: the counts that each cell would have at the overall rate."""

import numpy as np
import xarray as xr
from scipy.special import gammaln

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import EARLIER, Panel
from covidst_dist.data.counts import BOUNDS

#: For each way of making `expected` that involves the counts, the column that the rate multiplies.
EXPOSURES = {
    "population": "population",
    "reference_rates": "expected",
    "internal_rates": "expected",
}


def with_expected(panel: Panel) -> Panel:
    """The panel with `expected` at the overall rate of its own counts, unless the user gave it.

    Call this again after cutting weeks or hiding counts, so that they leave no trace in the rate.
    """
    method = panel.dataset.attrs.get("expected_from")
    if method not in EXPOSURES:
        return panel
    exposure = panel.grid(EXPOSURES[method])
    rate = overall_rate(panel, exposure)
    dataset = panel.dataset.drop_vars("expected" + EARLIER, errors="ignore")
    dataset["expected"] = xr.Variable(("area", "week"), rate * exposure)
    return Panel(dataset.assign_attrs({"overall_rate": rate} if method == "population" else {}))


def overall_rate(panel: Panel, exposure: Array) -> float:
    """The Poisson maximum likelihood rate, in which a suppressed cell counts as its interval."""
    exact = np.nansum(panel.grid("count"))
    total_exposure = exposure[panel.is_observed].sum()
    lower = upper = hidden_exposure = np.empty(0)
    if BOUNDS[0] in panel.dataset:
        hidden = ~np.isnan(panel.grid(BOUNDS[0]))
        lower, upper = (panel.grid(bound)[hidden] for bound in BOUNDS)
        hidden_exposure = exposure[hidden]
    if exact + lower.sum() == 0:
        raise InputError(
            "No cell is known to have a case, so there is no overall rate to compare areas with. "
            "Check `columns` and `weeks`."
        )
    if not lower.size:
        return float(exact / total_exposure)
    from scipy.optimize import brentq

    def surplus(cases: float) -> float:
        means = cases / total_exposure * hidden_exposure
        return exact + _means_within(means, lower, upper).sum() - cases

    # At the maximum, the fitted total is the exact counts plus the mean of each hidden one.
    cases = brentq(surplus, (exact + lower.sum()) / 2, (exact + upper.sum()) * 2, rtol=1e-14)
    return float(cases / total_exposure)


def _means_within(means: Array, lower: Array, upper: Array) -> Array:
    """The mean of each Poisson count, given that it lies in its interval."""
    log_means = np.log(means)
    # Weights relative to the likeliest value in the interval cannot overflow.
    mode = np.clip(np.floor(means), lower, upper)
    log_peak = mode * log_means - gammaln(mode + 1)
    mass, moment = np.zeros((2, len(means)))
    for count in range(int(lower.min()), int(upper.max()) + 1):
        log_weight = count * log_means - gammaln(count + 1) - log_peak
        weight = np.exp(np.where((lower <= count) & (count <= upper), log_weight, -np.inf))
        mass += weight
        moment += count * weight
    return moment / mass
