"""NumPyro's NUTS, run in short stretches so that a long chain can be checkpointed."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from numpyro.infer import NUTS

from covidst_dist.core.arrays import Array
from covidst_dist.inference.checkpoint import Checkpoint, Journal

CHAINS = 4
_STRETCH = 50
_TARGET_ACCEPTANCE = 0.9


def run_chains(
    potential: Callable[[jax.Array], jax.Array],
    record: Callable[[jax.Array], jax.Array],
    start: Array,
    draws: int,
    seed: int,
    checkpoint: Checkpoint | None,
) -> tuple[Array, int]:
    """What `record` gives, by chain and draw, and the number of divergences."""
    stretches = -(-draws // _STRETCH)
    kernel = NUTS(potential_fn=potential, target_accept_prob=_TARGET_ACCEPTANCE)

    @jax.jit
    def advance(state: Any) -> tuple[Any, tuple[jax.Array, jax.Array]]:
        def step(state: Any, _: None) -> tuple[Any, tuple[jax.Array, jax.Array]]:
            state = kernel.sample(state, (), {})
            return state, (record(state.z), state.diverging)

        return jax.lax.scan(step, state, length=_STRETCH)

    def run(chain: int, state: Any) -> tuple[Array, int]:
        leaves, layout = jax.tree.flatten(state)
        journal, kept, divergences = Journal(checkpoint, f"chain-{chain}"), [], 0

        def stretch(leaves: list[Array], keep: bool) -> list[Array]:
            with jax.enable_x64():
                state, (recorded, diverged) = advance(jax.tree.unflatten(layout, leaves))
                return jax.device_get(
                    [recorded[: keep * _STRETCH], diverged, *jax.tree.leaves(state)]
                )

        leaves = jax.device_get(leaves)
        for index in range(2 * stretches):
            keep = index >= stretches
            recorded, diverged, *leaves = journal.step(partial(stretch, leaves, keep))
            kept.append(recorded)
            divergences += keep * int(diverged.sum())
        return np.concatenate(kept)[:draws], divergences

    rng = np.random.default_rng(seed)
    with jax.enable_x64():
        states = [
            kernel.init(
                jax.random.PRNGKey(rng.integers(2**31)),
                stretches * _STRETCH,
                jax.numpy.asarray(start + rng.uniform(-0.5, 0.5, len(start))),
                (),
                {},
            )
            for _ in range(CHAINS)
        ]
    with ThreadPoolExecutor(min(CHAINS, os.cpu_count() or 1)) as pool:
        chains = list(pool.map(run, range(CHAINS), states))
    return np.stack([recorded for recorded, _ in chains]), sum(count for _, count in chains)
