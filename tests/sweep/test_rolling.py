import numpy as np
import pandas as pd
import pytest
from scipy import stats

import covidst_dist as covidst
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.forecast.epidemics import as_data, epidemic

PANEL = epidemic(4, 8, is_share=False)


def sweep(weeks):
    return {
        "data": as_data(PANEL, weeks),
        "grid": {"space": ["none", "bym2"]},
        "rolling": {"first": "2020-02-03"},
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return covidst.run(sweep(7), tmp_path_factory.mktemp("rolling"), workers=1, quiet=True)


def test_each_week_has_the_criteria_of_a_fit_that_never_saw_later_ones(results):
    table = pd.read_csv(f"{results.folder}/rolling.csv").set_index(["space", "week"])
    assert len(table) == 6
    alone = covidst.fit({"space": "bym2"}, as_data(PANEL, 5)).criteria
    for score in "dic", "waic", "ls", "dss":
        assert table.loc[("bym2", "2020-02-03"), score] == pytest.approx(alone[score], rel=1e-6)
    totals = results.comparison.set_index("space")["next_week_ls"]
    assert totals["bym2"] == pytest.approx(table.loc["bym2", "next_week_ls"].sum())
    said = (
        f"2 weeks is {totals['none'] - totals['bym2']:,.1f} below that of “space=none”, which may"
    )
    assert said in results.store.files.read("report.html").decode()


def test_the_following_week_is_scored_by_its_exact_predictive_probability(results):
    """With an intercept alone and a flat prior, that is negative binomial."""
    count, population = PANEL.grid("count"), PANEL.grid("population")
    seen = population[:, :5].sum()
    exact = stats.nbinom(count[:, :5].sum(), seen / (seen + population[:, 5])).logpmf(count[:, 5])
    scores = results.rolling.query("space == 'none'")["next_week_ls"]
    assert scores.iloc[0] == pytest.approx(-exact.sum(), rel=1e-3)
    assert np.isnan(scores.iloc[-1])


def test_a_new_week_needs_two_fits_of_each_cell(results):
    assert len(prepare(read_sweep(sweep(8))).plan.fit_ids - results.stored_fits) == 4


def test_rates_of_strata_never_come_from_later_weeks():
    data = as_data(PANEL)
    by_age = pd.concat(data["counts"].assign(age=age) for age in ("young", "old"))
    data |= {"counts": by_age[["area", "week", "age", "count", "population"]]}
    with pytest.raises(covidst.InputError, match="each refit would know later ones"):
        prepare(read_sweep({"data": data | {"strata": {"by": "age"}}, "rolling": "2020-02-03"}))

    later = data["counts"].eval("week > '2020-02-03' and age == 'old' and area < '08'").to_numpy()
    changed = data["counts"].assign(count=data["counts"]["count"] + 500 * later)
    asked = {"first": "2020-02-10", "forecasters": "bayes"}
    before, after = (
        prepare(
            read_sweep({"data": data | {"counts": t, "strata": {"by": "age"}}, "forecast": asked})
        ).plan.cells
        for t in (data["counts"], changed)
    )
    assert before[0].fit == after[0].fit and before[1].fit != after[1].fit


def test_reference_rates_are_scaled_to_each_refit_without_a_trace_of_later_weeks():
    people = {"area": PANEL.areas, "young": 1001 + 37 * np.arange(16), "old": 777}
    rates = pd.DataFrame({"age": ["young", "old"], "rate": [0.013, 0.07]})
    strata = {"strata": {"population": pd.DataFrame(people), "rates": rates}}
    before, after = (
        prepare(read_sweep({"data": as_data(PANEL, weeks) | strata, "rolling": "2020-01-20"}))
        for weeks in (7, 8)
    )
    assert len(after.plan.fit_ids - before.plan.fit_ids) == 2
