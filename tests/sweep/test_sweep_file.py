from datetime import date

import pandas as pd
import pytest

from covidst_dist import InputError
from covidst_dist.sweep.grid import expand
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.settings_file import read_yaml
from covidst_dist.sweep.sweep_file import read_sweep
from tests.sweep.study import in_memory


def planned(**settings):
    return prepare(read_sweep(in_memory(**settings)))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"gird": {}}, "Did you mean 'grid'"),
        ({"model": {"spcae": "iid"}}, "Did you mean 'space'"),
        ({"grid": {"space": ["iid", "bym3"]}}, "cell space=bym3.*Did you mean 'bym"),
        ({"grid": {"space": []}}, "'space' has no values"),
        ({"grid": ["space"]}, "'grid.0'"),
        ({"grid": {"covariates": ["x", "y"]}}, "'y'"),
        ({"grid": {"lag": list(range(400)), "draws": list(range(400))}}, "160,000 cells.*100,000"),
        ({"analyses": ["risk_class"]}, "Did you mean 'risk_classes'"),
        ({"seed": -1}, "'seed'"),
        ({"held_out": "thining"}, "Did you mean 'thinning'"),
        ({"held_out": {"fold": 3}}, "Did you mean 'folds'"),
        ({"held_out": {"folds": 1}}, "'held_out.folds'"),
        ({"held_out": {"scheme": "cells", "weeks": 2}}, "only with 'scheme: last_weeks'"),
        ({"held_out": {"scheme": "last_weeks", "weeks": 6}}, "leaves no count"),
    ],
)
def test_a_fault_is_refused_with_its_remedy(settings, said):
    with pytest.raises(InputError, match=said):
        planned(**settings)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"grid:\n  space: [iid]\n  space: [bym]\n", "'space' is repeated on line 3"),
        (b"grid: [", "not valid YAML"),
        (b"first: 2021-02-30", "not valid YAML"),
        (b"title: \xff", "not valid YAML"),
        (b"title: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (b"grid: &a [*a]", "not valid YAML"),
        (b"", "key: value"),
    ],
)
def test_broken_yaml_is_refused(tmp_path, text, said):
    (tmp_path / "sweep.yaml").write_bytes(text)
    with pytest.raises(InputError, match=said):
        read_yaml(tmp_path / "sweep.yaml")


def test_yaml_values_mean_what_they_look_like(tmp_path):
    (tmp_path / "sweep.yaml").write_text("a: [04701, NO, 1:30:00, 5e-4, -99, true, 2021-01-04]")
    expected = ["04701", "NO", "1:30:00", 0.0005, -99, True, date(2021, 1, 4)]
    assert read_yaml(tmp_path / "sweep.yaml") == {"a": expected}


def test_blocks_are_a_union_that_names_each_model_once():
    blocks = [{"space": ["none", "iid"]}, {"space": "iid", "time": ["none", ["rw1", "iid"]]}]
    assert [point.name for point in expand({}, blocks)] == [
        "space=none, time=none",
        "space=iid, time=none",
        "space=iid, time=[rw1, iid]",
    ]


def test_a_grid_over_priors_keeps_them_as_typed_and_asks_for_their_comparison():
    plan = planned(model={"space": "iid"}, grid={"prior": ["pc", {"gamma": [0.5, 0.0005]}]}).plan
    assert [cell.grid["prior"] for cell in plan.cells] == ["pc", "{gamma: [0.5, 0.0005]}"]
    assert plan.analyses == ["prior_sensitivity"]


def test_all_cells_lose_the_weeks_that_the_longest_lag_cannot_fit():
    prepared = planned(model={"covariates": ["x"]}, grid={"lag": [0, 2]})
    assert prepared.panel.weeks[0] == pd.Timestamp("2021-01-18")
    assert "2021-01-18" in prepared.plan.notes[0]


def test_later_weeks_are_read_only_for_an_analysis_that_needs_them():
    sweep = in_memory()
    sweep["data"]["weeks"] = ["2021-01-11", "2021-01-25"]
    assert prepare(read_sweep(sweep)).full_panel is None
    prepared = prepare(read_sweep(sweep | {"analyses": ["later_weeks"]}))
    assert (prepared.panel.shape, prepared.full_panel.shape) == ((12, 3), (12, 5))
