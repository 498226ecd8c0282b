import re
from types import SimpleNamespace

import numpy as np
import pandas as pd

from covidst_dist.core.fit import Fit
from covidst_dist.report.page import render
from tests.report.sketches import cell, results_of, strip_of_squares

HOSTILE = "<b>x</b>"


def grid_of_groups(*, has_winner=True):
    """Two and three groups by lag 1 and 2. The cells with three have not converged."""
    panel = strip_of_squares(np.ones((3, 4)))
    settings = {
        f"{s}, {lag}": {"coefficient_clusters": s, "lag": lag} for s in (2, 3) for lag in (1, 2)
    }
    ranks = (1, 2, None, None) if has_winner else (None,) * 4
    rows = [
        cell(name, rank, dic3=1000.0 + i, mpl=-500.0 - i, seconds=1.0)
        for i, (name, rank) in enumerate(zip(settings, ranks, strict=True))
    ]
    plan = SimpleNamespace(cells=[SimpleNamespace(name=n, settings=s) for n, s in settings.items()])
    results = results_of(panel, cells=rows, effects=[(HOSTILE, 0.1, 0.1), ("y", 0, 0.1)], plan=plan)
    results.grid_keys = ["coefficient_clusters", "lag"]
    results.comparison = results.comparison.join(pd.DataFrame(settings.values()).astype(str))

    paths = np.log(2) * np.eye(2)[..., None] * np.ones(4)
    stored = results.fit("").dataset.assign_coords(group=[1, 2], covariate=[HOSTILE, "y"])
    stored["cluster"] = "area", [1, 1, 2]
    stored["membership"] = ("area", "group"), [[1, 0], [0.6, 0.4], [0.05, 0.95]]
    stored["inclusion"] = ("group", "covariate"), [[0.97, 0.12], [0.31, 0.88]]
    stored["occupied_groups"] = "group", [0.0, 1.0]
    for end, shift in {"mean": 0, "q025": -np.log(2), "q975": np.log(2)}.items():
        stored[f"path_{end}"] = ("group", "covariate", "week"), paths + shift
        stored[f"overall_effect_{end}"] = stored[f"path_{end}"].mean("week")
    results.fit = lambda name: Fit(
        stored.assign_attrs(
            model=stored.attrs["model"] | settings[name],
            diagnostics={"converged": has_winner and name.startswith("2")},
        )
    )
    return results


def section(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page, re.DOTALL)[0]


def test_the_page_shows_the_groups_their_selection_and_only_the_selected_paths():
    page = render(grid_of_groups())
    groups = section(page, "groups")
    assert "group 1: 2 areas" in groups and "Probability of that group" in groups
    assert re.findall(r">(\d+%)</td>", groups) == ["97%", "31%", "12%", "88%"]
    assert groups.count("2.00 (1.000 to 4.00)") == groups.count('class="band"') == 2
    assert "2 of the 3 areas are at least 90% sure" in page and HOSTILE not in page


def test_the_heat_map_marks_the_winner_and_what_has_not_converged():
    dic3, mpl = section(render(grid_of_groups()), "group-grid").split("<figure>")[1:]
    assert re.findall(r">([\d,.]+(?:&dagger;)?)</td>", dic3) == [
        *("1,000.0", "1,002.0&dagger;", "1,001.0", "1,003.0&dagger;")
    ]
    assert dic3.count("outline:") == 1
    # A higher MPL is the better one, so both maps have the same colours.
    assert re.findall("#[0-9a-f]{6}", dic3) == re.findall("#[0-9a-f]{6}", mpl)


def test_the_heat_map_stays_when_no_cell_converged():
    page = render(grid_of_groups(has_winner=False))
    assert section(page, "group-grid").count("&dagger;") == 8 and 'id="groups"' not in page
