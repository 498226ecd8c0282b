import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.data.samples import build, notes, refusal, weekly
from tests.shared_data import DATA, needs_data

GENOMES = {"found": "delta", "sequenced": "all"}


def test_cases_are_scaled_by_the_share_and_missing_without_one():
    counts = weekly([100, 10, 7, 9], delta=[1, 2, 0, None], all=[30, 3, 0, None])
    panel = build(counts=counts, variant=GENOMES)
    assert_array_equal(panel.grid("count"), [[3, 7, np.nan, np.nan]])
    assert_array_equal(panel.grid("all_cases"), [[100, 10, 7, 9]])
    assert "missing: 2 cells" in notes(panel)
    assert "fewer than 10 genomes in 1 cell" in notes(panel)
    strict = build(counts=counts, variant=GENOMES | {"fewest": 10})
    assert_array_equal(strict.grid("count"), [[3, np.nan, np.nan, np.nan]])


def test_a_suppressed_count_has_its_range_scaled():
    counts = weekly(["<5", "<5", "20"], part=[0.5, 0.1, 1])
    panel = build(counts=counts, variant={"share": "part"}, suppressed={"<5": [0, 4]})
    assert_array_equal(panel.grid("count"), [[np.nan, 0, 20]])
    assert_array_equal(panel.grid("count_upper"), [[2, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("count", "share", "message"), [(5, 40, "between 0 and 1"), (-1, 0.1, "negative counts")]
)
def test_faults_are_not_scaled_away(count, share, message):
    assert message in refusal(counts=weekly([count], part=share), variant={"share": "part"})


@needs_data
def test_delta_cases_of_the_us_states():
    panel = build(
        DATA / "us_states",
        counts="counts.csv",
        covariates="areas.csv",
        weeks=["2021-05-24", "2021-08-09"],
        variant={"found": "delta_sequences", "sequenced": "sequences"},
        standardise="weekly",
    )
    assert_array_equal(panel.grid("count"), panel.grid("delta_cases"))
    assert np.nansum(panel.grid("count")) == 3_095_800
    assert pd.isna(panel.grid("count")).sum() == 1
