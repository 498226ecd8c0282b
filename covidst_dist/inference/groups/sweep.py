"""One sweep of the sampler of clustered coefficients, and what the warm-up tunes in it.

Large counts pin every effect down given the others, so a plain Gibbs sampler never moves an area or
a covariate. Here each count has a Gaussian site, under which the effects can be integrated out. The
groups, the selection and the hyperparameters move in that collapsed model and carry the effects
along. A Metropolis step on the sites' error then makes each move exact.

The warm-up anneals: it starts with noise in every cell, which lets whole partitions change, and
lowers it. It then fixes the sites and the step sizes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.effects import LEAPS, Joint, move_effects, move_spread
from covidst_dist.inference.groups.membership import move_areas
from covidst_dist.inference.groups.metropolis import choose
from covidst_dist.inference.groups.paths import (
    move_noise_sd,
    move_path_hyperparameters,
    move_selection,
)
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.surrogate import Sites, Surrogate
from covidst_dist.inference.groups.weights import Candidates, move_weights
from covidst_dist.model.maths import Number


class Steps(NamedTuple):
    """A number for each move that has a step size."""

    theta: Number
    angle: Number
    weights: Number
    noise: Number
    spread: Number


_FIRST_STEPS = Steps(2.0, 0.4, 0.2, 0.1, 0.1)
_ACCEPTANCE = Steps(0.4, 0.85, 0.75, 0.44, 0.44)
#: A quarter turn gives an independent draw.
_LONGEST_STEPS = Steps(10.0, np.pi / 2 / LEAPS, 1.0, 3.0, 3.0)


class Stage(NamedTuple):
    """What the schedule sets, by sweep."""

    heat: Number
    #: The weight of this sweep in the running averages that tune the sampler.
    learning: Number


def melting_heat(data: Data) -> float:
    """Nearly all that varies by area and week at once. With such noise no partition stands out."""
    rest = np.ma.masked_where(~data.observed, data.peak).anom(axis=0).anom(axis=1)
    return float(np.clip(0.8 * rest.std(), 0.01, 0.5))


def annealing(data: Data, sweeps: int) -> Stage:
    """From the melting heat to below the largest counts' noise.

    Most of the sweeps go to the first steps down, in which the partition sets.
    """
    hottest = melting_heat(data)
    coolest = min(0.3 / np.sqrt(1 + np.quantile(data.y[data.observed], 0.9)), hottest / 10)
    levels = np.log([hottest, hottest / 6, coolest])
    heat = np.exp(np.interp(np.linspace(0, 1, sweeps), [0, 0.7, 1], levels))
    return Stage(heat, np.full(sweeps, 0.1))


def tuning(sweeps: int) -> Stage:
    return settled(sweeps)._replace(learning=1 / (10 + np.arange(sweeps) / 2))


def settled(sweeps: int) -> Stage:
    return Stage(np.zeros(sweeps), np.zeros(sweeps))


class Chain(NamedTuple):
    state: State
    sites: Sites
    steps: Steps
    #: Running moments of theta, which shape its steps.
    theta_mean: Number
    theta_variance: Number
    key: Number

    @classmethod
    def start(cls, design: Design, data: Data, rng: np.random.Generator) -> "Chain":
        state = State.start(design, rng)
        sites = Sites(data.peak, np.zeros_like(data.peak), data.y + 0.5)
        steps = Steps(*map(np.float64, _FIRST_STEPS))
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        return cls(state, sites, steps, state.theta, np.full_like(state.theta, 0.1), key)


class Record(NamedTuple):
    """What is kept of a sweep."""

    group: Number
    included: Number
    coefficients: Number
    theta: Number
    intercept: Number
    area_effect: Number
    week_effect: Number
    #: By area and week.
    predictor: Number
    log_likelihood: Number


def sweep(
    design: Design, data: Data, chain: Chain, stage: Stage, power: Number = 1.0
) -> tuple[Chain, Record]:
    key, *keys = jax.random.split(jax.random.wrap_key_data(chain.key, impl="threefry2x32"), 9)
    surrogate = Surrogate(design, data, chain.sites, stage.heat, power)
    state, steps, chances = chain.state, chain.steps, _ACCEPTANCE._asdict()

    state = move_selection(surrogate, state, keys[0])
    if "interaction_sd" in design.priors:
        state, chances["noise"] = move_noise_sd(surrogate, state, steps.noise, keys[1])
    joint, scales = Joint(surrogate, state), steps.theta * jnp.sqrt(chain.theta_variance + 0.01)
    state, chances["theta"], chances["angle"] = move_effects(
        surrogate, joint, state, scales, steps.angle, keys[2]
    )
    if design.groups > 1:
        candidates = Candidates.draw(design, state, keys[3])
        moments = joint.path_moments(state)
        state = move_areas(surrogate, state, moments, candidates.log_priors, keys[4])
        state = candidates.settle(state)
        state, chances["weights"] = move_weights(design, state, steps.weights, keys[5])
    # At any other power the paths' hyperparameters depend on more than the paths.
    state = jax.lax.cond(
        power == 1, lambda: move_path_hyperparameters(design, state, keys[6]), lambda: state
    )
    if design.likelihood.hyperparameter:
        state, chances["spread"] = move_spread(surrogate, state, steps.spread, keys[7])

    eta = surrogate.predictor(surrogate.smooth(state), state.noise, state.theta)
    kept = {name: getattr(state, name) for name in Record._fields[:-2]}
    log_likelihood = design.log_likelihood(data, eta, state.theta).sum()
    record = Record(**kept, predictor=eta, log_likelihood=log_likelihood)
    chain = chain._replace(state=state, key=jax.random.key_data(key))
    sites = Sites.at(design, data, eta, state.theta)
    return _tuned(chain, sites, Steps(**chances), stage.learning), record


def _tuned(chain: Chain, sites: Sites, chances: Steps, learning: Array) -> Chain:
    """Averaging the slopes and curvatures over the draws gives the sites of least error."""

    def towards(old: Array, new: Array) -> Array:
        return old + learning * (new - old)

    def resized(step: Array, chance: Array, wanted: float, longest: float) -> Array:
        return jnp.clip(step * jnp.exp(3 * learning * (chance - wanted)), 1e-3, longest)

    sites = choose(jnp.isfinite(sites.slope + sites.precision), sites, chain.sites)
    gap = chain.state.theta - chain.theta_mean
    return chain._replace(
        sites=jax.tree.map(towards, chain.sites, sites),
        steps=jax.tree.map(resized, chain.steps, chances, _ACCEPTANCE, _LONGEST_STEPS),
        theta_mean=towards(chain.theta_mean, chain.state.theta),
        theta_variance=towards(chain.theta_variance, gap**2),
    )


def cavities(design: Design, data: Data, chain: Chain) -> tuple[Array, Array]:
    """Given the chain's present groups, selection and hyperparameters."""
    surrogate = Surrogate(design, data, chain.sites)
    return Joint(surrogate, chain.state).cavities()
