import numpy as np
import pytest

from covidst_dist.inference.draws import joint_draws
from covidst_dist.inference.restricted import projection
from covidst_dist.model.check import check, fit_id
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import lattice, simulated, with_columns


def test_the_worked_example():
    design = np.column_stack([np.ones(4), [-1, 0, 1, 2]])
    assert projection(design, np.arange(1.0, 5)) @ [0.1, -0.2, 0.3, 0.5] == pytest.approx(
        [0.04, 0.22]
    )


def test_it_is_that_map_applied_to_each_draw_and_changes_nothing_else():
    ordinary, restricted = (
        Model(covariates=["x"], space="bym2", restricted=r) for r in (False, True)
    )
    # A smooth covariate competes with the spatial term.
    panel = with_columns(simulated(Model(space="bym2"), lattice(12)).panel, x=np.arange(144.0))
    plain, fit = evaluate(ordinary, panel), evaluate(restricted, panel)
    assert fit_id(ordinary, panel, 0) == fit_id(restricted, panel, 0)
    assert fit.criteria == plain.criteria

    eta = joint_draws(fit, panel, 10_000)["log_risk"].values[..., 0]
    weights = panel.grid("expected")[:, 0] * np.exp(np.median(eta, axis=0))
    draws = eta @ projection(check(ordinary, panel)[1].matrix, weights).T
    table = fit.coefficients
    np.testing.assert_allclose(table["mean"], draws.mean(axis=0), atol=0.1 * table["sd"].min())
    np.testing.assert_allclose(table["sd"], draws.std(axis=0), rtol=0.03)
    assert table["ordinary_sd"].tolist() == plain.coefficients["sd"].tolist()
    assert table["ordinary_sd"][1] > 2 * table["sd"][1]
