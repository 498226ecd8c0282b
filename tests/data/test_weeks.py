import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.data.samples import build, days, notes, one_period, refusal, weekly


def dated(*weeks):
    return pd.DataFrame({"area": "A", "week": weeks, "count": 1, "population": 10})


def test_one_period_is_one_undated_week():
    assert build(counts=one_period("AB")).weeks.isna().tolist() == [True]
    assert "no week column" in refusal(counts=one_period("A"), weeks=["2020-01-01", "2020-02-01"])
    assert "no week column" in refusal(counts=one_period("A"), covariates=[dated("2020-03-02")])


def test_lags_reach_before_the_chosen_weeks_and_before_the_counts():
    heat = pd.DataFrame({"week": pd.date_range("2020-02-24", periods=9, freq="7D"), "x": range(9)})
    panel = build(
        counts=weekly([1, 2, 3, 4]), covariates=[heat], weeks=["2020-03-04", "2020-03-16"]
    )
    assert days(panel) == ["2020-03-09", "2020-03-16"]
    assert_array_equal(panel.grid("x"), [[2, 3]])
    assert_array_equal(panel.grid("x", lag=3), [[np.nan, 0]])
    assert panel.earlier_weeks("x") == 2
    assert_array_equal(panel.grid("expected"), [[2.5, 2.5]])


def test_weeks_may_be_open_ended_but_not_empty():
    assert days(build(counts=weekly([1, 2]), weeks=["2020-03-03", None])) == ["2020-03-09"]
    assert "holds no week" in refusal(counts=weekly([1, 2]), weeks=["2021-01-01", "2021-02-01"])


def test_a_skipped_week_is_missing():
    panel = build(counts=dated("2020-03-02", "2020-03-16"))
    assert_array_equal(panel.grid("count"), [[1, np.nan, 1]])
    assert "no row for the week of 2020-03-09" in notes(panel)


def test_all_weeks_share_a_weekday():
    message = refusal(counts=dated("2020-03-02", "2020-03-09", "2020-03-17"))
    assert "on a Monday, but not '2020-03-17' (row 3)" in message
    assert "'2020-03-01'" in refusal(counts=dated("2020-03-02"), covariates=[dated("2020-03-01")])


@pytest.mark.parametrize("typo", ["1020-03-06", "9020-03-06", "2009-03-16", "2026-03-16"])
def test_a_mistyped_year_is_refused(typo):
    message = refusal(counts=dated("2020-03-02", "2020-03-09", typo))
    assert "mistyped year" in message
    assert f"'{typo}' (row 3)" in message


def test_too_many_weeks_or_cells_are_refused():
    assert "5,300 weeks" in refusal(counts=dated("2020-03-02"), covariates=[dated("1820-03-06")])
    years = pd.date_range("1940-01-01", periods=80, freq="364D")
    counts = one_period(map(str, range(30_000)), week=np.resize(years, 30_000))
    assert "100,000,000 cells" in refusal(counts=counts)


def test_iso_week_53():
    panel = build(counts=dated("2020-W52", "2020-W53", "2021-W01"))
    assert days(panel) == ["2020-12-21", "2020-12-28", "2021-01-04"]
    assert "'2021-W53' (row 2)" in refusal(counts=dated("2021-W52", "2021-W53"))


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d", "%m/%d/%y"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y-%m-%dT00:00:00+01:00", "%d/%m/%Y 00:00"),
    ],
)
def test_spellings_of_dates(form):
    weeks = pd.to_datetime(["2020-03-09", "2020-03-16"])
    for declared in (None, form.replace("00:00", "%H:%M", 1)):
        panel = build(counts=dated(*weeks.strftime(form)), date_format=declared)
        assert days(panel) == ["2020-03-09", "2020-03-16"]


def test_day_and_month_are_never_guessed():
    counts = dated("02/03/2020", "09/03/2020")
    assert "could be 2020-03-02 or 2020-02-03" in refusal(counts=counts)
    assert days(build(counts=counts, date_format="%d/%m/%Y")) == ["2020-03-02", "2020-03-09"]
    assert "not a date" in refusal(counts=dated("16/03/2020", "03/23/2020"))
    assert "not a date" in refusal(counts=dated("16/03/2020"), date_format="%m/%d/%Y")


@pytest.mark.parametrize("week", [10, 202011, 43892, "", "2020-02-30"])
def test_what_is_not_a_date_is_refused(week):
    assert f"'{week}' (row 1)" in refusal(counts=dated(week, "2020-03-09"))


@pytest.mark.parametrize("system", ["iso", "mmwr"])
def test_numbered_weeks_follow_their_definition_over_decades(system):
    starts = pd.date_range("1995-01-01", periods=1700, freq="W-MON" if system == "iso" else "W-SUN")
    # A week belongs to the year of its middle day.
    middle = starts + pd.Timedelta(days=3)
    counts = dated(*(middle.day_of_year + 6) // 7).assign(year=middle.year)
    assert list(build(counts=counts, week_system=system).weeks) == list(starts)


@pytest.mark.parametrize(
    "weeks", [("202053", "202101"), ("2020-53", "2021-1"), ("53/2020", "1/2021"), (53, 54)]
)
def test_spellings_of_numbered_weeks(weeks):
    panel = build(counts=dated(*weeks), week_system="ISO", year=2020)
    assert days(panel) == ["2020-12-28", "2021-01-04"]
    assert "`week_system: iso`" in refusal(counts=dated(*weeks), year=2020)


def test_week_numbers_need_the_right_year():
    assert "`year: 2020`" in refusal(counts=dated(1, 2), week_system="iso")
    assert "start again at 1" in refusal(counts=dated(51, 52, 1), week_system="iso", year=2019)
    season = dated("Nov", "Dec", "Jan").assign(year=2019)
    assert "not all are of 2019" in refusal(counts=season, period="month")
    assert build(counts=season.assign(year=[2019, 2019, 2020]), period="month").shape == (1, 3)
    assert "2021 has no such ISO week" in refusal(counts=dated(53), week_system="iso", year=2021)


def test_numbered_weeks_can_be_dated_by_their_last_day():
    panel = build(counts=dated("2021-W01"), week_system="mmwr", week_ends="Saturday")
    assert days(panel) == ["2021-01-09"]


@pytest.mark.parametrize(
    "months",
    [
        *(("2020-12", "2021-01"), ("Dec 2020", "January 2021"), ("2020M12", "2021M01")),
        *(("Dec-20", "Jan-21"), ("2020-12-31", "2021-01-31"), ("12/2020", "1/2021")),
    ],
)
def test_spellings_of_months(months):
    panel = build(counts=dated(*months).rename(columns={"week": "Month"}), period="month")
    assert days(panel) == ["2020-12-01", "2021-01-01"]
    assert list(panel.weeks_after(2).strftime("%Y-%m-%d")) == ["2021-02-01", "2021-03-01"]


def test_days_are_periods_too():
    counts = dated("2020-02-28", "2020-03-01").rename(columns={"week": "date"})
    assert_array_equal(build(counts=counts, period="day").grid("count"), [[1, np.nan, 1]])


def test_a_spreadsheets_day_numbers_are_read_only_when_declared():
    assert days(build(counts=dated(43892), date_format="excel")) == ["2020-03-02"]
    assert "`date_format: excel`" in refusal(counts=dated(43892))
