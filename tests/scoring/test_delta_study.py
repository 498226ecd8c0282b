from pathlib import Path

import numpy as np
import pytest

from covidst_dist.data.expected import with_expected
from covidst_dist.sweep.prepare import prepare
from covidst_dist.sweep.sweep_file import read_sweep
from tests.shared_data import DATA, needs_data

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


@needs_data
@pytest.mark.parametrize(("name", "cells"), [("", 22), ("_variants", 7), ("_priors", 3)])
def test_the_sweeps_hold_out_cells_and_standardise_each_split_within_weeks(
    name, cells, monkeypatch
):
    monkeypatch.setenv("COVIDST_DATA", str(DATA))
    prepared = prepare(read_sweep(CONFIGS / f"us_delta{name}.yaml"))
    plan, panel = prepared.plan, prepared.panel
    assert len(plan.cells) == cells and plan.learns_structure
    assert panel.shape == (49, 12) and np.nansum(panel.grid("count")) == 3_095_800

    training = with_expected(plan.splits[0].training(panel))
    seen, expected = training.grid("count"), training.grid("expected")
    assert np.isnan(seen).sum() > 100
    assert np.allclose(expected.sum(axis=0, where=~np.isnan(seen)), np.nansum(seen, axis=0))
