"""Replica exchange, for counts that several unlike partitions explain about equally well.

A chain becomes the lowest rung of a ladder, and still samples the exact posterior. Each higher rung
raises the evidence, with the paths integrated out, to a smaller power. That lowers the barriers
between partitions and keeps the same ones in front, whereas extra noise in the cells favours
others. Neighbours trade their states with all effects integrated out, so few rungs are needed.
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
    # Sites that differed between rungs would hinder their trades.
    sites = jax.tree.map(lambda part: jnp.broadcast_to(part[0], part.shape), rungs.sites)
    partner = jnp.clip(rung + 1 - 2 * ((rung + ladder.turn) % 2), 0, RUNGS - 1)
    offered, gains = each(
        lambda given: _offer(Surrogate(design, data, _lowest(sites)), *given),
        (rungs.state, powers, powers[partner]),
    )
    log_ratio = gains + gains[partner]
    thresholds = log_uniform(normals(for_trades, rung.shape)[0])[jnp.minimum(rung, partner)]
    offered = jax.tree.map(lambda part: part[partner], offered)
    rungs = rungs._replace(state=choose(thresholds < log_ratio, offered, rungs.state), sites=sites)

    surplus = jnp.where(partner > rung, chance(log_ratio) - _ACCEPTANCE, 0.0)[:-1]
    gaps = jnp.minimum(ladder.gaps * jnp.exp(2 * stage.learning * surplus), _WIDEST_GAP)
    moved = Ladder(rungs, gaps, 1 - ladder.turn, jax.random.key_data(key))
    return moved, _lowest(records)


def _offer(surrogate: Surrogate, state: State, own: Array, other: Array) -> tuple[State, Array]:
    """The state at another power, its effects the same white noise, and its gain in log density."""
    joint = Joint(surrogate, state)
    here, there = (joint.shared(state.theta, power) for power in (own, other))
    moved = joint.coloured(there, joint.whitened(here, state))
    old, new = (
        joint.log_evidence_without_shared()
        + surrogate.error(surrogate.smooth(each), each.noise, each.theta).sum()
        for each in (state, moved)
    )
    return moved, there.log_density - here.log_density + other * new - own * old


def _lowest(by_rung: Any) -> Any:
    return jax.tree.map(lambda part: part[0], by_rung)
