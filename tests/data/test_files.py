"""Files as people save them give the result of the clean file, or a message with the remedy."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from covidst_dist.data import limits
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.store import panel_digest
from tests.data.samples import build, one_period, refusal

CLEAN = """\
area,week,count,population,heat
Åre,2020-03-09,1200,50000,-1.5
Åre,2020-03-16,7,50000,2.125
Örby,2020-03-09,0,900,1234.5
Örby,2020-03-16,,900,4
"""
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)
SAVED_OTHERWISE = {
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1234.5", '"1,234.5"'),
    "thousands spaces": CLEAN.replace("50000", "50\u00a0000"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Cases by area, week\nSource:,registry\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nÖ", "\n,,,,\n \nÖ"),
    "header case": f"{HEADER.upper()}\n{BODY}",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "unnamed index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "total row": CLEAN + "Total,,1207,,\n",
    "decomposed accents": CLEAN.replace("Å", "A\u030a", 1),
    "minus sign": CLEAN.replace("-1.5", "\u22121.5"),
    "NA": CLEAN.replace(",,", ",NA,"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="counts.csv", encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text", [CLEAN, *SAVED_OTHERWISE.values()], ids=["clean", *SAVED_OTHERWISE]
)
def test_the_way_of_saving_plays_no_part(saved, text):
    panel = build(counts=saved(text), used=["heat"])
    assert list(panel.areas) == ["Åre", "Örby"]
    assert panel.grid("heat").tolist() == [[-1.5, 2.125], [1234.5, 4]]
    assert panel.grid("count")[0].tolist() == [1200, 7]
    assert panel_digest(panel) == panel_digest(build(counts=saved(CLEAN, "clean.csv.gz")))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_stated(saved, encoding):
    path = saved(CLEAN, encoding=encoding)
    assert f"`encoding: {encoding}`" in refusal(counts=path)
    assert build(counts=path, encoding=encoding).areas[0] == "Åre"
    assert build(counts={"path": path, "encoding": encoding}).areas[0] == "Åre"


@pytest.mark.parametrize(
    ("row", "readings"),
    [("A;1;1.234", {".": 1.234, ",": 1234}), ("A;1;1,234", {".": 1234, ",": 1.234})],
)
def test_an_ambiguous_mark_must_be_stated(saved, row, readings):
    path = saved(f"area;count;population\n{row}\n")
    assert "(line 2) could hold a decimal mark or a thousands separator" in refusal(counts=path)
    for decimal, number in readings.items():
        assert build(counts=path, decimal=decimal).grid("population") == number


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=2), st.sampled_from([".,", ",."])
)
def test_grouped_numbers_keep_their_value(cents, marks):
    values = [amount / 100 for amount in cents]
    texts = [f"{value:,.2f}".translate(str.maketrans(".,", marks)) for value in values]
    assert build(counts=one_period("AB", x=texts)).dataset["x"].values.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows"),
        (HEADER, "has no rows"),
        (CLEAN.replace("-1.5", "-1,5"), "line 2: the header has 5 columns but this line has 6"),
        (CLEAN + "Örby,2020-03-23", "line 6: the header has 5 columns but this line has 2"),
        (CLEAN.replace("-1.5", '"-1.5'), "Check its quotes"),
        (CLEAN.replace("heat", "Count"), "column 'count': two columns have this name"),
        (CLEAN.replace("area", "place"), "Its columns are: place, week"),
        (CLEAN.replace("Örby", "", 1), "an id is blank: '' (line 4)"),
    ],
)
def test_a_broken_table_is_refused(saved, text, message):
    assert message in refusal(counts=saved(text))


def test_unreadable_files_are_refused(saved, tmp_path, monkeypatch):
    assert "does not exist" in refusal(tmp_path, counts="absent.csv")
    assert "cannot be read" in refusal(counts=tmp_path)
    assert "Save it as CSV" in refusal(counts=saved(CLEAN, "counts.rds"))
    packed = saved(CLEAN, "counts.csv.gz")
    packed.write_bytes(packed.read_bytes()[:30])
    assert "cannot be read" in refusal(counts=packed)
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 20)
    assert "past the limit of 20 bytes" in refusal(counts=saved(CLEAN))


def test_paths_take_variables_from_the_environment(saved, tmp_path, monkeypatch):
    saved(CLEAN)
    monkeypatch.delenv("MY_DATA", raising=False)
    assert "export MY_DATA=" in refusal(counts="${MY_DATA}/counts.csv")
    monkeypatch.chdir(tmp_path.parent)
    monkeypatch.setenv("MY_DATA", tmp_path.name)
    assert build(tmp_path / "configs", counts="${MY_DATA}/counts.csv").shape == (2, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph": "quen"}, "Did you mean 'queen'"),
        ({"areas": {"path": "a.gpkg", "layr": "x"}}, "Did you mean 'layer'"),
        ({"areas": 3}, "Give the path of one file"),
        ({"covariate": []}, "Extra inputs"),
        ({"weeks": ["2020-02-01", "2020-01-01"]}, "ends before it starts"),
        ({"suppressed": {"": [2, 0]}}, "Write .least, most."),
        ({"suppressed": {"x": [0, 2]}, "missing": ["x"]}, "both"),
        ({"encoding": "utf-9"}, "Did you mean 'utf-8'"),
        ({"strata": {"population": "p.csv"}}, "Give the tables"),
        ({"graph": "rook", "snap": 1}, "queen"),
    ],
)
def test_meaningless_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        DataSettings(counts="counts.csv", **settings)
