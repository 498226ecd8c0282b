"""A declared model on a panel: its latent vector, its observations and its priors."""

from collections.abc import Sequence

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model import prior_settings
from covidst_dist.model.check import check
from covidst_dist.model.covariates import COEFFICIENT_VARIANCE
from covidst_dist.model.field import Field
from covidst_dist.model.maths import Number, Values
from covidst_dist.model.mesh import mesh_for
from covidst_dist.model.spec import Model
from covidst_dist.model.terms import SPACE, Support, cluster
from covidst_dist.model.terms.interaction import INTERACTIONS
from covidst_dist.model.vector import LatentVector


def support_of(model: Model, panel: Panel) -> Support:
    mesh = (
        mesh_for(panel.locations, model.mesh, model.has_weekly_mesh) if model.needs_mesh else None
    )
    return Support(panel.graph, panel.shape[1], mesh)


def latent_fields(model: Model, panel: Panel) -> list[Field]:
    """Those that the declaration alone decides."""
    support, fields = support_of(model, panel), []
    for prefix, term in model.terms.items():
        if prefix == "interaction":
            fields.append(INTERACTIONS[model.interaction].field(support, term))
        elif prefix != "cluster":
            fields += term.build(support, prefix)
    return fields


class LatentModel(LatentVector):
    """Everything that an engine needs. Theta holds the unbounded hyperparameters."""

    def __init__(
        self,
        model: Model,
        panel: Panel,
        clusters: Array | None = None,
        *,
        more_fields: Sequence[Field] = (),
        coefficient_sds: Sequence[float] | None = None,
    ) -> None:
        """`clusters` gives each area's, from 0, where the model has found any.

        The hyperparameters of `more_fields` need entries in `priors`. `coefficient_sds` replaces
        the vague prior of each term of the regression.
        """
        self.model, self.clusters, self.support = model, clusters, support_of(model, panel)
        self.observations, regression = check(model, panel)
        #: A vague prior must stay vague for a Gaussian response in any unit.
        reach = 1.0 if self.observations.likelihood.discrete else (self.observations.y**2).mean()
        self.coefficient_variance = COEFFICIENT_VARIANCE * max(1.0, float(reach))
        if coefficient_sds is not None:
            # The solvers take one variance for all. A smaller column makes it a tighter prior.
            regression = regression.scaled(
                np.divide(coefficient_sds, self.coefficient_variance**0.5)
            )
        fields, terms = [*latent_fields(model, panel), *more_fields], model.terms
        supports = {}
        if clusters is None:
            terms.pop("cluster", None)
        else:
            among_clusters = cluster.graph_of(clusters, panel.graph)
            supports["cluster"] = self.support._replace(graph=among_clusters)
            if not len(among_clusters.edges):
                terms["cluster"] = SPACE["iid"]
            fields += cluster.fields(clusters, among_clusters, terms["cluster"])
        super().__init__(fields, regression, panel.shape)
        self.priors = {
            name: prior_settings.build(
                name, choice, supports.get(name.split("_")[0], self.support), self.observations.unit
            )
            for name, choice in model.priors_of(terms).items()
        }

    def values(self, theta: Number) -> dict[str, Number]:
        return {name: prior.value(theta[i]) for i, (name, prior) in enumerate(self.priors.items())}

    def log_prior(self, theta: Number) -> Number:
        return sum(prior.log_density(theta[i]) for i, prior in enumerate(self.priors.values()))

    def spread(self, values: Values) -> Number:
        """The likelihood's own hyperparameter, or zero."""
        name = self.observations.likelihood.hyperparameter
        return values[name] if name else 0.0

    def weights(self, values: Values) -> Array:
        """The weight of each piece of the prior precision."""
        of_fields = [weight for field in self.fields for weight in field.weights(values)]
        return np.array([*of_fields, 1 / self.coefficient_variance])
