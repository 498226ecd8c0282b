"""Leave-one-out scores for counts that move the hyperparameters, such as a lone outbreak.

Without such a count the hyperparameters lie where the fit has no points, so reweighting them fails.
Its score is instead the log evidence of the data without it, less that of all the data.
"""

import copy

from scipy.special import logsumexp

from covidst_dist.core.arrays import Array
from covidst_dist.inference.integration import integrate
from covidst_dist.inference.propagation import Propagation
from covidst_dist.inference.solvers import solver_for
from covidst_dist.inference.surface import Surface
from covidst_dist.model.latent import LatentModel


def scores_by_refitting(latent: LatentModel, rows: Array) -> list[float]:
    solver = solver_for(latent)

    def log_evidence(model: LatentModel) -> float:
        return logsumexp(integrate(Surface(Propagation(model, solver), None)).sample.log_weights)

    whole, scores = log_evidence(latent), []
    for row in rows:
        reduced = copy.copy(latent)
        reduced.observations = latent.observations.without(row)
        scores.append(log_evidence(reduced) - whole)
    return scores
