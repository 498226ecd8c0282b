"""A whole run: anneal from random partitions, tune the best chains, and sample until they agree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.posterior import Cavities
from covidst_dist.inference import jax_setup
from covidst_dist.inference.checkpoint import Checkpoint
from covidst_dist.inference.groups import convergence
from covidst_dist.inference.groups.chains import STRETCH, Run, Runner
from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.sweep import Chain, annealing, settled, tuning
from covidst_dist.inference.groups.tempering import RUNGS, Ladder, is_in_reach
from covidst_dist.inference.quadrature import log_evidence_by_cell
from covidst_dist.model.cells import by_cell
from covidst_dist.model.groups import GroupedModel

CHAINS = 4
#: Of `draws`, for each annealing and for the tuning.
_WARM_UP_SHARE = 0.3
#: Rounds of annealing: at most, and while no second chain has matched the best.
_MOST_ROUNDS, _LONELY_ROUNDS = 8, 3
#: In units of `draws`. Each run of the ladders replaces the one before, which was its warm-up.
_LADDER_RUNS = 1, 1, 2, 4

Measures = dict[str, float]


def sample(
    latent: GroupedModel,
    seed: int,
    checkpoint: Checkpoint | None = None,
    suffices: Callable[[Measures], bool] = convergence.has_converged,
) -> tuple[Run, dict[str, Any]]:
    """The draws and their diagnostics. Ladders take over unless the plain run `suffices`."""
    jax_setup.configure()
    design, data, rng = Design(latent), Data.of(latent), np.random.default_rng(seed)
    runner, sweeps = Runner(design, data, checkpoint), _whole_stretches(latent.model.draws)
    scores, chains = _search(latent, runner, _warm_up(sweeps), rng)
    run, measures = _plain(runner, chains[:CHAINS], sweeps)
    is_tempered = (
        design.groups > 1
        and not suffices(measures)
        and all(is_in_reach(design, data, chain) for chain in run.chains)
    )
    if is_tempered:
        ladders = [Ladder.on(chain, rng) for chain in run.chains]
        run, measures = _tempered(runner, ladders, sweeps, suffices)
    return run, {
        "engine": "grouped",
        "solver": "none",
        "device": runner.device.device_kind,
        "starts": len(chains),
        "search_gap": scores[0] - scores[CHAINS - 1],
        "rungs": RUNGS if is_tempered else 1,
        "draws": run.draws.intercept.size,
        **measures,
        "converged": convergence.has_converged(measures),
    }


def _search(
    latent: GroupedModel, runner: Runner, sweeps: int, rng: np.random.Generator
) -> tuple[list[float], list[Chain]]:
    """Annealed chains, each from its own start, and their scores, from the best.

    Annealing can end in a poor partition that no chain would leave, so it is repeated until enough
    chains predict the counts about as well as the best.
    """
    annealed: list[tuple[float, Chain]] = []
    for rounds in range(1, _MOST_ROUNDS + 1):
        starts = [Chain.start(runner.design, runner.data, rng) for _ in range(CHAINS)]
        run = runner.run(starts, annealing(runner.data, sweeps), keep=False)
        ends = zip(*(part[:, -1] for part in run.cavities), strict=True)
        annealed += zip([_log_score(latent, *end) for end in ends], run.chains, strict=True)
        annealed.sort(key=lambda pair: -pair[0])
        least = annealed[0][0] - len(latent.observations) ** 0.5
        matched = sum(score >= least for score, _ in annealed)
        if matched >= CHAINS or (matched == 1 and rounds >= _LONELY_ROUNDS):
            break
    return [score for score, _ in annealed], [chain for _, chain in annealed]


def _plain(runner: Runner, chains: list[Chain], sweeps: int) -> tuple[Run, Measures]:
    """Chains that nearly agree go on for twice as long."""
    run = runner.run(chains, tuning(_warm_up(sweeps)))
    # Chains that stayed apart all through the tuning get a short run in which to meet.
    if is_frozen := convergence.partition_gap(run.draws.group) == 1:
        run = runner.run(run.chains, settled(_warm_up(sweeps)))
        is_frozen = convergence.partition_gap(run.draws.group) == 1
    if not is_frozen:
        run = runner.run(run.chains, settled(sweeps))
    measures = convergence.measures(run.draws)
    if convergence.is_usable(measures) and not convergence.has_converged(measures):
        run = runner.run(run.chains, settled(2 * sweeps))
        measures = convergence.measures(run.draws)
    return run, measures


def _tempered(
    runner: Runner, ladders: list[Ladder], sweeps: int, suffices: Callable[[Measures], bool]
) -> tuple[Run, Measures]:
    """The ladders share nothing, so their agreement means what that of plain chains does."""
    run = runner.run(ladders, tuning(_warm_up(sweeps)), keep=False)
    for attempt, length in enumerate(_LADDER_RUNS):
        run = runner.run(run.chains, settled(length * sweeps))
        measures = convergence.measures(run.draws)
        # A ladder that starts in a minor mode can take the whole first run to leave it.
        is_meeting = attempt == 0 and measures["partition_gap"] < 1
        if suffices(measures) or not (is_meeting or convergence.is_usable(measures)):
            break
    return run, measures


def cavities_of(
    latent: GroupedModel, weight: float, theta: Array, mean: Array, variance: Array
) -> Cavities:
    return Cavities(weight, by_cell(mean), by_cell(variance), latent.spread(latent.values(theta)))


def _log_score(latent: GroupedModel, *end: Array) -> float:
    """Of each count given the others, at one state of a chain."""
    score = log_evidence_by_cell(latent.observations, cavities_of(latent, 1.0, *end)).sum()
    return float(score) if np.isfinite(score) else -np.inf


def _warm_up(sweeps: int) -> int:
    return _whole_stretches(_WARM_UP_SHARE * sweeps)


def _whole_stretches(sweeps: float) -> int:
    return STRETCH * int(-(-sweeps // STRETCH))
