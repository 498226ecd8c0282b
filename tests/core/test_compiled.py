import numpy as np
from numba.core.caching import CacheImpl

from covidst_dist.core.compiled import kernel


def total(values):
    return values[0] + values[1]


def test_a_kernel_runs_where_no_cache_folder_is_writable(monkeypatch):
    assert kernel()(total).stats.cache_path
    for locator in CacheImpl._locator_classes:
        monkeypatch.setattr(locator, "ensure_cache_path", lambda self: open("/", "w").close())
    compiled = kernel()(total)
    assert compiled(np.array([1.0, 2.0])) == 3
    assert not compiled.stats.cache_path
