import numpy as np
import pytest

from covidst_dist.core.panel import Panel
from covidst_dist.scoring.rate_errors import held_out_errors, rate_errors
from covidst_dist.scoring.splits import Split
from tests.maps import path, with_columns

COUNT = [[4, np.nan], [0, 10]]
PREDICTED = np.array([[7.0, 99], [8, 10]])


@pytest.mark.parametrize(
    "columns",
    [
        {"population": [100, 200], "trials": [11, 12], "expected": [1, 2]},
        {"trials": [100, 200], "expected": [1, 2]},
        {"expected": [100, 200]},
    ],
)
def test_errors_of_rates_over_the_known_counts(columns):
    errors = rate_errors(Panel.from_arrays(path(2), COUNT, **columns), PREDICTED)
    assert errors == pytest.approx({"rmse": 0.05 / 3**0.5, "mae": 0.07 / 3, "cells": 3})


def test_only_the_chosen_cells_are_scored():
    panel = Panel.from_arrays(path(2), COUNT, population=[100, 200])
    first_area = np.array([[True], [False]])
    assert rate_errors(panel, PREDICTED, first_area) == {"rmse": 0.03, "mae": 0.03, "cells": 1}
    nothing = rate_errors(panel, PREDICTED, np.isnan(COUNT))
    assert nothing["cells"] == 0 and np.isnan(nothing["rmse"])


def test_held_out_errors_are_those_of_the_hidden_cells():
    panel = Panel.from_arrays(path(2), COUNT, population=[100, 200])
    split = Split("last_weeks", 0, 1, 1, 0)
    errors = held_out_errors(panel, split, split.training(panel), PREDICTED + 2)
    assert errors == {"held_out_rmse": 0.01, "held_out_mae": 0.01, "held_out_cells": 1}


def test_under_thinning_the_true_rate_errs_by_the_poisson_noise_of_the_held_out_part():
    mean = np.full((20_000, 1), 50.0)
    panel = Panel.from_arrays(path(20_000), np.random.default_rng(1).poisson(mean), expected=mean)
    panel = with_columns(panel, population=np.full(20_000, 1000))
    split = Split("thinning", 0, 5, 0, 0)
    training = split.training(panel)
    errors = held_out_errors(panel, split, training, training.grid("expected"))
    assert errors["held_out_rmse"] == pytest.approx(10**0.5 / 200, rel=0.02)
