import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covidst_dist.forecast import features
from covidst_dist.forecast.levels import overall_level
from covidst_dist.forecast.origins import OriginForecast
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.forecast.epidemics import as_data, epidemic, history_of, run_here

WEEKS = 12
EVERY = ["naive", "arima", "random_forest", "boosting", "bayes", "gaussian_bym"]


def spoilt(data, after, seed):
    """Every kind of value changes after that week: counts, gaps, sizes, features and categories."""
    rng, table = np.random.default_rng(seed), data["counts"].copy()
    later = table["week"] > after
    size = int(later.sum())
    table.loc[later, "count"] = np.where(rng.random(size) < 0.2, np.nan, rng.integers(0, 900, size))
    for name in {"trials", "population"} & set(table):
        table.loc[later, name] = rng.integers(900, 10**6, size)
    table.loc[later, "signal"] = np.where(rng.random(size) < 0.3, np.nan, rng.normal(-50, 99, size))
    table.loc[later, "kind"] = rng.choice(["a", "new", "newer"], size)
    return data | {"counts": table}


def data_of(is_share):
    panel = epidemic(3, WEEKS, is_share=is_share)
    data = as_data(panel)
    data["counts"]["kind"] = np.where(data["counts"]["noise"] > 0, "b", "c")
    data["counts"].loc[data["counts"]["noise"] > 1, "signal"] = np.nan
    return data, panel.weeks


def prepared(data, **forecast):
    return prepare(
        read_sweep({"data": data, "forecast": {"features": ["signal", "kind"], **forecast}})
    )


@pytest.mark.parametrize("name", EVERY)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.booleans(), st.integers(5, WEEKS - 2), st.integers(0, 2**31))
def test_no_change_after_an_origin_changes_its_forecast(name, is_share, origin, seed):
    data, weeks = data_of(is_share)
    work = OriginForecast(name, is_share, ("kind", "signal"), origin, (2,))
    panels = [prepared(each).panel for each in (data, spoilt(data, weeks[origin], seed))]
    assert work.id(panels[0], 0) == work.id(panels[1], 0)
    before, after = (work.compute(panel, 0) for panel in panels)
    assert before.verdict.status != "failed"
    assert before.dataset.equals(after.dataset)


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.booleans(), st.integers(0, 1), st.integers(0, 2**31))
def test_nor_the_ensembles_weights_and_provisional_weeks_are_unseen(
    tmp_path_factory, is_share, provisional, seed
):
    data, weeks = data_of(is_share)
    asked = {"forecasters": ["naive", "arima", "ensemble"], "provisional": provisional}
    asked["first"] = weeks[-3].date()
    before, after = (
        run_here({"data": each, "forecast": asked}, tmp_path_factory.mktemp("out"))
        for each in (data, spoilt(data, weeks[-2 - provisional], seed))
    )
    assert (before.forecast_weights["weight"] != 0.5).any()
    made = [each.forecasts.drop(columns="observed") for each in (before, after)]
    is_last = made[0]["origin"] == weeks[-1]
    assert made[0][~is_last].equals(made[1][~is_last])
    assert not made[0][is_last].equals(made[1][is_last])


@given(st.integers(2, WEEKS - 1), st.booleans())
@settings(max_examples=10, deadline=None, derandomize=True)
def test_a_weeks_features_are_the_same_whatever_follows_it(week, is_share):
    """Else the examples that a forecaster learns from would flatter its features."""

    def every_feature(history):
        level, columns = overall_level(history), features.user_columns(history)
        found = features.excesses(history, level) | features.latest_values(history)
        found |= features.testing(history) | features.overall_signals(history, level)
        return found | {name: features.within_week(values) for name, values in columns.items()}

    whole = history_of(prepared(data_of(is_share)[0]).panel, ["signal"])
    later = every_feature(whole)
    for name, values in every_feature(whole.until(week)).items():
        np.testing.assert_allclose(values, later[name][..., : week + 1], atol=1e-12, err_msg=name)


def test_a_column_that_first_varies_later_changes_no_earlier_origin():
    data, weeks = data_of(False)
    table = data["counts"].drop(index=[3, 4]).assign(signal=1.0, kind="a")
    is_last = table["week"] == weeks[-1]
    later = table.copy()
    later.loc[is_last, ["population", "signal", "kind"]] = [77_000, 2.0, "b"]
    before, after = (
        {
            cell.fit
            for cell in prepared(
                data | {"counts": each}, forecasters="bayes", first=weeks[6].date()
            ).plan.cells
        }
        for each in (table, later)
    )
    assert len(before) == 7 and len(after - before) == 1
