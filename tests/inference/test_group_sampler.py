"""The sampler of clustered coefficients against the model itself, written out again in NumPy."""

import shutil
from dataclasses import replace
from functools import partial
from itertools import permutations

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks import jags
from benchmarks.planted import planted
from covidst_dist.core.graph import Graph
from covidst_dist.inference import checkpoint, jax_setup
from covidst_dist.inference.groups import chains as stretches
from covidst_dist.inference.groups import convergence, labels
from covidst_dist.inference.groups.chains import Runner
from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.sampler import sample
from covidst_dist.inference.groups.surrogate import Sites, Surrogate
from covidst_dist.inference.groups.sweep import Chain, Record, annealing, settled, tuning
from covidst_dist.inference.groups.tempering import RUNGS, Ladder, sweep_ladder
from covidst_dist.model.groups import GroupedModel
from covidst_dist.model.spec import Model
from tests.blas import one_blas_thread  # noqa: F401
from tests.maps import SPLIT_MAP, blank_panel, hide, path, suppress_small_counts, with_columns

AREAS, WEEKS, GROUPS, INTERCEPT_SD = 4, 3, 2, 0.5
PRIOR = {
    "uniform_sd": [0, 0.8],
    "time_rho": "uniform_positive",
    "path_sd": {"uniform_sd": [0, 0.5]},
}
SHARED = {"covariates": ["x", "z"], "coefficient_clusters": GROUPS, "prior": PRIOR}
WHOLE = Model(space="bym", time="ar1", interaction="I", **SHARED)
OTHER = Model(likelihood="negative_binomial", space="icar", time="iid", **SHARED)


def icar_draws(graph, rng, *shape):
    """Scaled within each component. An island is independent."""
    adjacency = graph.adjacency.toarray()
    covariance = np.linalg.pinv(np.diag(adjacency.sum(axis=1)) - adjacency)
    covariance += np.diag(graph.is_island)
    for members in graph.component == np.unique(graph.component)[:, None]:
        covariance[np.ix_(members, members)] /= stats.gmean(covariance.diagonal()[members])
    return rng.multivariate_normal(np.zeros(graph.size), covariance, shape, method="eigh")


def ar1_draws(step_sd, rho, rng):
    values = [step_sd / np.sqrt(1 - rho**2) * rng.normal(size=rho.shape)]
    for _ in range(WEEKS - 1):
        values.append(rho * values[-1] + step_sd * rng.normal(size=rho.shape))
    return np.stack(values, axis=-1)


def prior_draws(latent, count, rng):
    """With the hyperparameters on their own scales."""
    graph, by_path = latent.support.graph, (count, GROUPS, 2)
    v = {name: rng.uniform(0, 1 if "rho" in name else 0.8, count) for name in latent.priors}
    spatial, own = rng.uniform(0, 5, (2, count, GROUPS, 1))
    log_weights = spatial * icar_draws(graph, rng, count, GROUPS)
    log_weights += own * rng.normal(size=log_weights.shape)
    group = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
    odds = rng.normal(0, 1.5, (count, 1, 2)) + rng.normal(
        0, rng.uniform(0, 5, (count, 1, 1)), by_path
    )
    included = rng.random(by_path) < special.expit(odds)
    paths = included[..., None] * ar1_draws(rng.uniform(0, 0.5, by_path), rng.random(by_path), rng)

    area = v["space_sd"][:, None] * icar_draws(graph, rng, count)
    area += v.get("space_iid_sd", np.zeros(1))[:, None] * rng.normal(size=area.shape)
    rho = v.get("time_rho", np.zeros(count))
    week = ar1_draws(v["time_sd"] * np.sqrt(1 - rho**2), rho, rng)
    intercept = rng.normal(0, INTERCEPT_SD, count)
    eta = (latent.covariates * paths[np.arange(count)[:, None], group]).sum(axis=2)
    eta += intercept[:, None, None] + area[..., None] + week[:, None]
    eta += v.get("interaction_sd", np.zeros(1))[:, None, None] * rng.normal(size=eta.shape)
    return Record(
        group, included, paths, np.column_stack([*v.values()]), intercept, area, week, eta, None
    )


def quantities(draws):
    """By draw, what no relabelling changes."""
    rows = np.arange(len(draws.group))[:, None]
    first, second = np.triu_indices(AREAS, 1)
    parts = (
        draws.group[:, first] == draws.group[:, second],
        draws.included[rows, draws.group],
        np.tanh(draws.coefficients[rows, draws.group]),
        *(draws.theta, draws.intercept, draws.area_effect, draws.week_effect**2),
        *(draws.predictor, draws.predictor**2),
    )
    return np.hstack([part.reshape(len(rows), -1) for part in parts])


def spoiled(chain, sds):
    centre, slope, precision = chain.sites
    shift = sds * np.sqrt(np.abs(precision)) * np.cos(np.arange(slope.size)).reshape(slope.shape)
    return chain._replace(sites=Sites(centre, slope + shift, precision))


def sampled(latent, chains, sweeps, rng, site_error=0.0, tempered=False, **options):
    jax_setup.configure()
    design, data = Design(latent), Data.of(latent)._replace(intercept_sd=np.float64(INTERCEPT_SD))
    runner = Runner(design, data, **options)
    run = runner.run([Chain.start(design, data, rng) for _ in range(chains)], annealing(data, 25))
    tuned = runner.run(run.chains, tuning(75)).chains
    starts = [spoiled(chain, site_error) for chain in tuned]
    if tempered:
        # The widest gaps, so that the higher rungs' posteriors are far from the lowest's.
        starts = [Ladder.on(chain, rng)._replace(gaps=np.ones(RUNGS - 1)) for chain in starts]
    run = runner.run(starts, settled(sweeps))
    found = []
    for draws in (Record(*parts) for parts in zip(*run.draws, strict=True)):
        values = np.column_stack([*latent.values(draws.theta.T).values()])
        found.append(quantities(draws._replace(theta=values)))
    return np.array(found)


def recorded_after_the_trade(design, data, each, ladder, stage):
    """The exact sweep that follows a trade would wash out any error in it."""
    ladder, record = sweep_ladder(design, data, each, ladder, stage)
    state, surrogate = ladder.lowest.state, Surrogate(design, data, ladder.lowest.sites)
    predictor = surrogate.predictor(surrogate.smooth(state), state.noise, state.theta)
    own = {name: getattr(state, name) for name in record._fields[:-2]}
    return ladder, record._replace(**own, predictor=predictor)


@pytest.mark.parametrize(
    ("model", "tempered"),
    [(WHOLE, False), (WHOLE, True), (OTHER, False)],
    ids=["in threads", "on ladders", "batched, with gaps"],
)
def test_it_matches_importance_sampling_from_the_prior(model, tempered, monkeypatch):
    """In the first cases the sites are made wrong, which only the Metropolis steps can undo."""
    monkeypatch.setattr(stretches, "sweep_ladder", recorded_after_the_trade)
    rng, is_whole = np.random.default_rng(0), model is WHOLE
    count = np.array([[0, 0, 0], [1, 0, 3], [0, 3, 1], [3, 1, 0.0]])
    graph = path(AREAS) if is_whole else Graph(AREAS, [(0, 1), (1, 2)])
    panel = with_columns(blank_panel(graph, WEEKS, expected=1.0), count=count)
    if not is_whole:
        panel = suppress_small_counts(hide(panel, count == 1))
    latent = GroupedModel(model, panel)

    prior = prior_draws(latent, 400_000, rng)
    mean = panel.grid("expected") * np.exp(np.clip(prior.predictor, -30, 30))
    if is_whole:
        log_weights = (count * np.log(mean) - mean).sum(axis=(1, 2))
    else:
        shape = prior.theta[:, -1, None, None] ** -2
        law = stats.nbinom(shape, shape / (shape + mean))
        chances = np.where(count == 0, law.cdf(2), np.where(count == 1, 1, law.pmf(count)))
        log_weights = np.log(chances + 1e-300).sum(axis=(1, 2))
    weights, values = special.softmax(log_weights), quantities(prior)
    assert 1 / (weights**2).sum() > 1500
    exact = weights @ values
    exact_variance = weights**2 @ (values - exact) ** 2

    sweeps = 1000 if tempered else 4000 if is_whole else 2000
    found = sampled(latent, 2, sweeps, rng, 0.6 * is_whole, tempered, batched=not is_whole)
    variance = found.var(axis=(0, 1)) / convergence.sample_sizes(found)
    gaps = (found.mean(axis=(0, 1)) - exact) / np.sqrt(variance + exact_variance)
    assert np.abs(gaps).max() < 4 and (gaps**2).mean() < 2


def test_it_passes_simulation_based_calibration_at_large_counts():
    rng, repeats, model = np.random.default_rng(1), 100, replace(WHOLE, interaction="none")
    blank = blank_panel(path(AREAS), WEEKS, expected=2000.0)
    prior = prior_draws(GroupedModel(model, blank), repeats, rng)
    ranks = []
    for eta, truth in zip(prior.predictor, quantities(prior), strict=True):
        count = rng.poisson(blank.grid("expected") * np.exp(eta)).astype(float)
        draws = sampled(GroupedModel(model, with_columns(blank, count=count)), 1, 150, rng)[0, ::5]
        ties = (draws == truth).sum(axis=0)
        ranks.append(((draws < truth).sum(axis=0) + rng.uniform(0, ties + 1)) / (len(draws) + 1))
    ranks = np.array(ranks)
    # The second test sees intervals that are too wide or too narrow.
    for values in (ranks, 2 * np.abs(ranks - 0.5)):
        assert stats.kstest(values, "uniform", axis=0).pvalue.min() > 0.01 / ranks.shape[1]


def test_ladders_go_on_until_their_run_suffices_and_resume_to_the_same_draws(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(convergence, "is_usable", lambda measures: True)
    panel = with_columns(blank_panel(path(AREAS), WEEKS), count=np.full((AREAS, WEEKS), 8.0))
    latent, saved = GroupedModel(replace(WHOLE, draws=100), panel), {}

    def at_fourth_asking():
        answers = iter([False, False, False, True])
        return lambda measures: next(answers)

    whole, diagnostics = sample(latent, 0, saved, at_fourth_asking())
    assert (diagnostics["rungs"], diagnostics["draws"]) == (RUNGS, 4 * 200)
    resumed, _ = sample(latent, 0, dict(list(saved.items())[:-2]), at_fourth_asking())
    assert np.array_equal(whole.draws.predictor, resumed.draws.predictor)


def test_the_leroux_term_has_its_covariance_on_a_map_in_pieces():
    latent = GroupedModel(Model(space="leroux", **SHARED), blank_panel(SPLIT_MAP, WEEKS))
    design, theta = Design(latent), np.array([0.3, 1.1])
    sd, share = (latent.values(theta)[name] for name in ("space_sd", "space_lambda"))
    adjacency = SPLIT_MAP.adjacency.toarray()
    structure = share * (np.diag(adjacency.sum(axis=1)) - adjacency) + (1 - share) * np.eye(8)
    free = sd**2 * np.linalg.inv(structure)
    with jax.enable_x64():
        root = design.area_basis * np.asarray(design.area_sds(theta))
    assert np.allclose(root @ root.T, free - np.outer(free.sum(0), free.sum(0)) / free.sum())


def test_beta_binomial_sites_have_the_slope_and_curvature_of_scipys_law():
    trials = np.array([[1, 5, 40], [300, 2_000, 90_000]] * 2, float)
    count = np.round(trials * np.array([[0], [0.3], [1], [0.01]]))
    panel = with_columns(blank_panel(path(AREAS), WEEKS), count=count, trials=trials)
    latent = GroupedModel(Model(likelihood="beta_binomial", **SHARED), panel)
    eta, theta = np.linspace(-4, 2, 12).reshape(AREAS, WEEKS), np.array([-1.0])
    with jax.enable_x64():
        sites = jax.jit(partial(Sites.at, Design(latent)))(Data.of(latent), eta, theta)
    total = latent.values(theta)["dispersion_sd"] ** -2
    low, middle, high = (
        stats.betabinom.logpmf(count, trials, total * share, total * (1 - share))
        for share in special.expit([eta - 0.01, eta, eta + 0.01])
    )
    assert np.allclose(sites.slope, (high - low) / 0.02, rtol=1e-3, atol=1e-3)
    assert np.allclose(sites.precision, (2 * middle - low - high) / 0.01**2, rtol=1e-3, atol=1e-3)


def test_labels_are_matched_as_in_the_worked_example():
    reference, draw = np.array([[1, 1, 2, 2, 3], [3, 3, 1, 2, 2]]) - 1
    assert list(labels.matching(draw, reference, 3) + 1) == [2, 3, 1]


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=12), st.integers(0, 1000))
def test_switched_labels_are_undone_with_all_that_they_index(partition, seed):
    rng, partition = np.random.default_rng(seed), np.array(partition)
    switches = rng.permuted(np.tile(np.arange(5), (20, 1)), axis=1)
    groups, values = labels.relabelled(switches[:, partition], 5, np.argsort(switches, axis=1))
    assert (groups == groups[0]).all() and (np.diff(np.bincount(groups[0])) <= 0).all()
    assert (np.take_along_axis(values, groups, axis=1) == partition).all()


def test_a_group_that_splits_off_gets_one_label_whatever_the_samplers():
    reference, draw = np.array([[0, 0, 0, 1, 1, 1], [0, 0, 2, 1, 1, 1]])
    switches = map(np.array, permutations(range(5)))
    assert len({labels.matching(each[draw], reference, 5)[each[2]] for each in switches}) == 1


def made_up_draws(drift=0.0, rho=0.0, last_partition=(1, 1, 0, 0), inclusion=0.5):
    rng, lead = np.random.default_rng(0), (4, 500)
    group = np.broadcast_to(np.array([[0, 0, 1, 1]] * 3 + [last_partition])[:, None], (*lead, 4))
    intercept = rng.normal(size=lead)
    for draw in range(1, lead[1]):
        intercept[:, draw] = rho * intercept[:, draw - 1] + (1 - rho**2) ** 0.5 * intercept[:, draw]
    intercept[0, :50] += drift
    paths, theta, eta = (rng.normal(size=(*lead, *rest)) for rest in [(2, 1, 3), (2,), (4, 3)])
    included = rng.random((*lead, 2, 1)) < np.reshape(inclusion, (-1, 1, 1, 1))
    paths *= included[..., None]
    return Record(group, included, paths, theta, intercept, None, None, eta, rng.normal(size=lead))


def test_each_measure_of_convergence_sees_its_own_fault_and_none_sees_labels():
    assert convergence.has_converged(convergence.measures(made_up_draws()))
    assert convergence.measures(made_up_draws(inclusion=[0, 0, 1, 1]))["r_hat"] > 1.2
    drifting, slow, split = (
        convergence.measures(made_up_draws(**fault))
        for fault in ({"drift": 1.5}, {"rho": 0.97}, {"last_partition": (0, 1, 1, 1)})
    )
    assert drifting["geweke"] > 5 and drifting["r_hat"] < 1.05
    assert slow["ess"] < 100 and slow["geweke"] < 5
    assert split["partition_gap"] == 1 and split["r_hat"] < 1.05
    assert not any(map(convergence.has_converged, (drifting, slow, split)))


@pytest.mark.skipif(not shutil.which("jags"), reason="JAGS is not on PATH.")
def test_it_agrees_with_the_benchmarks_model_in_jags_where_jags_can_mix():
    truth = planted(6, 3, 2, columns=2, expected=4)
    latent = GroupedModel(replace(truth.model, prior=jags.PRIOR, draws=2000), truth.panel)
    means, variance = [], 0
    for draws in sample(latent, 0)[0].draws, jags.run_jags(latent, *truth[2:], 12_000, 12):
        parts = (
            draws.group[..., 1:] == draws.group[..., :1],
            np.take_along_axis(draws.included, draws.group[..., None], axis=2),
            draws.predictor,
        )
        values = np.dstack([part.reshape(*draws.intercept.shape, -1) for part in parts])
        means.append(values.mean(axis=(0, 1)))
        variance += values.var(axis=(0, 1)) / convergence.sample_sizes(values)
    assert variance.max() < 0.05**2
    assert np.abs((means[0] - means[1]) / np.sqrt(variance)).max() < 4
