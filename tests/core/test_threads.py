import threading

import numpy as np
import pytest

from covidst_dist.core.ldl import Pattern
from covidst_dist.core.threads import in_threads
from covidst_dist.model.spec import Model
from covidst_dist.scoring.evaluate import evaluate
from tests.maps import lattice, simulated


def test_results_keep_their_order_and_numpys_error_handling(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return item, np.geterr()["over"]

    with np.errstate(over="ignore"):
        assert list(in_threads(work, range(9))) == [(item, "ignore") for item in range(9)]
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda item: 1 / item, [2, 1, 0, 3]))


@pytest.mark.parametrize(
    ("model", "side", "weeks"),
    [
        (Model(space="iid", time="rw1"), 30, 40),
        (Model(time="rw1", interaction="IV", solver="matrix_free"), 3, 4),
    ],
    ids=["quadrature", "draws"],
)
def test_threads_change_no_result(model, side, weeks, monkeypatch):
    panel, fits = simulated(model, lattice(side), weeks).panel, []
    for threads in "1", "4":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        fits.append(evaluate(model, panel))
    assert fits[0].criteria == fits[1].criteria
    assert fits[0].dataset["log_risk_sd"].equals(fits[1].dataset["log_risk_sd"])


def test_threads_can_share_a_pattern(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")
    graph = lattice(40)
    rows, columns = (np.concatenate([np.arange(graph.size), ends]) for ends in graph.edges.T)
    pattern = Pattern(graph.size, rows, columns)

    def inverse(shift):
        values = np.where(rows == columns, 9.0 + shift, -1.0)
        return pattern.factorise(values).inverse_entries()

    np.testing.assert_array_equal(list(in_threads(inverse, range(60))), [*map(inverse, range(60))])
