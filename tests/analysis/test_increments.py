import numpy as np
import pytest
import statsmodels.api as sm

from covidst_dist.analysis.registry import check_analyses, parse_analyses
from covidst_dist.core.errors import InputError
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.analysis.made_up import path_panel, ranked_study, run

RNG = np.random.default_rng(0)
INCOME, AIR = RNG.normal(40, 8, 60), RNG.normal(9, 2, 60)
COUNT = RNG.poisson(200 * np.exp(0.1 * AIR - 0.02 * INCOME))
PANEL = path_panel(
    COUNT, expected=np.full(60, 200.0), income=INCOME, air=AIR, rain=-AIR, side=["a", "b"] * 30
)


def test_effects_match_a_regression_on_the_raw_columns():
    fit = evaluate(Model(covariates=["income", "air"]), PANEL)
    table = run("increments", ranked_study(PANEL, best=fit), income=10, rain=1)["increments"]
    design = sm.add_constant(np.column_stack([INCOME, AIR]))
    glm = sm.GLM(COUNT, design, sm.families.Poisson()).fit()
    truth = np.column_stack([glm.params, glm.conf_int()])[1:] * [[10], [AIR.std(ddof=1)]]
    np.testing.assert_allclose(table[["estimate", "q025", "q975"]][:2], np.exp(truth), rtol=1e-3)
    assert list(table["stated"]) == [True, False, True]
    assert table["note"][2] == "Not in the best model."


@pytest.mark.parametrize(("column", "message"), [("side", "holds text"), ("rain", "of no model")])
def test_an_increment_that_fits_no_coefficient_is_refused(column, message):
    cells = {"only": Model(covariates=["air", "side"]).settings()}
    with pytest.raises(InputError, match=message):
        check_analyses(parse_analyses([{"increments": {column: 1}}]), PANEL, cells=cells)
