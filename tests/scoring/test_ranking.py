import numpy as np
import pytest

from covidst_dist.core.fit import Fit
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.ranking import rank
from tests.maps import lattice, simulated, with_columns


@pytest.fixture(scope="module")
def panel():
    return simulated(Model(space="bym2"), lattice(14), expected=30).panel


@pytest.fixture(scope="module")
def fits(panel):
    return {space: evaluate(Model(space=space), panel) for space in ("none", "bym", "bym2")}


def test_near_equals_tie_and_a_wrong_model_does_not(fits):
    table = rank(fits)
    assert table["tied"].tolist() == [False, True, True]
    assert table.loc["none", "rank"] == 3
    best = fits[table["rank"].idxmin()].dataset["pointwise_ls"]
    gaps = (fits["none"].dataset["pointwise_ls"] - best).values
    assert table.loc["none", "ls_gap"] == pytest.approx(gaps.sum())
    assert table.loc["none", "ls_gap_se"] == pytest.approx(np.sqrt(196 * gaps.var(ddof=1)))


def test_densities_other_counts_and_failures_are_never_ranked(fits, panel):
    fewer = with_columns(panel, count=np.where(np.eye(196, 1), np.nan, panel.grid("count")))
    failure = {"status": "failed", "problems": ["It broke."]}
    table = rank(
        {
            "density": evaluate(Model(likelihood="gaussian"), panel),
            "failed": Fit(fits["bym2"].dataset.assign_attrs(verdict=failure)),
            "fewer": evaluate(Model(space="bym2"), fewer),
            **fits,
        }
    )
    assert table["rank"].isna().tolist() == [True] * 3 + [False] * 3
    assert "density" in table.loc["density", "note"]
    assert "other observations" in table.loc["fewer", "note"]


def test_nothing_to_rank():
    assert rank({}).empty
