"""The page of a real sweep, whose tables have been through their CSV files."""

import numpy as np
import pandas as pd

import covidst_dist
from covidst_dist.data.example import example_map
from covidst_dist.report.page import render
from tests.report.browser import ask, needs_chromium


@needs_chromium
def test_every_map_shows_the_county_with_the_outbreak(tmp_path):
    rng, areas = np.random.default_rng(0), example_map()
    areas["x"], areas["side"] = rng.normal(size=100), rng.choice(["east", "west"], 100)
    weeks = pd.date_range("2021-01-04", periods=8, freq="7D")
    counts = areas[["area", "name"]].merge(pd.DataFrame({"week": weeks}), how="cross")
    growth = (counts.pop("name") == "Wake") * (counts["week"] - weeks[0]).dt.days / 14
    counts = counts.assign(count=rng.poisson(50 * np.exp(growth)), expected=50.0)
    sweep = {
        "data": {"counts": counts, "areas": areas, "weeks": ["2021-01-04", "2021-02-08"]},
        "model": {"covariates": ["x", "side"], "space": "iid", "time": "rw1"},
        "grid": {"interaction": ["none", "II"]},
        "analyses": [
            "risk_classes",
            "relative_risks",
            "area_trends",
            "joinpoints",
            "later_weeks",
            "overlapping_risk",
            {"risk_by_group": {"by": "side"}},
            "class_differences",
        ],
    }
    results = covidst_dist.run(sweep, tmp_path / "out", workers=1, quiet=True)
    assert results.notes == []
    page = render(results)
    assert "Highest over the whole period: Wake (37183)" in page

    assert "Risk by side in the last week, 2021-02-08" in page

    *readings, overlap, differences = ask(
        page,
        """const wake = data.names.indexOf("Wake (37183)");
        return maps.map((map) => ({
          isHighest: map.layer.value(wake) > map.layer.breaks.at(-1),
          isDrawn: map.context.getImageData(map.canvas.width / 2, 100, 1, 1).data[3] > 0,
        }));""",
        tmp_path,
    )
    assert readings == [{"isHighest": True, "isDrawn": True}] * 7
    # The outbreak is in one county, so its neighbours are not high.
    assert overlap == {"isHighest": False, "isDrawn": True}
    assert differences["isDrawn"]


def test_a_sweep_with_suppressed_counts_says_what_dropping_them_does(tmp_path):
    rng, areas = np.random.default_rng(0), example_map()
    areas = areas[["area", "geometry"]].assign(population=1e5, side=["east", "west"] * 50)
    weeks = pd.DataFrame({"week": pd.date_range("2021-01-04", periods=3, freq="7D")})
    count = pd.Series(rng.poisson([1.5, 3, 9], (100, 3)).ravel())
    counts = areas[["area"]].merge(weeks, how="cross").assign(count=count.where(count > 2, -99))
    sweep = {
        "data": {"counts": counts, "areas": areas, "suppressed": {"-99": [0, 2]}},
        "model": {"space": "iid", "time": "iid"},
        "analyses": [
            "hotspots",
            {"regional_risk": {"by": "side"}},
            "inequality",
            "suppression_bias",
        ],
    }
    results = covidst_dist.run(sweep, tmp_path / "out", workers=1, quiet=True)
    assert results.notes == []
    page = render(results)
    assert f"{(count <= 2).mean():.0%} of the counts are suppressed" in page
    assert "change the overall count per 100,000 people by +" in page
    for title in ("Clusters, 2021-01-04 to 2021-01-18", "by side", "Upper quartile over"):
        assert title in page


def test_a_sweep_with_clusters_and_restriction_is_reported_honestly(tmp_path):
    rng, areas = np.random.default_rng(0), example_map()
    areas["x"] = rng.normal(size=100)
    counts = areas[["area"]].assign(count=rng.poisson(50 * np.exp(areas["x"] / 5)), expected=50.0)
    sweep = {
        "data": {"counts": counts, "areas": areas},
        "model": {"covariates": ["x"], "space": "iid"},
        "grid": {"restricted": [False, True], "dbsc_order": ["none", 1]},
        "analyses": ["class_differences"],
    }
    results = covidst_dist.run(sweep, tmp_path / "out", workers=1, quiet=True)
    page = render(results)
    assert "The held-out log score decides" in page
    (flattered,) = (row for row in page.split("<tr>")[1:] if ">†" in row.partition("</tr>")[0])
    assert "dbsc_order=1" in flattered
    assert flattered.count(">†") >= 5
    assert "<td>restricted</td>" in page
    assert "A model here has clusters" in page
    assert "restricted=true" not in page
