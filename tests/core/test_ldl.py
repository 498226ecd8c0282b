import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist.core.ldl import Pattern


@given(size=st.integers(1, 90), per_row=st.floats(0, 6), seed=st.integers(0, 1000))
def test_a_quasi_definite_matrix_with_repeated_entries_equals_numpy(size, per_row, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(size, size=(2, int(per_row * size)))
    values = rng.uniform(-1, 1, len(rows))
    rows, columns = np.append(rows, range(size)), np.append(columns, range(size))
    values = np.append(values, rng.choice([-30.0, 30.0], size))
    matrix = np.zeros((size, size))
    np.add.at(matrix, (rows, columns), values)
    matrix += matrix.T - np.diag(matrix.diagonal())

    factor = Pattern(size, rows, columns).factorise(values)

    right = rng.normal(size=(size, 3))
    np.testing.assert_allclose(factor.log_abs_det, np.linalg.slogdet(matrix)[1])
    np.testing.assert_allclose(factor.solve(right), np.linalg.solve(matrix, right), atol=1e-13)
    np.testing.assert_allclose(
        factor.inverse_entries(), np.linalg.inv(matrix)[rows, columns], atol=1e-13
    )
