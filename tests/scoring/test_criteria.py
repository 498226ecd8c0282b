from types import SimpleNamespace

import numpy as np
import pytest

from covidst_dist.core.panel import Panel
from covidst_dist.core.posterior import Cavities, Draws, Marginals
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.observations import Observations
from covidst_dist.scoring.criteria import pointwise
from tests.maps import path


def test_the_worked_example_of_three_draws():
    panel = Panel.from_arrays(path(2), [0, 3], expected=np.ones(2))
    eta = np.log([[0.5, 2], [1, 3], [2, 5]])
    # Cavities of no width, one at each draw, make the leave-one-out score the harmonic mean.
    cavities = [Cavities(1 / 3, draw, np.full(2, 1e-12), 0.0) for draw in eta]
    marginals = Marginals(eta.mean(axis=0), eta.std(axis=0))
    posterior = SimpleNamespace(
        predictor=marginals, cavities=cavities, observed=Draws(eta, np.zeros(3))
    )
    scores = pointwise(Observations(LIKELIHOODS["poisson"], panel), posterior)
    expected = {
        "p_dic": 0.785535,
        "dic": 6.566659,
        "dic3": 6.161618,
        "mspe": 2 * 3.958333333,
        "waic": 6.251402,
        "ls": 3.107922,
        "dss_in_sample": 2.926525,
    }
    assert {name: scores[name].sum() for name in expected} == pytest.approx(expected, abs=1e-6)
