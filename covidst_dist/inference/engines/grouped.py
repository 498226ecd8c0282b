"""The engine for clustered coefficients: chains from different partitions, and their summary."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import LEVELS, Posterior
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.from_draws import evenly, posterior_of, shuffled
from covidst_dist.inference.groups.convergence import area_coefficients, has_converged, is_usable
from covidst_dist.inference.groups.labels import relabelled
from covidst_dist.inference.groups.sampler import cavities_of, sample
from covidst_dist.inference.groups.sweep import Record
from covidst_dist.model.groups import GroupedModel, path_effects

_STORED_DRAWS = 1000


def fit(
    latent: GroupedModel, seed: int, checkpoint: Checkpoint | None, *, to_score: bool = False
) -> Posterior:
    """A fit that is made only to be scored is tempered only while its draws are of no use."""
    run, diagnostics = sample(latent, seed, checkpoint, is_usable if to_score else has_converged)
    draws = Record(*map(_pooled, run.draws))
    vectors, kept = _vectors(latent, draws), evenly(len(draws.group), _STORED_DRAWS)
    group, included, paths = relabelled(
        draws.group, latent.groups, draws.included, draws.coefficients
    )
    ends = list(zip(*map(_pooled, run.cavities), strict=True))
    cavities = [cavities_of(latent, 1 / len(ends), *end) for end in ends]
    state = {
        **_summaries(latent, group, included, paths),
        "latent_draws": (("latent_entry", "draw"), vectors[kept].T),
        "group_draws": (("draw", "area"), group[kept]),
        "path_draws": (("draw", "group", "covariate", "week"), paths[kept]),
    }
    predictor = _by_cell(draws.predictor)
    return posterior_of(latent, draws.theta, vectors, predictor, cavities, diagnostics, state)


def draw(
    latent: GroupedModel, stored: xr.Dataset, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    vectors, group, paths = (stored[f"{name}_draws"].values for name in ("latent", "group", "path"))
    for chosen in shuffled(len(group), count, rng):
        yield latent.with_paths(vectors[:, chosen], group[chosen], paths[chosen])


def _pooled(values: Array) -> Array:
    return values.reshape(len(values) * values.shape[1], *values.shape[2:])


def _by_cell(grids: Array) -> Array:
    return grids.swapaxes(1, 2).reshape(len(grids), -1)


def _vectors(latent: GroupedModel, draws: Record) -> Array:
    """Each term lies whole in the span of its first field, since only the sum is ever reported."""
    terms, intercept = {"space": draws.area_effect, "time": draws.week_effect}, draws.intercept
    if "interaction" in latent.terms:
        pairs = zip(draws.group, draws.coefficients, strict=True)
        noise = draws.predictor - [path_effects(latent.covariates, *pair) for pair in pairs]
        noise = _by_cell(noise - draws.area_effect[..., None] - draws.week_effect[:, None])
        # The term sums to zero, so its mean belongs to the intercept.
        intercept = noise.mean(axis=1)
        terms["interaction"] = noise - intercept[:, None]
    vectors = np.zeros((len(intercept), latent.size))
    for term, spans in latent.terms.items():
        vectors[:, spans[0]] = terms[term]
    averages = area_coefficients(draws).mean(axis=1)
    vectors[:, latent.coefficients] = np.column_stack([intercept, averages])
    return vectors


def _summaries(
    latent: GroupedModel, group: Array, included: Array, paths: Array
) -> dict[str, tuple[tuple[str, ...], Array]]:
    """A group's coefficients are summarised over the draws in which it has an area."""
    is_member = group[..., None] == np.arange(latent.groups)
    membership, is_occupied = is_member.mean(axis=0), is_member.any(axis=1)

    def by_group(values: Array) -> Array:
        """The mean and the ends of the 95% interval."""
        found = np.full((3, *values.shape[1:]), np.nan)
        for s in np.flatnonzero(is_occupied.any(axis=0)):
            own = values[is_occupied[:, s], s]
            found[:, s] = own.mean(axis=0), *np.quantile(own, LEVELS[1:], axis=0)
        return found

    sizes = np.bincount(is_occupied.sum(axis=1), minlength=latent.groups + 1)[1:]
    summaries = {
        "group": (("group",), np.arange(latent.groups) + 1),
        "covariate": (("covariate",), np.array(latent.regression.terms[1:], object)),
        "cluster": (("area",), membership.argmax(axis=1) + 1),
        "membership": (("area", "group"), membership),
        "occupied_groups": (("group",), sizes / len(group)),
        "inclusion": (("group", "covariate"), by_group(included)[0]),
    }
    for name, values in {"path": paths, "overall_effect": paths.mean(axis=-1)}.items():
        for part, found in zip(("mean", "q025", "q975"), by_group(values), strict=True):
            summaries[f"{name}_{part}"] = ("group", "covariate", "week")[: found.ndim], found
    return summaries
