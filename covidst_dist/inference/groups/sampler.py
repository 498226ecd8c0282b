"""A whole run: anneal from random partitions, tune the best chains, and sample until they agree."""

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
from covidst_dist.inference.quadrature import tilt
from covidst_dist.model.cells import by_cell
from covidst_dist.model.groups import GroupedModel

CHAINS = 4
#: Of `draws`, for each annealing and for the tuning.
_WARM_UP_SHARE = 0.3
#: Rounds of annealing: at most, and while no second chain has matched the best.
_MOST_ROUNDS, _LONELY_ROUNDS = 8, 3


def sample(
    latent: GroupedModel, seed: int, checkpoint: Checkpoint | None = None
) -> tuple[Run, dict[str, Any]]:
    """The draws and their diagnostics. Chains that nearly agree go on for twice as long."""
    jax_setup.configure()
    design, data, rng = Design(latent), Data.of(latent), np.random.default_rng(seed)
    runner = Runner(design, data, checkpoint)
    sweeps = _whole_stretches(latent.model.draws)
    warm_up = _whole_stretches(_WARM_UP_SHARE * sweeps)

    # Annealing can end in a poor partition that no chain would leave, so it is repeated until
    # enough chains, each from its own start, predict the counts about as well as the best.
    annealed: list[tuple[float, Chain]] = []
    for rounds in range(1, _MOST_ROUNDS + 1):
        starts = [Chain.start(design, data, rng) for _ in range(CHAINS)]
        run = runner.run(starts, annealing(data, warm_up), keep=False)
        ends = zip(*(part[:, -1] for part in run.cavities), strict=True)
        annealed += zip([_log_score(latent, *end) for end in ends], run.chains, strict=True)
        annealed.sort(key=lambda pair: -pair[0])
        least = annealed[0][0] - len(latent.observations) ** 0.5
        matched = sum(score >= least for score, _ in annealed)
        if matched >= CHAINS or (matched == 1 and rounds >= _LONELY_ROUNDS):
            break

    run = runner.run([chain for _, chain in annealed[:CHAINS]], tuning(warm_up))
    # Chains that stayed apart all through the tuning get a short run in which to meet.
    if is_frozen := convergence.partition_gap(run.draws.group) == 1:
        run = runner.run(run.chains, settled(warm_up))
        is_frozen = convergence.partition_gap(run.draws.group) == 1
    if not is_frozen:
        run = runner.run(run.chains, settled(sweeps))
    measures = convergence.measures(run.draws)
    if not (convergence.has_converged(measures) or convergence.exceeds(measures, 1)):
        run = runner.run(run.chains, settled(2 * sweeps))
        measures = convergence.measures(run.draws)
    return run, {
        "engine": "grouped",
        "solver": "none",
        "device": runner.device.device_kind,
        "starts": len(annealed),
        "draws": run.draws.intercept.size,
        **measures,
        "converged": convergence.has_converged(measures),
    }


def cavities_of(
    latent: GroupedModel, weight: float, theta: Array, mean: Array, variance: Array
) -> Cavities:
    return Cavities(weight, by_cell(mean), by_cell(variance), latent.spread(latent.values(theta)))


def _log_score(latent: GroupedModel, *end: Array) -> float:
    """Of each count given the others, at one state of a chain."""
    _, mean, variance, spread = cavities_of(latent, 1.0, *end)
    score = sum(
        tilt(batch, mean[batch.cells], variance[batch.cells], spread).log_evidence.sum()
        for batch in latent.observations.batches()
    )
    return float(score) if np.isfinite(score) else -np.inf


def _whole_stretches(sweeps: float) -> int:
    return STRETCH * int(-(-sweeps // STRETCH))
