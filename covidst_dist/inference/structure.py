"""The latent model of a panel, with any structure that the model learns from the counts."""

from covidst_dist.core.panel import Panel
from covidst_dist.inference import dbsc
from covidst_dist.model.check import check
from covidst_dist.model.groups import GroupedModel
from covidst_dist.model.latent import LatentModel
from covidst_dist.model.spec import Model


def learn(model: Model, panel: Panel) -> LatentModel:
    if model.coefficient_clusters:
        return GroupedModel(model, panel)
    if model.dbsc_order is None:
        return LatentModel(model, panel)
    residuals = dbsc.residuals(*check(model, panel), panel.shape[0])
    return LatentModel(model, panel, dbsc.partition(residuals, panel.graph, model.dbsc_order))
