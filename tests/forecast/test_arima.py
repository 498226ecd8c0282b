import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import kpss

from covidst_dist.forecast.forecasters import arima_search
from tests.shared_data import DATA, needs_data


def series(ar, ma, differences=0, size=120, seed=0):
    shocks = np.random.default_rng(seed).normal(size=size + 50)
    values = lfilter([1, *ma], [1, *(-np.array(ar))], shocks)[50:]
    return 5 + (values.cumsum() if differences else values)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("ar", "differences", "ma"),
    [([0.7], 0, []), ([], 1, [-0.5]), ([0.5, -0.4], 0, [0.6]), ([0.4], 1, [0.3, 0.5]), ([], 2, [])],
)
def test_fits_and_forecasts_equal_those_of_statsmodels(ar, differences, ma):
    values, has_mean = series(ar, ma, differences), differences < 2
    ours = arima_search.fit(np.diff(values, differences), differences, len(ar), len(ma), has_mean)
    trend = ["c", "t", "n"][differences]
    theirs = ARIMA(values, order=(len(ar), differences, len(ma)), trend=trend).fit()
    assert ours.aicc == pytest.approx(theirs.aicc, abs=0.02)
    np.testing.assert_allclose(
        [*ours.ar, *ours.ma], [*theirs.arparams, *theirs.maparams], atol=0.02
    )
    ahead = theirs.get_forecast(4)
    mean, sd = np.array([arima_search.predict(ours, values, lead) for lead in range(1, 5)]).T
    np.testing.assert_allclose(mean, ahead.predicted_mean, atol=0.03)
    np.testing.assert_allclose(sd, ahead.se_mean, rtol=0.03)


@pytest.mark.filterwarnings("ignore")
def test_the_kpss_statistic_equals_that_of_statsmodels():
    values = series([0.8], [])
    assert arima_search.kpss(values) == pytest.approx(kpss(values, nlags=2)[0])


def test_the_search_finds_planted_orders():
    found = [arima_search.choose(series([], [-0.6], 1, 300, seed)) for seed in range(20)]
    orders = [(len(each.ar), each.differences, len(each.ma)) for each in found]
    assert orders.count((0, 1, 1)) >= 12


def test_a_constant_or_a_line_is_carried_on():
    for values, expected in (np.zeros(9), 0), (np.arange(30.0), 31):
        assert arima_search.predict(arima_search.choose(values), values, 2) == (expected, 0)


@needs_data
def test_most_first_forecasts_are_those_that_r_published():
    """The paper fits once, on weeks 27 to 45, so only its forecast of week 46 is comparable."""
    folder = DATA / "positivity"
    theirs = pd.read_csv(folder / "raw" / "predictions_ARIMA.csv", encoding="latin-1")
    theirs = theirs.query("week == 46").set_index("Service_point_name")["predicted"]
    counts = pd.read_csv(folder / "counts.csv").merge(pd.read_csv(folder / "areas.csv"), on="area")
    past = counts.query("27 <= week_number <= 45").pivot(
        index="name", columns="week", values="positivity"
    )
    ours = [
        arima_search.predict(arima_search.choose(values), values, 1)[0]
        for values in past.loc[theirs.index].to_numpy(copy=True)
    ]
    # On 19 values many models come close, and R's optimiser and ours often settle on others.
    assert (abs(theirs - ours) < 1e-3).mean() > 0.5
