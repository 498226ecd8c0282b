"""Clustered coefficients (Ma et al. 2022): groups of areas, each with its own paths of effects."""

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.model import prior_settings
from covidst_dist.model.cells import by_area_and_week, by_cell
from covidst_dist.model.covariates import Regression
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.maths import Number
from covidst_dist.model.spec import Model

#: The prior sd of each covariate's log odds of inclusion, about which the groups' odds vary.
INCLUSION_SD = 1.5


class GroupedModel(LatentModel):
    """Its coefficients are the averages over areas and weeks, which no relabelling changes.

    A latent vector ends with a value for each cell: what the cell's own coefficients add to those.
    """

    def __init__(self, model: Model, panel: Panel) -> None:
        super().__init__(model, panel)
        self.groups = model.coefficient_clusters or 1
        self.group_priors = {
            name: prior_settings.build(name, choice, self.support, 1.0)
            for name, choice in model.priors_named(prior_settings.OF_GROUPS).items()
        }
        self.covariates = on_grid(self.regression, self.shape[0])

    def predictor(self, latent: Array) -> Array:
        return super().predictor(latent[: self.size]) + latent[self.size :]

    def with_paths(self, vectors: Array, group: Array, paths: Array) -> Array:
        """Complete the columns of `vectors`, from as many draws of the groups and their paths."""
        draws = zip(group, paths, strict=True)
        varying = np.array([by_cell(path_effects(self.covariates, *draw)) for draw in draws])
        average = self.regression.matrix[:, 1:] @ vectors[self.coefficients][1:]
        return np.vstack([vectors, varying.T - average])


def on_grid(regression: Regression, areas: int) -> Array:
    """The covariates by area, covariate and week."""
    return by_area_and_week(regression.matrix[:, 1:].T, areas).swapaxes(0, 1).copy()


def path_effects(covariates: Number, group: Number, paths: Number) -> Number:
    """By area and week, for paths by group, covariate and week. The arrays may be JAX's."""
    return (covariates * paths[group]).sum(axis=1)
