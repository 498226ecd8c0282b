"""Expected counts: the counts that each cell would have at the overall or the week's rate."""

import numpy as np
import pandas as pd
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
#: Where it is scaled to the counts, `expected` as the user or the strata gave it.
UNSCALED = "expected_unscaled"
#: A week without a case is given this many, since a count needs a positive expected count.
_FEWEST_IN_WEEK = 0.5


def with_expected(panel: Panel) -> Panel:
    """The panel with `expected` at the rate of its own counts, unless the user gave it.

    Call this again after cutting weeks or hiding counts, so that they leave no trace in the rate.
    """
    method = panel.dataset.attrs.get("expected_from")
    is_weekly = panel.dataset.attrs.get("standardised") == "weekly"
    if method is None or not (is_weekly or method in EXPOSURES):
        return panel
    dataset = panel.dataset.drop_vars(["expected" + EARLIER, UNSCALED + EARLIER], errors="ignore")
    name = EXPOSURES.get(method, "expected")
    if name == "expected":
        # Scaled values would carry the totals of hidden or later weeks, if only in their rounding.
        name = UNSCALED
        dataset[name] = dataset.get(name, dataset["expected"])
    exposure = Panel(dataset).grid(name)
    rate = overall_rate(panel, exposure)
    rates = weekly_rates(panel, exposure) if is_weekly else rate
    dataset["expected"] = xr.Variable(("area", "week"), rates * exposure)
    return Panel(dataset.assign_attrs({"overall_rate": rate} if method == "population" else {}))


def overall_rate(panel: Panel, exposure: Array) -> float:
    """The Poisson maximum likelihood rate, in which a suppressed cell counts as its interval."""
    if rate := _rate(exposure, *_counts(panel)):
        return rate
    raise InputError(
        "No cell is known to have a case, so there is no overall rate to compare areas with. "
        "Check `columns` and `weeks`."
    )


def weekly_rates(panel: Panel, exposure: Array) -> Array:
    """Each week's own rate. A week without counts takes that of the last week with some."""
    totals = np.where(panel.is_observed, exposure, 0).sum(axis=0)
    grids = [exposure, *_counts(panel)]
    rates = pd.Series(np.nan, range(panel.shape[1]))
    for week in np.flatnonzero(totals > 0):
        rates[week] = _rate(*(grid[:, week] for grid in grids)) or _FEWEST_IN_WEEK / totals[week]
    return rates.ffill().bfill().to_numpy()


def completed_counts(panel: Panel, means: Array) -> Array:
    """For description, not for fits: each suppressed count at its mean within its range."""
    count, lower, upper = _counts(panel)
    count, hidden = count.astype(float), ~np.isnan(lower) & (means > 0)
    if hidden.any():
        count[hidden] = _means_within(means[hidden], lower[hidden], upper[hidden])
    return count


def _counts(panel: Panel) -> list[Array]:
    unknown = np.broadcast_to(np.nan, panel.shape)
    return [panel.grid(name) if name in panel.dataset else unknown for name in ("count", *BOUNDS)]


def _rate(exposure: Array, count: Array, lower: Array, upper: Array) -> float:
    exact, hidden = np.nansum(count), ~np.isnan(lower)
    total_exposure = exposure[hidden | ~np.isnan(count)].sum()
    lower, upper, hidden_exposure = lower[hidden], upper[hidden], exposure[hidden]
    if exact + lower.sum() == 0:
        return 0.0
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
