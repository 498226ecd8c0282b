from types import SimpleNamespace

import pytest

from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.monitor import Monitor, make_console
from covidst_dist.sweep.runs import RunLog
from covidst_dist.sweep.store.folder import open_folder


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_cluster_lost_to_a_cancel_is_no_failure(ending, tmp_path):
    run, log = SimpleNamespace(id="run"), RunLog(open_folder(tmp_path))
    with pytest.raises(RunError), Monitor(run=run, log=log, console=make_console(quiet=True)):
        if ending == "cancelled":
            log.request_cancel(run)
        raise RunError("Cannot connect to the scheduler.")
    assert log.heartbeat(run).ending == ending
