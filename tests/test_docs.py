"""The manual's links resolve, and its examples are true."""

import re
from pathlib import Path

import pytest

import covidst_dist as covidst
from covidst_dist.model.terms import TIME
from covidst_dist.sweep.settings_file import read_yaml
from tests.test_starting import faults

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def prose(page):
    return re.sub("```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_the_parts_of_sweep_files_fit_the_schema(page, tmp_path):
    keys = "|".join(covidst.schema()["properties"])
    for block in blocks(page, "yaml"):
        if re.match(f"(#.*\n)*({keys}):", block):
            (tmp_path / "part.yaml").write_text(block, "utf-8")
            assert faults({"data": "panel.zarr"} | read_yaml(tmp_path / "part.yaml")) == [], block


def test_the_term_of_the_guide_recovers_a_cycle(monkeypatch):
    (example,) = (it for it in blocks(ROOT / "docs/architecture.md", "python") if "Field(" in it)
    names = {}
    exec(example, names)
    monkeypatch.setitem(TIME, "cyclic", TIME["rw1"]._replace(fields=names["fields"]))
    data = covidst.example_data(weeks=20)
    data["counts"] = data["counts"].query("area < '37040'")
    data["areas"] = data["areas"][data["areas"]["area"] < "37040"]
    curves = [
        covidst.fit({"time": time, "space": "iid"}, data).dataset["time_effect_mean"].values
        for time in ("cyclic", "rw1")
    ]
    assert curves[0] == pytest.approx(curves[1], abs=0.1)
    assert curves[0].max() > 0.7
