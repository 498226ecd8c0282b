"""What runs on a worker."""

import gc
from dataclasses import dataclass

from distributed import WorkerPlugin, get_worker

from covidst_dist.core.errors import FitError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import with_expected
from covidst_dist.model.check import fit_id
from covidst_dist.model.spec import Model
from covidst_dist.scoring.splits import Split
from covidst_dist.sweep.errors import RunError, describe
from covidst_dist.sweep.plan import id_on_split
from covidst_dist.sweep.store.results_folder import Checkpoint, ResultsFolder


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

    def fit(self, expected_id: str, model: Model, split: Split | None) -> None:
        store = self._open_store()
        if store.has_fit(expected_id):
            return
        if id_on_split(fit_id(model, self.panel, self.seed), split) != expected_id:
            raise RunError(
                "A worker has another version of covidst than the one that planned the sweep. "
                "Install the same version everywhere, or rebuild the image."
            )
        try:
            fit = self._compute(model, split, store.checkpoint(expected_id))
            store.publish_fit(expected_id, fit, seed=self.seed, panel_digest=self.panel_digest)
        except RunError:
            raise
        except MemoryError:
            gc.collect()
            raise FitError("It ran out of memory. Use a larger node or a smaller model.") from None
        except Exception as error:
            raise FitError(describe(error)) from None

    def _compute(self, model: Model, split: Split | None, checkpoint: Checkpoint) -> Fit:
        from covidst_dist.scoring.evaluate import evaluate
        from covidst_dist.scoring.held_out import score_held_out

        if split is None:
            return evaluate(model, self.panel, self.seed, checkpoint)
        # An overall rate taken from all the counts would give away some of what is held out.
        training = with_expected(split.training(self.panel))
        return score_held_out(model, self.panel, split, training, checkpoint)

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


def fit_cell(fitter: str, fit: str, model: Model, split: Split | None) -> None:
    """Fit a model and store it. Nothing returns to the driver but success or an error."""
    plugin = get_worker().plugins[fitter]
    assert isinstance(plugin, Fitter)
    plugin.fit(fit, model, split)
