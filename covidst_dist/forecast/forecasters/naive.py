"""The last value again. Its quantiles are those of the forecast hubs' baseline."""

import numpy as np
import pandas as pd

from covidst_dist.forecast.history import History, carried_forward, lagged
from covidst_dist.forecast.predictive import LEVELS, Forecast, suppression_errors


def forecast(history: History, lead: int, rng: np.random.Generator) -> Forecast:
    """The errors are the area's own past changes over as many weeks, taken with both signs."""
    values = history.values
    last = carried_forward(values)[:, -1]
    if np.isnan(last).any():
        latest = np.flatnonzero(history.counted)[-1]
        known = history.is_known[:, latest]
        rate = history.count[known, latest].sum() / history.size[known, latest].sum()
        typical = rate if history.is_share else rate * history.latest_size[:, -1]
        last = np.where(np.isnan(last), typical, last)
    # A longer span than half the weeks would leave too few changes.
    spans = np.minimum(lead + history.silence, max(lead, len(history.weeks) // 2))
    changes = np.empty(values.shape)
    for span in np.unique(spans):
        own = values[spans == span]
        changes[spans == span] = own - lagged(own, span)
    changes = changes[:, lead:]
    errors = pd.DataFrame(np.hstack([changes, -changes]).T).quantile(LEVELS).T
    errors = errors.fillna(errors.mean()).fillna(0.0).to_numpy() + suppression_errors(history)
    return Forecast(last, np.clip(last[:, None] + errors, 0, history.largest))
