"""One fit of a model: the unit of work of a model sweep."""

from dataclasses import dataclass

from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.expected import with_expected
from covidst_dist.forecast.history import first_weeks
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.cost import Cost, estimate
from covidst_dist.model.check import fit_id
from covidst_dist.model.spec import Model
from covidst_dist.scoring.splits import Split
from covidst_dist.sweep.plan import id_on_split


@dataclass(frozen=True)
class ModelFit:
    model: Model
    split: Split | None = None
    #: How many of the first weeks it has, if not all.
    weeks: int | None = None

    @property
    def family(self) -> str:
        """A short name that groups like fits on the dashboard."""
        terms = (self.model.space, *self.model.time, self.model.interaction)
        name = "+".join(term for term in terms if term != "none") or "regression"
        name = self.model.engine if self.model.is_baseline else name
        return name + "+clusters" * self.model.learns_structure + ", held out" * bool(self.split)

    def id(self, panel: Panel, seed: int) -> str:
        return id_on_split(fit_id(self.model, up_to(panel, self.weeks), seed), self.split)

    def cost(self, panel: Panel) -> Cost:
        return estimate(self.model, first_weeks(panel, self.weeks) if self.weeks else panel)

    def compute(self, panel: Panel, seed: int, checkpoint: Checkpoint) -> Fit:
        from covidst_dist.scoring.evaluate import evaluate
        from covidst_dist.scoring.held_out import score_held_out

        panel = up_to(panel, self.weeks)
        if self.split is None:
            return evaluate(self.model, panel, seed, checkpoint)
        # An overall rate taken from all the counts would give away some of what is held out.
        training = with_expected(self.split.training(panel))
        return score_held_out(self.model, panel, self.split, training, checkpoint)


def up_to(panel: Panel, weeks: int | None) -> Panel:
    """The first weeks, with expected counts from them alone."""
    if weeks is None or weeks == panel.shape[1]:
        return panel
    return with_expected(first_weeks(panel, weeks))
