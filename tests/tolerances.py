"""How near the fast engine must come to a sampler."""

import numpy as np


def assert_criteria_near(ours, theirs, slack=1):
    for name in ("dic", "waic", "ls"):
        assert abs(ours[name] - theirs[name]) <= slack * max(2, 5e-4 * abs(theirs[name])), (
            name,
            ours[name],
            theirs[name],
        )


def assert_coefficients_near(ours, theirs, slack=1):
    ours, theirs = ours.set_index("term"), theirs.set_index("term")
    assert set(ours.index) == set(theirs.index)
    assert ((ours["mean"] - theirs["mean"]) / theirs["sd"]).abs().max() <= 0.1 * slack
    assert (ours["sd"] / theirs["sd"] - 1).abs().max() <= 0.05 * slack


def assert_hyperparameters_near(ours, theirs, slack=1):
    ours, theirs = ours.set_index("name"), theirs.set_index("name")
    assert set(ours.index) == set(theirs.index)
    gaps = (ours["median"] - theirs["median"]).abs() / (theirs["q975"] - theirs["q025"])
    assert (gaps <= 0.15 * slack).all(), gaps


def assert_risks_near(fit, mean, sd, slack=1):
    assert root_mean_square((fit.dataset["log_risk_mean"] - mean) / sd) <= 0.05 * slack
    assert root_mean_square(fit.dataset["log_risk_sd"] / sd - 1) <= 0.05 * slack


def root_mean_square(values):
    return float(np.sqrt(np.mean(np.asarray(values) ** 2)))
