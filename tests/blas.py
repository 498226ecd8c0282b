import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """As in the product, where the chains have the threads."""
    with threadpool_limits(1, "blas"):
        yield
