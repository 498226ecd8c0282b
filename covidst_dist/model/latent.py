"""A declared model on a panel, as one latent Gaussian vector: the fields, then the coefficients."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model import prior_settings
from covidst_dist.model.check import check
from covidst_dist.model.covariates import COEFFICIENT_VARIANCE
from covidst_dist.model.field import Field
from covidst_dist.model.maths import Number, Values
from covidst_dist.model.spec import Model
from covidst_dist.model.terms import SPACE, cluster
from covidst_dist.model.terms.interaction import INTERACTIONS


def latent_fields(model: Model, panel: Panel) -> list[Field]:
    """Those that the declaration alone decides."""
    fields: list[Field] = []
    for prefix, term in model.terms.items():
        if prefix == "interaction":
            fields.append(INTERACTIONS[model.interaction].field(panel.graph, panel.shape[1], term))
        elif prefix != "cluster":
            fields += term.fields(panel.graph if prefix == "space" else panel.shape[1], prefix)
    return fields


class LatentModel:
    """Everything that an engine or a solver needs. Theta holds the unbounded hyperparameters."""

    def __init__(self, model: Model, panel: Panel, clusters: Array | None = None) -> None:
        """`clusters` gives each area's, from 0, where the model has found any."""
        self.model, self.shape, self.clusters = model, panel.shape, clusters
        self.observations, self.regression = check(model, panel)
        self.fields = latent_fields(model, panel)
        terms, graphs = model.terms, {"space": panel.graph}
        if clusters is None:
            terms.pop("cluster", None)
        else:
            graphs["cluster"] = cluster.graph_of(clusters, panel.graph)
            if not len(graphs["cluster"].edges):
                terms["cluster"] = SPACE["iid"]
            self.fields += cluster.fields(clusters, graphs["cluster"], terms["cluster"])
        self.priors = {
            name: prior_settings.build(
                name, choice, graphs.get(name.split("_")[0], panel.graph), self.observations.unit
            )
            for name, choice in model.priors_of(terms).items()
        }
        ends = np.cumsum([0, *(field.size for field in self.fields), len(self.regression.terms)])
        *self.spans, self.coefficients = [slice(a, b) for a, b in pairwise(ends.tolist())]
        self.size = int(ends[-1])
        #: A vague prior must stay vague for a Gaussian response in any unit.
        reach = 1.0 if self.observations.likelihood.discrete else (self.observations.y**2).mean()
        self.coefficient_variance = COEFFICIENT_VARIANCE * max(1.0, float(reach))

    def values(self, theta: Number) -> dict[str, Number]:
        return {name: prior.value(theta[i]) for i, (name, prior) in enumerate(self.priors.items())}

    def log_prior(self, theta: Number) -> Number:
        return sum(prior.log_density(theta[i]) for i, prior in enumerate(self.priors.values()))

    def spread(self, values: Values) -> Number:
        """The likelihood's own hyperparameter, or zero."""
        name = self.observations.likelihood.hyperparameter
        return values[name] if name else 0.0

    def weights(self, values: Values) -> Array:
        """The weight of each piece of the prior precision. The coefficients' piece is the last."""
        of_fields = [weight for field in self.fields for weight in field.weights(values)]
        return np.array([*of_fields, 1 / self.coefficient_variance])

    @cached_property
    def field_of_piece(self) -> Array:
        counts = [len(field.structure.roots) for field in self.fields]
        return np.repeat(np.arange(len(counts) + 1), [*counts, 1])

    @cached_property
    def root(self) -> sparse.csr_array:
        """The roots of all pieces, one below another."""
        blocks = [sparse.vstack(field.roots) for field in self.fields]
        return sparse.block_diag([*blocks, sparse.eye_array(len(self.regression.terms))], "csr")

    @cached_property
    def piece_of_row(self) -> Array:
        heights = [root.shape[0] for field in self.fields for root in field.roots]
        return np.repeat(np.arange(len(heights) + 1), [*heights, len(self.regression.terms)])

    @cached_property
    def zero_sums(self) -> sparse.csr_array:
        unconstrained = sparse.csr_array((0, len(self.regression.terms)))
        return sparse.block_diag([*(f.zero_sums for f in self.fields), unconstrained], "csr")

    @cached_property
    def entries(self) -> list[Array]:
        """For each field, the entry of the latent vector that each cell reads."""
        return [
            span.start + field.entry_by_cell(self.shape)
            for field, span in zip(self.fields, self.spans, strict=True)
        ]

    @cached_property
    def terms(self) -> dict[str, list[slice]]:
        """The spans of the fields that add up to each reported term."""
        terms: dict[str, list[slice]] = {}
        for field, span in zip(self.fields, self.spans, strict=True):
            terms.setdefault(field.term, []).append(span)
        return terms

    @cached_property
    def _field_design(self) -> sparse.csr_array:
        cells, count = len(self.regression.matrix), len(self.fields)
        columns = np.array(self.entries, dtype=np.int64).T.ravel()
        return sparse.csr_array(
            (np.ones(len(columns)), columns, count * np.arange(cells + 1)),
            shape=(cells, self.coefficients.start),
        )

    def predictor(self, latent: Array) -> Array:
        """A x, for a vector or for each column of a matrix."""
        of_fields = self._field_design @ latent[: self.coefficients.start]
        return of_fields + self.regression.matrix @ latent[self.coefficients]

    def gather(self, by_cell: Array) -> Array:
        """A' b, for a vector or for each column of a matrix."""
        return np.concatenate([self._field_design.T @ by_cell, self.regression.matrix.T @ by_cell])

    def effects(self, latent: Array) -> dict[str, Array]:
        """The reported terms and the coefficients in a latent vector, or in each column."""
        terms = {
            term: np.sum([latent[span] for span in spans], 0) for term, spans in self.terms.items()
        }
        return {**terms, "coefficient": latent[self.coefficients]}

    @cached_property
    def effect_spans(self) -> dict[str, slice]:
        """Where each of the effects lies when they are laid end to end."""
        effects = self.effects(np.zeros(self.size))
        ends = np.cumsum([0, *map(len, effects.values())]).tolist()
        return {name: slice(*span) for name, span in zip(effects, pairwise(ends), strict=True)}
