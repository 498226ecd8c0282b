from pathlib import Path

import pytest
import yaml

from tests.forecast.epidemics import run_here
from tests.shared_data import DATA, needs_data

CONFIG = Path(__file__).resolve().parents[2] / "configs" / "uppsala.yaml"


@needs_data
def test_the_papers_figures_return_and_our_model_betters_them(tmp_path, monkeypatch):
    """The trees and the ensemble take minutes, and are in benchmarks/forecasts.py."""
    monkeypatch.setenv("COVIDST_DATA", str(DATA))
    sweep = yaml.safe_load(CONFIG.read_text())
    sweep["forecast"]["forecasters"] = ["naive", "gaussian_bym", "bayes"]
    scores = run_here(sweep, tmp_path).forecast_scores.set_index("forecaster")
    assert (scores["weeks"] == 33).all()
    # One week's published shares are not quite its counts over its tests.
    assert scores.loc["naive", "rmse"] == pytest.approx(0.04579, abs=1e-5)
    assert round(scores.loc["gaussian_bym", "rmse"], 3) == 0.040
    assert scores.loc["bayes", "rmse"] < 0.039
    assert 0.92 < scores.loc["bayes", "coverage_95"] < 0.98
