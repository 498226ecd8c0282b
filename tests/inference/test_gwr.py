import numpy as np
import pytest

from covidst_dist.inference.baselines.gwr import Gwr

NO_MGWR = "mgwr, the reference for GWR, is not installed."


def sample(size, seed=0):
    """Half of the points crowd into a town, and the slope of the first covariate drifts east."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 100, (size, 2))
    points[::2] = rng.normal(30, 4, points[::2].shape)
    design = np.column_stack([np.ones(size), rng.normal(size=(size, 2))])
    response = np.sin(points[:, 1] / 20) + design[:, 1] * points[:, 0] / 50
    return points, design, response + rng.normal(0, 0.4, size)


@pytest.mark.parametrize("seed", range(3))
def test_bandwidth_and_estimates_agree_with_mgwr(seed):
    reference = pytest.importorskip("mgwr.gwr", reason=NO_MGWR)
    search = pytest.importorskip("mgwr.sel_bw", reason=NO_MGWR)
    points, design, response = sample(300, seed)
    given = (points, response[:, None], design[:, 1:])
    neighbours = int(search.Sel_BW(*given, n_jobs=1).search())
    truth = reference.GWR(*given, neighbours, n_jobs=1).fit()
    gwr = Gwr(points, design, response)
    local = gwr.at(points, design, neighbours)
    np.testing.assert_allclose(local.coefficients, truth.params, atol=1e-9)
    np.testing.assert_allclose(local.predicted, truth.predy[:, 0], atol=1e-9)
    assert gwr.aicc(neighbours) == pytest.approx(truth.aicc, abs=1e-6)
    assert abs(gwr.bandwidth() - neighbours) <= 2
    assert gwr.aicc(gwr.bandwidth()) <= truth.aicc + 1e-6


@pytest.mark.parametrize("neighbours", [46, 200, 500])
def test_new_places_get_the_weighted_regression_of_their_neighbours(neighbours):
    points, design, response = sample(500)
    places, own, _ = sample(150, seed=1)
    places[0] = [900, -400]
    local = Gwr(points, design, response).at(places, own, neighbours)
    for at, place in enumerate(places):
        distance = np.hypot(*(points - place).T)
        radius = np.sort(distance)[neighbours - 1]
        root = np.clip(1 - (distance / radius) ** 2, 0, None)
        truth = np.linalg.lstsq(design * root[:, None], response * root)[0]
        np.testing.assert_allclose(local.coefficients[at], truth, atol=1e-4)
        assert local.predicted[at] == pytest.approx(own[at] @ truth, abs=1e-4)
        assert local.radius[at] == pytest.approx(radius)


def test_a_covariate_that_is_constant_nearby_blanks_the_coefficients_but_not_the_prediction():
    points = np.column_stack([np.arange(200.0), np.zeros(200)])
    design = np.column_stack([np.ones(200), points[:, 0] >= 100])
    local = Gwr(points, design, design @ [1, 2]).at(points, design, 50)
    np.testing.assert_allclose(local.predicted, design @ [1, 2], atol=1e-4)
    np.testing.assert_allclose(local.coefficients[100], [1, 2])
    assert np.isnan(local.coefficients[[0, -1]]).all()


def test_observations_at_one_point_weigh_equally():
    response = np.arange(60.0)
    gwr = Gwr(np.zeros((60, 2)), np.ones((60, 1)), response)
    local = gwr.at(np.array([[0.0, 0], [5, 5]]), np.ones((2, 1)), gwr.bandwidth())
    np.testing.assert_allclose(local.predicted, response.mean())
