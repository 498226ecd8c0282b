import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.data.samples import build, notes, one_period, refusal, weekly

nan = np.nan


@pytest.mark.parametrize(("absent_rows", "third"), [("missing", nan), ("zero", 0)])
def test_blank_absent_and_zero_are_three_things(absent_rows, third):
    panel = build(counts=weekly([5, nan, 9, 0]).drop(2), absent_rows=absent_rows)
    assert_array_equal(panel.grid("count"), [[5, nan, third, 0]])
    assert not np.isnan(panel.grid("expected")).any()


def test_markers_need_a_declaration_and_become_intervals():
    counts = weekly(["12", "-99", "<5", "0"])
    message = refusal(counts=counts)
    assert "'-99' (row 2), '<5' (row 3)" in message
    assert '"<5": [0, 4]' in message
    panel = build(counts=counts, suppressed={-99: [0, 2], "<5": [0, 4]})
    assert_array_equal(panel.grid("count"), [[12, nan, nan, 0]])
    assert_array_equal(panel.grid("count_lower"), [[nan, 0, 0, nan]])
    assert_array_equal(panel.grid("count_upper"), [[nan, 2, 4, nan]])


@pytest.mark.parametrize("marker", [-99.0, "-99.0", "-99"])
def test_a_numeric_marker_is_matched_by_value(marker):
    counts = weekly([3, marker])
    assert 'suppressed: {"-99": [0, 2]}' in refusal(counts=counts)
    assert build(counts=counts, suppressed={"-99": [0, 2]}).grid("count_upper")[0, 1] == 2
    assert not build(counts=counts, missing=[-99]).is_observed[0, 1]


@pytest.mark.parametrize("lowest", [0, 1])
def test_blanks_in_place_of_small_counts_look_suppressed(lowest):
    count = np.random.default_rng(0).poisson(3, 200).astype(float)
    count[(count >= lowest) & (count < 5)] = nan
    assert f'`suppressed: {{"": [{lowest}, 4]}}`' in refusal(counts=weekly(count))
    assert_array_equal(build(counts=weekly(count), missing=[""]).grid("count")[0], count)


@pytest.mark.parametrize("mean", [2, 12, 20, 300])
def test_blanks_among_whole_counts_are_missing(mean):
    count = np.random.default_rng(0).poisson(mean, 2000).astype(float)
    count[::50] = nan
    assert build(counts=weekly(count, "ABCD")).is_observed.sum() == 1960


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"count": [1, -3]}, "column 'count': negative counts: A in week 2020-03-09 (-3)"),
        ({"count": [1, 2.5]}, "fractional counts: A in week 2020-03-09 (2.5)"),
        ({"count": [1, np.inf]}, "not a count: 'inf' (row 2)"),
        ({"count": [1, 1e300]}, "counts past the limit"),
        ({"count": [nan, nan]}, "every count is missing"),
        ({"count": [0, 0]}, "No cell is known to have a case"),
        ({"count": [1, 8], "trials": [9, 7]}, "than trials: A in week 2020-03-09 (8 against 7)"),
        ({"count": [1, 8], "trials": [9, 8.5]}, "fractional trials"),
        ({"count": [1, 8], "trials": [9, nan]}, "column 'trials': zero, negative or missing"),
        ({"count": [1, 2], "population": [9, 0]}, "column 'population': zero, negative or"),
        ({"count": [1, 0], "population": [9, nan]}, "A in week 2020-03-09 (blank)"),
        ({"count": [1, 2], "expected": [-1, 1]}, "column 'expected': zero, negative or"),
    ],
)
def test_impossible_values_are_refused(columns, message):
    assert message in refusal(counts=weekly(**columns))


def test_a_flaw_outside_the_chosen_weeks_blocks_nothing():
    panel = build(counts=weekly([-1, 2, 3, "?"]), weeks=["2020-03-09", "2020-03-16"])
    assert_array_equal(panel.grid("count", lag=1), [[nan, 2]])


def test_nobody_at_risk_and_no_case_is_no_observation():
    panel = build(counts=one_period("AB", [3, 0], [10, 0]))
    assert panel.is_observed[:, 0].tolist() == [True, False]
    assert "population 0" in notes(panel)


def test_repeated_rows_are_refused():
    counts = pd.concat([weekly([1, 2]), weekly([1])])
    assert "area A, week 2020-03-02 has more than one row" in refusal(counts=counts)
    undated = weekly([1, 2]).rename(columns={"week": "date"})
    assert "`columns: {week: NAME}`" in refusal(counts=undated)


def test_a_continuous_outcome_needs_no_denominator():
    counts = weekly([-1.5, 2.25]).drop(columns="population")
    assert_array_equal(build(counts=counts, continuous=True).grid("count"), [[-1.5, 2.25]])


def test_counts_need_trials_or_a_population():
    counts = weekly([1, 2], tests=[5, 6]).drop(columns="population")
    assert "no `expected` or `population`" in refusal(counts=counts)
    panel = build(counts=counts, columns={"trials": "tests"})
    assert_array_equal(panel.grid("trials"), [[5, 6]])
    assert "expected" not in panel.columns


def test_an_unsound_population_does_not_block_trials():
    panel = build(counts=weekly([1, 2], trials=5, population=[0, 9]))
    assert "no expected counts" in notes(panel)
