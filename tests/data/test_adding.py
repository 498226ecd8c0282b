"""Line lists, daily counts and running totals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.data.samples import build, days, notes, people, refusal, rows, weekly

CASES = rows(
    "area date age status",
    ("A", "2020-03-01 23:59", 70, "Confirmed"),
    ("A", "2020-03-02 00:01", 20, "confirmed"),
    ("A", "2020-03-02 10:00", 80, "probable"),
    ("A", "2020-03-18 10:00", None, "discarded"),
)


def listed(frame=CASES, **own):
    return {"counts": {"path": frame, "line_list": True, **own}, "covariates": people()}


def daily(count, first="2020-03-02", **columns):
    dates = pd.date_range(first, periods=len(count))
    return pd.DataFrame({"area": "A", "date": dates, "count": count, "population": 9, **columns})


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["monday", "thursday", "saturday", "sunday"]))
def test_a_line_list_is_counted_as_pandas_counts_it(seed, last_day):
    rng = np.random.default_rng(seed)
    dates = pd.Timestamp("2020-12-10") + pd.to_timedelta(rng.integers(0, 40, 60), "D")
    cases = pd.DataFrame({"area": rng.choice(["A", "B"], 60), "date": dates})
    truth = pd.crosstab(cases["area"], dates.to_period(f"W-{last_day[:3].upper()}").end_time.date)
    count = build(**listed(cases), week_ends=last_day).dataset["count"].to_pandas()
    assert_array_equal(count[pd.DatetimeIndex(truth.columns)], truth)
    assert count.to_numpy().sum() == 60


def test_cells_and_areas_without_cases_are_zero_and_a_short_last_week_is_named():
    panel = build(**listed())
    assert_array_equal(panel.grid("count"), [[1, 2, 0, 1], [0, 0, 0, 0]])
    assert "week of 2020-03-16 may be incomplete" in notes(panel)
    assert_array_equal(build(**listed(), week_system="mmwr").grid("count")[0], [3, 0, 1])
    assert_array_equal(build(**listed(), period="month").grid("count"), [[4], [0]])


@pytest.mark.parametrize(
    ("where", "cases"),
    [
        ({"status": "CONFIRMED."}, 2),
        ({"status": ["confirmed", "prob*"], "age": {"min": 65}}, 2),
        ({"Status": {"not": "discarded"}}, 3),
        ({"age": {"max": 70}}, 2),
        ({"age": {"not": ""}}, 3),
        ({"date": {"min": "2020-03-02", "weekday": "Monday"}}, 2),
    ],
)
def test_filters_count_what_they_leave_out(tmp_path, where, cases):
    CASES.to_csv(tmp_path / "cases.csv", index=False)
    for source in (CASES, tmp_path / "cases.csv"):
        panel = build(**listed(source, where=where))
        assert panel.grid("count").sum() == cases
        assert "leaves out" in notes(panel)


def test_faults_of_a_line_list_come_with_their_remedy():
    assert "holds Confirmed, confirmed" in refusal(**listed(where={"status": "confirmd"}))
    assert "Did you mean 'status'" in refusal(**listed(where={"statu": "x"}))
    assert '`exclude: [""]`' in refusal(**listed(CASES.assign(area=["A", "A", "A", ""])))
    assert '{date: {not: ""}}' in refusal(**listed(CASES.assign(date=["2020-03-01"] * 3 + [""])))
    for year in ("1020", "2002"):
        typo = CASES.replace("2020-03-18 10:00", f"{year}-03-18")
        assert "mistyped year" in refusal(**listed(typo))
    assert "`line_list: true`" in refusal(counts=weekly([1, 2]).assign(week="2020-03-02"))


def test_a_list_of_tests_gives_positives_and_trials():
    tests = {"path": CASES, "line_list": True}
    positive = tests | {"where": {"status": "confirmed"}}
    panel = build(counts=positive, covariates=[tests | {"values": "trials"}])
    assert_array_equal([panel.grid("count")[0], panel.grid("trials")[0]], [[1, 1], [1, 2]])


def test_a_week_whose_rows_are_all_filtered_out_has_no_case():
    assert_array_equal(build(**listed(where={"age": 20})).grid("count")[0], [0, 1])
    both = {"age": 20, "date": {"min": "2020-03-02"}}
    assert days(build(**listed(where=both))) == ["2020-03-02"]


def test_a_line_list_can_be_standardised_by_its_own_strata():
    cases = rows("area age", ("A", "old"), ("A", "old"), ("B", "old"), ("B", "young"))
    sizes = rows("area old young", ("A", 10, 30), ("B", 20, 10))
    panel = build(**listed(cases), strata={"population": sizes, "by": "age"})
    assert_allclose(panel.grid("expected")[:, 0], [1 + 0.75, 2 + 0.25])


def test_days_are_added_up_and_a_partial_week_is_left_out():
    table = daily(range(17), first="2020-03-01", heat=np.arange(17.0), deaths=1)
    panel = build(counts={"path": table, "daily": True, "sums": "deaths"})
    assert days(panel) == ["2020-03-02", "2020-03-09"]
    grids = [panel.grid(name)[0] for name in ("count", "heat", "deaths", "population")]
    assert_array_equal(grids, [[28, 77], [4, 11], [7, 7], [9, 9]])
    assert "left out 3 rows, with 31 cases, of a week that the file covers in part" in notes(panel)


@pytest.mark.parametrize(("absent_rows", "first"), [("missing", np.nan), ("zero", 6)])
def test_a_week_that_lacks_a_day_is_no_whole_week(absent_rows, first):
    table = daily([1] * 14 + [None] + [1] * 13).drop(3)
    panel = build(counts={"path": table, "daily": True}, absent_rows=absent_rows)
    assert_array_equal(panel.grid("count"), [[first, 7, np.nan, 7]])


def test_markers_are_never_added_up():
    counts = {"path": daily([50] * 13 + [-9]), "daily": True}
    assert "negative values cannot be added up: '-9' (row 14)" in refusal(counts=counts)
    assert "suppressed counts cannot" in refusal(counts=counts, suppressed={"-9": [0, 2]})
    assert_array_equal(build(counts=counts, missing=["-9"]).grid("count"), [[350, np.nan]])
    assert_array_equal(build(counts=counts | {"falls": "revise"}).grid("count"), [[350, 291]])


def test_daily_covariates_need_to_know_where_a_week_lies():
    heat = daily(range(21), first="2020-02-24").rename(columns={"count": "heat"})[["date", "heat"]]
    given = {"counts": weekly([1, 2]), "covariates": [{"path": heat, "daily": True}]}
    assert "`week_ends: saturday`" in refusal(**given)
    assert_array_equal(build(**given, week_starts="monday").grid("heat"), [[10, 17]])
    assert_array_equal(build(**given, week_ends="monday").grid("heat"), [[4, 11]])
    assert "dated on a Sunday" in refusal(**given, week_starts="sunday")


def test_days_make_months_of_their_own_lengths():
    counts = {"path": daily([1] * 60, first="2020-02-01"), "daily": True}
    assert_array_equal(build(counts=counts, period="month").grid("count"), [[29, 31]])


def test_areas_that_were_merged_are_added_up():
    table = weekly([1, 2, 10, 20, 5, 6], "ABC", population=[7, 7, 8, 8, 9, 9], share=range(6))
    assert "`add_up: true`" in refusal(counts=table, aliases={"B": "A"})
    given = {"counts": {"path": table, "add_up": True}, "aliases": {"B": "A"}}
    assert_array_equal(build(**given).grid("count"), [[11, 22], [5, 6]])
    assert_array_equal(build(**given).grid("population")[:, 0], [15, 9])
    assert "differs between rows that are merged" in refusal(**given, used=["share"])
    given["counts"]["path"] = table.drop(3)
    assert_array_equal(build(**given, covariates=[]).grid("count")[0], [11, np.nan])
    given["counts"]["path"] = table.assign(population=7)
    assert "the whole's or each part's" in refusal(**given)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 16), min_size=14, max_size=30))
def test_running_totals_give_the_weeks_of_their_daily_counts(new):
    new[0] += 1
    totals = {
        "path": daily(np.cumsum(new)),
        "daily": True,
        "cumulative": True,
        "first_total": "new",
    }
    expected = build(counts={"path": daily(new), "daily": True}).grid("count")
    assert_array_equal(build(counts=totals).grid("count"), expected)


@settings(max_examples=25)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=8))
def test_revised_totals_keep_the_last_one(totals):
    count = build(counts={"path": weekly(totals), "cumulative": True, "falls": "revise"}).grid(
        "count"
    )
    assert count.min() >= 0
    assert count.sum() == totals[-1]


def test_a_total_is_zero_before_the_first_row_and_unknown_across_a_gap():
    table = weekly([1, 2, 4, 7, 11, 0, 0, 3, 5, 9], "AB").drop([2, 5, 6])
    counts = {"path": table, "cumulative": True}
    assert_array_equal(
        build(counts=counts).grid("count"), [[1, 1, np.nan, np.nan, 4], [0, 0, 3, 2, 4]]
    )
    assert_array_equal(build(counts=counts, absent_rows="zero").grid("count")[0], [1, 1, 0, 5, 4])


def test_a_backlog_is_not_taken_for_the_first_weeks_cases():
    counts = {"path": weekly([9000, 9010, 9030]), "cumulative": True}
    assert "`first_total: earlier`" in refusal(counts=counts)
    panel = build(counts=counts | {"first_total": "earlier"})
    assert_array_equal(panel.grid("count"), [[np.nan, 10, 20]])


def test_a_fall_outside_the_chosen_weeks_blocks_and_changes_nothing():
    counts = {"path": weekly([5, 4, 8, 11, 2]), "cumulative": True}
    for falls in ("refuse", "revise"):
        panel = build(counts=counts | {"falls": falls}, weeks=["2020-03-16", "2020-03-23"])
        assert_array_equal(panel.grid("count"), [[4, 3]])


def test_running_totals_are_not_taken_for_counts():
    table = weekly(np.cumsum([1, 3, 2] * 10) + 840)
    assert "`cumulative: true`" in refusal(counts=table)
    assert "like running totals" in notes(build(counts=table[:9]))
    assert build(counts={"path": table, "cumulative": False}).grid("count")[0, -1] == 900
    many = np.random.default_rng(0).poisson(3, (20, 10)).cumsum(axis=1)
    assert "`cumulative: true`" in refusal(counts=weekly(many.ravel(), "ABCDEFGHIJKLMNOPQRST"))


@pytest.mark.parametrize("start", [5, 200, 5000])
@pytest.mark.parametrize("growth", [1.08, 1.15, 1.3])
def test_the_long_rise_of_an_epidemic_is_not_refused(start, growth):
    count = np.random.default_rng(0).poisson(start * growth ** np.arange(30), (5, 30))
    assert_array_equal(build(counts=weekly(count.ravel(), "ABCDE")).grid("count"), count)


def test_a_count_or_its_trials_never_stays_a_running_total_unsaid():
    tests = {"path": weekly([1, 2, 4], trials=[10, 20, 35]), "cumulative": True}
    assert "`cumulative: [count, trials]`" in refusal(counts=tests)
    for totals, trials in [(["count", "trials"], [10, 10, 15]), (["count"], [10, 20, 35])]:
        assert_array_equal(build(counts=tests | {"cumulative": totals}).grid("trials"), [trials])
    table = weekly([1, 2, 4], probable=[1, 1, 2]).rename(columns={"count": "lab cases"})
    counts = {"path": table, "derive": {"count": "`lab cases` + probable"}}
    assert "derived from a running total" in refusal(counts=counts | {"cumulative": ["lab cases"]})
    assert_array_equal(build(counts=counts | {"cumulative": True}).grid("count"), [[2, 1, 3]])


def test_running_totals_by_stratum():
    table = pd.concat([weekly([1, 2, 4], age="young"), weekly([1, 3, 6], age="old")])
    panel = build(counts={"path": table, "cumulative": True}, strata={"by": "age"})
    assert_array_equal(panel.grid("count"), [[2, 3, 5]])


def test_a_cut_week_and_a_stray_year_in_a_line_list_are_noted():
    assert "cuts into the first week" in notes(
        build(**listed(where={"date": {"min": "2020-03-01"}}))
    )
    assert "cuts into" not in notes(build(**listed(where={"date": {"min": "2020-03-02"}})))
    stray = CASES.replace("2020-03-18 10:00", "2021-03-18 10:00")
    assert "between 2020-03-02 and 2021-03-18" in notes(build(**listed(stray)))


def test_a_later_wave_hides_no_backlog():
    for totals, ids in [([900, 1000, 9000], "A"), ([30, 33, 90] * 2, "AB")]:
        assert "`first_total" in refusal(counts={"path": weekly(totals, ids), "cumulative": True})
    growing = build(counts={"path": weekly([60, 200, 500]), "cumulative": True})
    assert_array_equal(growing.grid("count"), [[60, 140, 300]])


@pytest.mark.parametrize("whole", ["Total", "Both sexes", "PERSONS", "all_ages"])
def test_a_row_for_the_whole_is_not_added_to_its_parts(whole):
    table = rows("area part count", ("A", "F", 1), ("A", "M", 2), ("A", whole, 3))
    counts = {"path": table.assign(cause="All"), "add_up": True}
    assert "sums of the others" in refusal(counts=counts, covariates=people("A"))
    panel = build(counts=counts | {"where": {"part": {"not": whole}}}, covariates=people("A"))
    assert panel.grid("count") == 3
    strata = {"counts": table.assign(population=[10, 10, 20]), "strata": {"by": "part"}}
    assert "everyone twice" in refusal(**strata)


def test_a_part_without_a_row_does_not_take_its_total_away():
    parts = pd.concat([weekly([1, 2, 20]), weekly([3, 4])]).drop(columns="population")
    counts = {"path": parts, "add_up": True, "cumulative": True}
    assert "fewer rows" in refusal(counts=counts, covariates=people("A"), absent_rows="zero")
    assert_array_equal(build(counts=counts, covariates=people("A")).grid("count"), [[4, 2, np.nan]])
