from itertools import product

import numpy as np
import pytest

from covidst_dist.analysis.kmeans import best_partition, elbow
from tests.analysis.made_up import path_panel, ranked_study, run, stated_fit


def hotspots(mean, sd=0.1, **options):
    study = ranked_study(path_panel(np.ones(mean.shape)), best=stated_fit(mean, sd))
    return run("hotspots", study, **options)


@pytest.mark.parametrize("seed", range(3))
def test_restarts_find_the_partition_of_an_exhaustive_search(seed):
    points = np.random.default_rng(seed).normal(size=(7, 2))
    least = min(
        sum(points[labels == k].var(axis=0).sum() * (labels == k).sum() for k in set(labels))
        for labels in map(np.array, product(range(3), repeat=7))
    )
    found = best_partition(points, 3, 30, np.random.default_rng(0))
    assert found.within_ss == pytest.approx(least)


def test_the_elbow_is_farthest_below_the_chord():
    assert elbow(np.array([100, 60, 30, 25, 22, 20])) == 3


def test_each_block_finds_its_own_levels_whatever_the_wave():
    level = np.repeat([0, 1, 2], 20)
    risk = np.column_stack([1 + level] * 4 + [3 - level] * 3)
    noise = np.random.default_rng(0).normal(0, 0.02, risk.shape)
    tables = hotspots(np.log(risk) + noise + [0, 5, -3, 2, 9, 0, 1], 0.02, weeks=4)
    assert list(tables["hotspots"]["cluster"]) == [*(1 + level), *(3 - level)]
    clusters = tables["hotspot_clusters"]
    assert list(clusters["end"].dt.strftime("%m-%d").unique()) == ["01-27", "02-17"]
    assert list(clusters["surely_high_share"][[0, 2, 3, 5]]) == [0, 1, 0, 1]
    assert clusters["estimate"][2] / clusters["estimate"][0] == pytest.approx(3, rel=0.02)
    # The z-scores of each week have a sum of squares equal to the number of areas.
    assert tables["hotspot_elbow"]["within_ss"][0] == pytest.approx(60 * 4)


def test_noise_gets_clusters_but_no_sure_area():
    tables = hotspots(np.random.default_rng(0).normal(0, 0.01, (40, 3)), clusters=4)
    assert list(tables["hotspot_clusters"]["cluster"]) == [1, 2, 3, 4]
    assert not tables["hotspots"]["surely_high_share"].any()


@pytest.mark.parametrize(("mean", "expected"), [([0, 0, 0], [1, 1, 1]), ([1, 0, 1], [2, 1, 2])])
def test_there_are_no_more_clusters_than_kinds_of_area(mean, expected):
    assert list(hotspots(np.array(mean)[:, None])["hotspots"]["cluster"]) == expected
