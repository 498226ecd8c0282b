"""Runs the chains in stretches that can be checkpointed: batched on a GPU, in threads on a CPU."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.threads import in_threads
from covidst_dist.inference.checkpoint import Checkpoint, Journal
from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.sweep import Chain, Record, Stage, cavities, sweep
from covidst_dist.inference.groups.tempering import Ladder, Mapper, sweep_ladder

STRETCH = 25
#: A longer run is thinned to about this many draws a chain.
_MOST_KEPT = 1000


class Run(NamedTuple):
    #: Each a `Chain`, or each a `Ladder`, whose lowest rung gives the draws.
    chains: list[Any]
    #: By chain, and then by draw.
    draws: Record
    #: At the end of some stretches: theta, and the cavities' means and variances given the state.
    cavities: tuple[Array, Array, Array]


def _stretch(each: Mapper, design: Design, data: Data, walker: Any, stages: Stage) -> Any:
    """Of a chain or a ladder."""
    if isinstance(walker, Ladder):
        walker, records = jax.lax.scan(partial(sweep_ladder, design, data, each), walker, stages)
        chain = walker.lowest
    else:
        walker, records = jax.lax.scan(partial(sweep, design, data), walker, stages)
        chain = walker
    return walker, records, (chain.state.theta, *cavities(design, data, chain))


def _at_once(function: Callable[[Any], Any], by_rung: Any) -> Any:
    return jax.vmap(function)(by_rung)


#: LAPACK does the heavy work, so a thorough compilation would cost more time than it saves.
_QUICKLY = {"xla_backend_optimization_level": 1, "xla_llvm_disable_expensive_passes": True}
_one_chain = jax.jit(partial(_stretch, jax.lax.map), static_argnums=0, compiler_options=_QUICKLY)
_all_chains = jax.jit(
    jax.vmap(partial(_stretch, _at_once), (None, None, 0, None)), static_argnums=0
)


class Runner:
    def __init__(
        self,
        design: Design,
        data: Data,
        checkpoint: Checkpoint | None = None,
        *,
        batched: bool | None = None,
    ) -> None:
        """A batch does the work of moving an area even when none moves, which only a GPU hides."""
        self.design, self.data = design, data
        with jax.enable_x64():
            self._on_device = jax.device_put(data)
        (self.device,) = self._on_device.y.devices()
        self._is_batched = self.device.platform != "cpu" if batched is None else batched
        self._journal = Journal(checkpoint, "groups")

    def run(self, chains: Sequence[Chain | Ladder], stages: Stage, *, keep: bool = True) -> Run:
        """Through stages that fill whole stretches."""
        thinning, batch = -(-len(stages.heat) // _MOST_KEPT), _stacked(chains)
        layout = jax.tree.structure((batch, Record(*Record._fields), (0, 0, 0)))
        draws, found = [], []
        for index, sweeps in enumerate(np.arange(len(stages.heat)).reshape(-1, STRETCH)):
            kept = np.flatnonzero((sweeps % thinning == 0) & keep)
            advance = partial(self._advance, batch, Stage(*(part[sweeps] for part in stages)), kept)
            batch, records, at_end = jax.tree.unflatten(layout, self._journal.step(advance))
            draws.append(records)
            if index % thinning == 0 or sweeps[-1] + 1 == len(stages.heat):
                found.append(at_end)
        return Run(
            _apart(batch),
            jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *draws),
            jax.tree.map(lambda *parts: np.stack(parts, axis=1), *found),
        )

    def _advance(self, batch: Chain, stages: Stage, kept: Array) -> list[Array]:
        if self._is_batched:
            batch, records, at_end = self._call(_all_chains, stages, batch)
        else:
            done = in_threads(partial(self._call, _one_chain, stages), _apart(batch))
            batch, records, at_end = _stacked(list(done))
        return [*jax.tree.leaves(batch), *(part[:, kept] for part in records), *at_end]

    def _call(self, compiled: Any, stages: Stage, chains: Chain) -> Any:
        with jax.enable_x64(), jax.default_device(self.device):
            return jax.device_get(compiled(self.design, self._on_device, chains, stages))


def _stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def _apart(batch: Chain) -> list[Chain]:
    return [jax.tree.map(itemgetter(chain), batch) for chain in range(len(batch.key))]
