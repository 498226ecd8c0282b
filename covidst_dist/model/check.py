"""What can be said about a model on a panel before fitting it. All of it is quick."""

import json
from dataclasses import replace

from covidst_dist.core.arrays import digest
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.model.covariates import Regression, regression
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.mesh import lengths_for
from covidst_dist.model.observations import Observations, rate_denominator
from covidst_dist.model.spec import Model

#: Raise this with any change that alters what a fit holds, so that stored fits are made again.
ENGINE_VERSION = 3

_MOST_DENSE_VARIABLES = 10_000
_MOST_BLOCK_AREAS = 10_000


def check(model: Model, panel: Panel) -> tuple[Observations, Regression]:
    """Refuse a model that means nothing on this panel; otherwise give the data that it sees."""
    check_terms(model, panel)
    areas, weeks = panel.shape
    variables = areas * (weeks if model.interaction != "none" else 1)
    if model.solver == "dense" and variables > _MOST_DENSE_VARIABLES:
        raise InputError(
            f"`solver: dense` takes at most {_MOST_DENSE_VARIABLES:,} effects. Use `solver: auto`."
        )
    if model.solver in ("block", "kalman") and areas > _MOST_BLOCK_AREAS:
        raise InputError(
            f"`solver: {model.solver}` takes at most {_MOST_BLOCK_AREAS:,} areas. "
            "Use `solver: auto`."
        )
    if model.solver == "block" and not model.time and model.interaction == "none":
        raise InputError(
            "`solver: block` needs a `time` term or an `interaction`. Use `solver: auto`."
        )
    if model.solver == "block" and model.interaction == "matern_ar1":
        raise InputError("`solver: block` cannot take `matern_ar1`. Use `solver: auto`.")
    if model.solver == "kalman" and model.interaction != "matern_ar1":
        raise InputError("`solver: kalman` needs `interaction: matern_ar1`. Use `solver: auto`.")
    if model.solver == "matrix_free" and model.interaction in ("none", "I"):
        raise InputError(
            "`solver: matrix_free` needs a structured `interaction`. Use `solver: auto`."
        )
    observations = Observations(LIKELIHOODS[model.likelihood], panel)
    fixed = regression(model.covariates, model.lag, panel, observations.cells)
    if model.coefficient_clusters:
        _check_groups(model.coefficient_clusters, len(fixed.terms) - 1, areas, weeks)
    return observations, fixed


def _check_groups(groups: int, columns: int, areas: int, weeks: int) -> None:
    setting = f"`coefficient_clusters: {groups}`"
    if not columns:
        raise InputError(f"{setting} groups areas by the effects of `covariates`. List some.")
    if weeks < 2:
        raise InputError(f"{setting} needs at least 2 weeks. Give more weeks.")
    if groups > areas:
        raise InputError(f"{setting} asks for more groups than the {areas} areas. Lower it.")
    # Its sampler is dense in the areas and in a group's coefficients, and keeps each cell's draws.
    limits = [
        (areas, 1000, "areas", "Use larger areas"),
        (areas * weeks, 50_000, "areas times weeks", "Shorten `weeks`"),
        (columns, 40, "covariate columns", "Drop covariates"),
        (columns * weeks, 1000, "coefficients a group", "Shorten `weeks`, or drop covariates"),
    ]
    for size, most, what, remedy in limits:
        if size > most:
            raise InputError(f"{setting} takes at most {most:,} {what}, not {size:,}. {remedy}.")


def check_terms(model: Model, panel: Panel) -> None:
    weeks = panel.shape[1]
    for prefix, term in model.terms.items():
        if weeks < term.fewest_weeks:
            setting = prefix.partition("_")[0]
            raise InputError(
                f"`{setting}: {model.settings()[setting]}` needs at least {term.fewest_weeks} "
                f"weeks, and the data has {weeks}. Use `{setting}: none`, or give more weeks."
            )
    if model.engine == "gwr":
        _ = panel.locations
    if model.needs_mesh:
        lengths_for(panel.locations, model.mesh, model.has_weekly_mesh)
    spatial = {name: t.structured and t.on == "graph" for name, t in model.spatial_terms.items()}
    spatial["dbsc_order"] = model.dbsc_order is not None
    for setting, needs_neighbours in spatial.items():
        if needs_neighbours and not len(panel.graph.edges):
            raise InputError(
                f"`{setting}: {getattr(model, setting)}` needs neighbours, and no two areas are "
                "neighbours. Give a map under `data: areas:` or a list under `data: graph:`."
            )


def weeks_lost_to_lag(model: Model, panel: Panel) -> int:
    """How many of the first weeks have no lagged covariates, and so cannot be fitted."""
    weekly = [name for name in model.covariates if panel.varies_in_time(name)]
    lost = max([0, *(model.lag - panel.earlier_weeks(name) for name in weekly if model.lag)])
    if lost >= panel.shape[1]:
        raise InputError(
            f"`lag: {model.lag}` leaves no week to fit. Shorten it, or give earlier covariates."
        )
    return lost


def without_weeks_lost_to_lag(model: Model, panel: Panel) -> Panel:
    return panel.without_first_weeks(weeks_lost_to_lag(model, panel))


def seen_by(fit: Fit, panel: Panel) -> Panel:
    """The weeks of the panel behind a fit's posterior. Any other data is refused."""
    model = Model.from_settings(fit.model)
    if model.is_baseline:
        raise InputError(f"`engine: {model.engine}` is a baseline, and has no posterior.")
    panel = without_weeks_lost_to_lag(model, panel)
    is_alike = all(fit.dataset.indexes[it].equals(panel.dataset.indexes[it]) for it in panel.labels)
    counts = is_alike and Observations(LIKELIHOODS[model.likelihood], panel).digest
    if counts != fit.dataset.attrs["observations_id"]:
        raise InputError("This panel is not the one that the fit saw. Pass that panel.")
    return panel


def fit_id(model: Model, panel: Panel, seed: int) -> str:
    """A hash of all that decides a fit: the model, the data it sees, the seed and the engine."""
    observations, fixed = check(model, panel)
    shared = replace(model, restricted=False)
    settings = [ENGINE_VERSION, seed, shared.settings(), fixed.terms, fixed.incomplete]
    return digest(
        json.dumps(settings, sort_keys=True),
        panel.areas.to_numpy(),
        repr(panel.weeks.strftime("%Y-%m-%d").tolist()),
        panel.graph.digest,
        panel.locations if model.needs_mesh or model.engine == "gwr" else "",
        observations.digest,
        observations.size_by_cell,
        rate_denominator(panel),
        fixed.matrix,
        repr([f"{increment:.12g}" for increment in fixed.increments]),
    )[:20]
