"""What `explore` may replace in its folder."""

import pytest

from covidst_dist import InputError
from covidst_dist.api.explore import explore
from tests.data.samples import build, weekly

PLAIN = build(counts=weekly([1, 3, 2, 5], "AB"))
WITH_COLUMN = build(counts=weekly([1, 3, 2, 5], "AB", heat=[1, 2, 4, 3]))


def test_only_an_earlier_looks_own_files_are_replaced_or_removed(tmp_path):
    tables = tmp_path / "explore_tables"
    explore(WITH_COLUMN, tmp_path)
    (tables / "vif.csv").write_text("mine")
    explore(PLAIN, tmp_path)
    assert not (tables / "correlations.csv").exists()
    with pytest.raises(InputError, match=r"vif\.csv"):
        explore(WITH_COLUMN, tmp_path)
    assert (tables / "vif.csv").read_text() == "mine"
    assert (tmp_path / "explore.html").exists()


def test_another_page_is_kept(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        explore(PLAIN, tmp_path / "report.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
