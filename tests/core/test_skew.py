import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covidst_dist.core import skew


@pytest.mark.parametrize("shape", [2, 5, 50])
def test_it_follows_the_log_of_a_gamma_variable(shape):
    truth = stats.loggamma(shape)
    mean, variance, skewness = truth.stats("mvs")
    levels = np.linspace(0.02, 0.98, 25)
    found = skew.exceedance(mean, variance**0.5, skewness, truth.ppf(levels))
    np.testing.assert_allclose(found, 1 - levels, atol=0.01)


@given(skewness=st.floats(-1.5, 1.5), p=st.floats(0.001, 0.999))
def test_a_quantile_inverts_the_exceedance(skewness, p):
    value = skew.quantile(0.3, 2.0, skewness, p)
    assert skew.exceedance(0.3, 2.0, skewness, value) == pytest.approx(1 - p, abs=1e-5)
