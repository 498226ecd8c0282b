"""Replica exchange, for counts that several unlike partitions explain about equally well.

A chain becomes the lowest rung of a ladder. Each higher rung samples the Gaussian surrogate with
its evidence, the paths integrated out, raised to a smaller power. That lowers the barriers between
partitions and keeps the same ones in front, whereas extra noise in the cells favours others.
Neighbours trade their groups, selection and hyperparameters with all effects integrated out, so
that few rungs are needed. The lowest rung still samples the exact posterior.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.effects import Joint
from covidst_dist.inference.groups.metropolis import chance, choose, log_uniform, normals
from covidst_dist.inference.groups.state import State
from covidst_dist.inference.groups.surrogate import Surrogate
from covidst_dist.inference.groups.sweep import Chain, Record, Stage, melting_heat, sweep
from covidst_dist.model.maths import Number

RUNGS = 6
_ACCEPTANCE = 0.45
_FIRST_GAP, _WIDEST_GAP = 0.2, 0.5

#: Applies a function to every rung: in turn, or as a batch.
Mapper = Callable[[Callable[[Any], Any], Any], Any]


class Ladder(NamedTuple):
    #: By rung, from the lowest.
    rungs: Chain
    #: The log of the ratio of neighbours' powers.
    gaps: Number
    #: The pairs take turns, so that a partition tends to go on up, or on down (Syed et al. 2022).
    turn: Number
    key: Number

    @classmethod
    def on(cls, chain: Chain, rng: np.random.Generator) -> "Ladder":
        keys = rng.integers(2**32, size=(RUNGS + 1, 2), dtype=np.uint32)
        rungs = jax.tree.map(lambda part: np.stack([part] * RUNGS), chain)._replace(key=keys[1:])
        return cls(rungs, np.full(RUNGS - 1, _FIRST_GAP), np.int64(0), keys[0])

    @property
    def lowest(self) -> Chain:
        return _lowest(self.rungs)


def is_in_reach(design: Design, data: Data, chain: Chain) -> bool:
    """Whether the top rung can melt a partition, which takes a power of about the share of a cell's
    variance that the model allows for. Large counts with no term for noise leave a tiny share."""
    allowed = 1 / max(np.median(chain.sites.precision[data.observed]), 1.0)
    allowed += design.values(chain.state.theta).get("interaction_sd", 0.0) ** 2
    return bool(np.log1p(melting_heat(data) ** 2 / allowed) <= (RUNGS - 1) * _WIDEST_GAP)


def sweep_ladder(
    design: Design, data: Data, each: Mapper, ladder: Ladder, stage: Stage
) -> tuple[Ladder, Record]:
    key, for_trades = jax.random.split(jax.random.wrap_key_data(ladder.key, impl="threefry2x32"))
    rung = jnp.arange(RUNGS)
    powers = jnp.exp(-jnp.append(0.0, ladder.gaps.cumsum()))
    rungs, records = each(
        lambda given: sweep(design, data, given[0], stage, given[1]), (ladder.rungs, powers)
    )
    sites = jax.tree.map(lambda part: jnp.broadcast_to(part[0], part.shape), rungs.sites)

    def consider(given: Any) -> tuple[State, Array]:
        own, other, power = given
        surrogate = Surrogate(design, data, _lowest(sites), power=power)
        return _adopted(surrogate, own, other)

    partner = jnp.clip(rung + 1 - 2 * ((rung + ladder.turn) % 2), 0, RUNGS - 1)
    offered = jax.tree.map(lambda part: part[partner], rungs.state)
    adopted, gains = each(consider, (rungs.state, offered, powers))
    log_ratio = gains + gains[partner]
    thresholds = log_uniform(normals(for_trades, rung.shape)[0])[jnp.minimum(rung, partner)]
    state = choose(thresholds < log_ratio, adopted, rungs.state)

    surplus = jnp.where(partner > rung, chance(log_ratio) - _ACCEPTANCE, 0.0)[:-1]
    gaps = jnp.minimum(ladder.gaps * jnp.exp(2 * stage.learning * surplus), _WIDEST_GAP)
    # The higher rungs do not sample the noise, so while tuning theirs follows the lowest's.
    theta = state.theta + stage.learning * _of_noise(design) * (state.theta[0] - state.theta)
    rungs = rungs._replace(state=state._replace(theta=theta), sites=sites)
    moved = Ladder(rungs, gaps, 1 - ladder.turn, jax.random.key_data(key))
    return moved, _lowest(records)


def _adopted(surrogate: Surrogate, own: State, other: State) -> tuple[State, Array]:
    """A rung's state after a trade, and its gain in log density but for priors that cancel.

    It keeps its own noise's hyperparameters, and the white noise that stands for its effects.
    """
    design = surrogate.design
    other = other._replace(theta=jnp.where(_of_noise(design), own.theta, other.theta))

    def weigh(white: Any, given: tuple[State, Array]) -> tuple[Any, tuple[State, Array]]:
        state, is_own = given
        joint = Joint(surrogate, state)
        shared = joint.shared(state.theta)
        white = choose(is_own, joint.whitened(shared, state), white)
        state = joint.coloured(shared, white)
        error = surrogate.error(surrogate.smooth(state), state.noise, state.theta).sum()
        return white, (state, joint.log_evidence(shared) + error)

    # A loop, so that this is compiled once.
    both = jax.tree.map(lambda *parts: jnp.stack(parts), own, other)
    blank = (
        jnp.zeros(1 + design.areas + design.weeks),
        own.paths.reshape(design.groups, -1),
        own.noise,
    )
    _, (states, densities) = jax.lax.scan(weigh, blank, (both, jnp.array([True, False])))
    return jax.tree.map(lambda part: part[1], states), densities[1] - densities[0]


def _of_noise(design: Design) -> np.ndarray:
    return design.mask("interaction", "dispersion") > 0


def _lowest(by_rung: Any) -> Any:
    return jax.tree.map(lambda part: part[0], by_rung)
