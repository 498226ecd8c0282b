"""Settings, covariates, lags and the identity of a fit."""

import numpy as np
import pytest

from covidst_dist.core.errors import InputError
from covidst_dist.core.graph import Graph
from covidst_dist.model.check import check, fit_id, weeks_lost_to_lag
from covidst_dist.model.spec import Model
from tests.maps import blank_panel, path, with_columns


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"spce": "bym2"}, "Did you mean 'space'"),
        ({"space": "bym3"}, "Did you mean 'bym"),
        ({"interaction": "iv"}, "Did you mean 'IV'"),
        ({"space": ["iid", "icar"]}, "list them in `grid`"),
        ({"time": ["rw1", "rw1"]}, "repeats"),
        ({"lag": -1}, "whole number"),
        ({"lag": 1.5}, "whole number"),
        ({"covariates": ["count"]}, "itself"),
        ({"prior": {"pc": [1, 2]}}, r"P\(sd > U\)"),
        ({"prior": "gamma"}, "shape, rate"),
        ({"prior": {"space_ph": "uniform"}}, "Did you mean 'space_phi'"),
        ({"prior": {"space_sd": "uniform"}}, "Did you mean 'uniform_sd'"),
        ({"prior": {"time_rho": {"pc": [0, 0.5]}}}, "above sqrt"),
    ],
)
def test_bad_settings_are_refused_with_the_remedy(settings, words):
    with pytest.raises(InputError, match=words):
        Model.from_settings(settings)


def test_settings_give_the_model_again():
    model = Model(covariates="x", time=["iid", "rw2"], prior={"gamma": [1, 1]})
    assert Model.from_settings(model.settings()) == model


@pytest.mark.parametrize(
    ("model", "graph", "weeks", "words"),
    [
        (Model(time="rw1"), path(4), 1, "at least 2 weeks"),
        (Model(time="rw2"), path(4), 2, "at least 3 weeks"),
        (Model(interaction="I"), path(4), 1, "at least 2 weeks"),
        (Model(space="icar"), Graph(4, []), 1, "needs neighbours"),
        (Model(interaction="III"), Graph(4, []), 3, "needs neighbours"),
        (Model(likelihood="binomial"), path(4), 1, "trials"),
        (Model(covariates=["xx"]), path(4), 1, "Did you mean 'x'"),
        (Model(solver="block"), path(4), 1, "needs a `time` term"),
    ],
)
def test_a_meaningless_cell_is_refused(model, graph, weeks, words):
    with pytest.raises(InputError, match=words):
        check(model, blank_panel(graph, weeks))


def test_numbers_are_standardised_over_areas_and_indicators_are_not():
    panel = with_columns(
        blank_panel(path(4), 3),
        age=np.array([10.0, 20, 30, 60]),
        flag=np.array([0.0, 1, 1, 0]),
        region=np.array(["west", "east", "west", "west"], dtype=object),
    )
    fixed = check(Model(covariates=["age", "flag", "region"]), panel)[1]
    assert fixed.terms == ["intercept", "age", "flag", "region[west]"]
    sd = np.std([10, 20, 30, 60], ddof=1)
    assert fixed.increments == pytest.approx([1, sd, 1, 1])
    expected = [[1, -20 / sd, 0, 1], [1, -10 / sd, 1, 0], [1, 0, 1, 1], [1, 30 / sd, 0, 1]]
    np.testing.assert_allclose(fixed.matrix, np.tile(expected, (3, 1)))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda x: np.where(np.arange(5) == 3, np.nan, x), "'other' has no value for area 3"),
        (lambda x: 0 * x + 7, "one value only"),
        (lambda x: 2 * x + 1, "x, other determine one another"),
    ],
)
def test_a_useless_covariate_is_refused_by_name(other, words):
    panel = blank_panel(path(5))
    panel = with_columns(panel, other=other(panel.dataset["x"].values))
    with pytest.raises(InputError, match=words):
        check(Model(covariates=["x", "other"]), panel)


def test_a_lag_reads_earlier_weeks_and_loses_only_those_without_any():
    whole = blank_panel(path(3), 8)
    later = whole.without_first_weeks(1).without_first_weeks(1)
    lost = [weeks_lost_to_lag(Model(covariates=["x", "z"], lag=lag), later) for lag in range(5)]
    assert lost == [0, 0, 0, 1, 2]
    np.testing.assert_array_equal(later.grid("z", 2), whole.grid("z")[:, :6])
    np.testing.assert_array_equal(later.grid("x", 2), whole.grid("x")[:, :6])


def test_a_fit_id_changes_with_all_that_the_fit_sees_and_nothing_else():
    model, panel = Model(covariates=["x"], space="icar"), blank_panel(path(5), 2)
    x = panel.dataset["x"].values
    others = [
        (Model(covariates=["x"], space="bym2"), panel, 0),
        (model, panel, 1),
        (model, with_columns(panel, count=np.eye(5, 2)), 0),
        (model, with_columns(panel, expected=2 * panel.grid("expected")), 0),
        (model, with_columns(panel, x=x[::-1]), 0),
        (model, with_columns(panel, x=2 * x), 0),
        (model, blank_panel(Graph(5, [(0, 1), (2, 3)]), 2), 0),
    ]
    first = fit_id(model, panel, 0)
    assert len({first, *(fit_id(*other) for other in others)}) == len(others) + 1
    assert fit_id(model, with_columns(panel, z=-panel.grid("z")), 0) == first
