import numpy as np
import pytest

from covidst_dist.inference import mode
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import lattice, simulated, with_columns

PANEL = simulated(Model(space="bym2"), lattice(12), expected=30).panel


def test_the_true_model_is_sound():
    verdict = evaluate(Model(space="bym2"), PANEL).verdict
    assert (verdict.status, verdict.message) == ("ok", "")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Model(), "intervals are too narrow. Try `space: bym2`"),
        (Model(space="iid", prior={"pc": [0.05, 0.01]}), "space_sd is 0.3"),
        (Model(space="iid", prior={"uniform_sd": [0, 0.3]}), "Widen that prior"),
        (Model(space="iid", likelihood="gaussian"), "cannot tell noise_sd from"),
    ],
)
def test_a_doubtful_model_is_told_what_to_try(model, words):
    verdict = evaluate(model, PANEL).verdict
    assert verdict.status == "warning" and words in verdict.message


def test_a_category_with_no_cases_is_named():
    rare = np.arange(144) < 6
    panel = with_columns(
        PANEL,
        kind=np.where(rare, "rare", "common").astype(object),
        count=np.where(rare[:, None], 0, PANEL.grid("count")),
    )
    verdict = evaluate(Model(space="bym2", covariates=["kind"]), panel).verdict
    assert verdict.status == "warning" and "barely limit kind[rare]" in verdict.message


def test_a_covariate_missing_where_there_is_no_count_is_reported():
    first = np.arange(144) == 0
    panel = with_columns(
        PANEL,
        x=np.where(first, np.nan, PANEL.dataset["x"].values),
        count=np.where(first[:, None], np.nan, PANEL.grid("count")),
    )
    assert "lack x" in evaluate(Model(space="bym2", covariates=["x"]), panel).verdict.message


def test_a_search_that_is_cut_short_fails(monkeypatch):
    monkeypatch.setattr(mode, "_MOST_STEPS", 1)
    panel = simulated(Model(space="iid"), lattice(30), expected=300, space_sd=0.05).panel
    verdict = evaluate(Model(space="iid"), panel).verdict
    assert verdict.status == "failed" and "from the best hyperparameters" in verdict.message
