"""What runs on a worker."""

import gc
from dataclasses import dataclass

from distributed import WorkerPlugin, get_worker

from covidst_dist.core.errors import FitError
from covidst_dist.core.panel import Panel
from covidst_dist.sweep.dispatch.tasks import Work
from covidst_dist.sweep.errors import RunError, describe
from covidst_dist.sweep.model_fit import ModelFit
from covidst_dist.sweep.store.results_folder import ResultsFolder


@dataclass(eq=False)
class Fitter(WorkerPlugin):
    """All that the fits of a run have in common. The scheduler sends it to each worker once."""

    name: str
    folder: str
    panel: Panel
    panel_digest: str
    seed: int

    def setup(self, worker: object) -> None:
        self._store: ResultsFolder | None = None

    def fit(self, expected_id: str, work: Work) -> None:
        store = self._open_store()
        if store.has_fit(expected_id):
            return
        if work.id(self.panel, self.seed) != expected_id:
            raise RunError(
                "A worker has another version of covidst than the one that planned the sweep. "
                "Install the same version everywhere, or rebuild the image."
            )
        if self._is_in_vain(work, store):
            raise FitError("It was not made, since the fit to all the counts had failed.")
        try:
            fit = work.compute(self.panel, self.seed, store.checkpoint(expected_id))
            store.publish_fit(expected_id, fit, seed=self.seed, panel_digest=self.panel_digest)
        except RunError:
            raise
        except MemoryError:
            gc.collect()
            raise FitError("It ran out of memory. Use a larger node or a smaller model.") from None
        except Exception as error:
            raise FitError(describe(error)) from None

    def _is_in_vain(self, work: Work, store: ResultsFolder) -> bool:
        """A refit with counts held out serves to rank a cell, and a failed cell has no rank."""
        if not (isinstance(work, ModelFit) and work.split and work.weeks is None):
            return False
        whole = ModelFit(work.model).id(self.panel, self.seed)
        return store.has_fit(whole) and store.read_fit(whole).verdict.status == "failed"

    def _open_store(self) -> ResultsFolder:
        if self._store is None:
            store = ResultsFolder(self.folder)
            if not store.has_plan():
                raise RunError(
                    f"A worker cannot see {self.folder}. Put --out on a file system that all "
                    "nodes share, or in object storage."
                )
            self._store = store
        return self._store


def fit_cell(fitter: str, fit: str, work: Work) -> None:
    """Make a fit and store it. Nothing returns to the driver but success or an error."""
    plugin = get_worker().plugins[fitter]
    assert isinstance(plugin, Fitter)
    plugin.fit(fit, work)
