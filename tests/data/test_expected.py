import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import with_expected
from covidst_dist.data.summary import summarise
from tests.data.samples import build, notes, one_period, refusal, weekly

AGES = pd.DataFrame({"area": ["B", "A"], "young": [100, 300], "old": [200, 100]})
RATES = pd.DataFrame({"age": ["Old", "Young"], "rate": [0.1, 0.01]})
BY_AGE = pd.DataFrame(
    {
        "area": list("AABB"),
        "age": ["young", "old"] * 2,
        "count": [6, 10, 2, 20],
        "population": [300, 100, 100, 200],
    }
)


def test_the_rate_is_per_person_week_with_a_count():
    panel = build(counts=weekly([4, np.nan, 6, 10], "AB", population=[100, 100, 200, 200]))
    assert_allclose(panel.grid("expected"), [[4, 4], [8, 8]])
    assert panel.dataset.attrs["expected_from"] == "population"
    assert panel.dataset.attrs["overall_rate"] == pytest.approx(0.04)


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(0, 1))
def test_the_rate_maximises_the_censored_likelihood(seed, most, least):
    random = np.random.default_rng(seed)
    population = random.integers(100, 3000, 40)
    count = np.append(random.poisson(population[1:] * 0.003), 12)
    hidden = (count >= least) & (count <= most)
    counts = one_period(map(str, range(40)), np.where(hidden, -9, count), population)
    panel = build(counts=counts, suppressed={"-9": [least, most]})

    def loss(rate):
        cases = stats.poisson(rate * population)
        within = cases.pmf(np.arange(least, most + 1)[:, None]).sum(axis=0)
        return -np.log(np.where(hidden, within, cases.pmf(count))).sum()

    best = optimize.minimize_scalar(loss, bounds=(1e-4, 1e-2), options={"xatol": 1e-11})
    assert panel.dataset.attrs["overall_rate"] == pytest.approx(best.x, rel=1e-5)


def test_given_expected_counts_are_kept_unless_ignored():
    counts = one_period("AB", [2, 6], expected=[1, 3])
    assert_allclose(build(counts=counts).grid("expected"), [[1], [3]])
    assert "The counts are 2 times that" in " ".join(summarise(build(counts=counts)))
    assert_allclose(build(counts=counts, columns={"expected": "none"}).grid("expected"), [[4], [4]])


@pytest.mark.parametrize("people", [AGES, BY_AGE.drop(columns="count")], ids=["wide", "long"])
@pytest.mark.parametrize(
    "rates",
    [RATES, pd.DataFrame({"age": ["young", "old"], "died": [1, 5], "population": [100, 50]})],
)
def test_reference_rates_are_scaled_to_the_counts(people, rates):
    panel = build(
        counts=pd.DataFrame({"area": ["A", "B"], "count": [60, 8]}),
        strata={"population": people, "rates": rates, "by": "age"},
    )
    assert_allclose(panel.grid("expected"), [[26], [42]])
    assert_allclose(panel.grid("population"), [[400], [300]])
    assert panel.dataset.attrs["expected_from"] == "reference_rates"


@pytest.mark.parametrize("people", [None, AGES])
def test_counts_by_stratum_give_their_own_rates(people):
    counts = BY_AGE.assign(x=[1, 1, 2, 2], y=range(4))
    panel = build(counts=counts, strata={"by": "age", "population": people}, used=["x"])
    assert_allclose(panel.grid("count"), [[16], [22]])
    assert_allclose(panel.grid("expected"), [[300 * 0.02 + 100 * 0.1], [100 * 0.02 + 200 * 0.1]])
    assert_allclose(panel.grid("x"), [[1], [2]])
    assert "column 'y': it varies between strata" in notes(panel)


def test_internal_rates_use_the_chosen_weeks_and_respect_absent_rows():
    weeks = [
        BY_AGE.assign(week="2020-03-02", count=[90, 0, 0, 0]),
        BY_AGE.assign(week="2020-03-09"),
    ]
    counts = pd.concat([*weeks, BY_AGE[:1].assign(week="2020-03-16", count=32)])
    settings = {"counts": counts, "strata": {"by": "age"}, "weeks": ["2020-03-09", None]}
    panel = build(**settings)
    assert_allclose(panel.grid("count"), [[16, np.nan], [22, np.nan]])
    assert_allclose(panel.grid("expected")[:, 0], [16, 22])
    assert "lack the count of a stratum" in notes(panel)
    panel = build(**settings, absent_rows="zero")
    assert_allclose(panel.grid("count"), [[16, 32], [22, 0]])
    assert_allclose(panel.grid("expected")[:, 0], [400 * 0.05, 300 * 0.05])


@pytest.mark.parametrize(
    ("strata", "message"),
    [
        ({"rates": RATES[:1]}, "exactly once both here and in the population: young"),
        ({"rates": RATES.assign(rate=[0.1, -1])}, "blank or negative: '-1' (row 2)"),
        ({"rates": RATES.rename(columns={"rate": "risk"})}, "Reference rates need"),
        ({"population": AGES[:1]}, "missing where there is a count: A"),
        ({"population": AGES.assign(old=[1, None])}, "column 'old': blank or negative"),
        ({"population": BY_AGE[:3], "by": "age"}, "B lack some of the strata"),
        ({"rates": None, "by": "sex"}, "Unknown column 'sex'"),
    ],
)
def test_unsound_strata_are_refused(strata, message):
    strata = {"population": AGES, "rates": RATES} | strata
    assert message in refusal(counts=one_period("AB"), strata=strata)


def test_remarks_totals_and_column_order_play_no_part_in_strata():
    people = AGES.assign(remark="checked", Total=[300, 400])
    rates = pd.DataFrame(
        {"remark": "ok", "population": [100, 50], "died": [1, 5], "group": ["young", "old"]}
    )
    panel = build(counts=one_period("AB", [30, 4]), strata={"population": people, "rates": rates})
    assert_allclose(panel.grid("expected"), [[13], [21]])


def test_weekly_rates_respect_missing_suppressed_and_empty_weeks():
    counts = weekly([4, 6, "<3", 0, None, 8, None, 9, 0, None], "AB")
    panel = build(counts=counts, suppressed={"<3": [0, 2]}, standardise="weekly")
    means = np.linspace(1, 9, 80_001)
    censored = means[np.argmax(stats.poisson.logcdf(2, means) + stats.poisson.logpmf(9, means))]
    np.testing.assert_allclose(panel.grid("expected"), [[6, 6, censored, 0.25, 0.25]] * 2, 1e-4)


@pytest.mark.parametrize("given", [{}, {"expected": [1, 1, 3, 3]}])
def test_a_hidden_week_leaves_no_trace_in_weekly_rates(given):
    def without_last_week(last):
        panel = build(counts=weekly([2, last, 6, last], "AB", **given), standardise="weekly")
        assert panel.grid("expected").sum(axis=0) == pytest.approx([8, 2 * last])
        hidden = panel.dataset["count"].where(panel.dataset["week"] < panel.weeks[-1])
        return with_expected(Panel(panel.dataset.assign(count=hidden))).grid("expected")

    np.testing.assert_allclose(without_last_week(5), without_last_week(500))
    assert without_last_week(5).sum(axis=0) == pytest.approx([8, 8])
