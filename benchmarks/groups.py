"""Times and checks the sampler of clustered coefficients on simulated maps.

`python -m benchmarks.groups devices | jags | scaling | recovery`. All need only the engine's own
libraries, and `jags` the program of that name.
"""

import os
import sys
import time
from dataclasses import replace

# As in a sweep's workers and in `covidst_dist.fit`: BLAS's threads would starve the chains'.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import jax
import numpy as np
from scipy.special import comb

from benchmarks.jags import PRIOR, run_jags
from benchmarks.planted import planted
from covidst_dist.core.arrays import Array
from covidst_dist.inference import jax_setup
from covidst_dist.inference.groups import convergence
from covidst_dist.inference.groups.chains import Runner
from covidst_dist.inference.groups.design import Data, Design
from covidst_dist.inference.groups.sampler import CHAINS, sample
from covidst_dist.inference.groups.sweep import Chain, Record, annealing, settled
from covidst_dist.model.groups import GroupedModel
from covidst_dist.scoring.evaluate import evaluate
from covidst_dist.scoring.held_out import score_held_out
from covidst_dist.scoring.ranking import rank
from covidst_dist.scoring.splits import make_splits

SIZES = [(49, 12), (315, 26)]


def row(*values: object) -> None:
    print("| " + " | ".join(map(str, values)) + " |", flush=True)


def heading(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def adjusted_rand(first: Array, second: Array) -> float:
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), 1)
    both, a, b = (comb(counts, 2).sum() for counts in (table, table.sum(0), table.sum(1)))
    chance = a * b / comb(len(first), 2)
    return float((both - chance) / ((a + b) / 2 - chance))


def devices() -> None:
    """The same chains on the CPU and on any GPU, which also runs a larger batch."""
    jax_setup.configure()
    heading("Areas x weeks", "Device", "Chains", "First call (s)", "ms a sweep a chain", "Gap")
    gpus = [device for device in jax.devices() if device.platform == "gpu"][:1]
    runs = [(jax.devices("cpu")[0], CHAINS), *((gpu, n) for gpu in gpus for n in (CHAINS, 64))]
    for areas, weeks in SIZES:
        latent = GroupedModel(*planted(areas, weeks, 7)[:2])
        design, data, on_cpu = Design(latent), Data.of(latent), None
        for device, count in runs:
            rng = np.random.default_rng(0)
            starts = [Chain.start(design, data, rng) for _ in range(count)]
            with jax.default_device(device):
                runner, started = Runner(design, data), time.perf_counter()
                first = runner.run(starts, annealing(data, 50))
                compiled = time.perf_counter()
                runner.run(first.chains, settled(50))
            each = 1000 * (time.perf_counter() - compiled) / 50 / count
            # Rounding errors grow along a chain, so the devices are compared early on.
            risks = first.draws.predictor[:CHAINS, :10]
            on_cpu = risks if on_cpu is None else on_cpu
            times = f"{compiled - started:.1f}", f"{each:.2f}", f"{abs(risks - on_cpu).max():.0e}"
            row(f"{areas} x {weeks}", runner.device.device_kind, count, *times)


def beside_jags(sweeps: int = 1000) -> None:
    """JAGS is given the planted groups and paths to start from; our sampler starts at random."""
    heading(
        "Counts", "Sampler", "Seconds", "R-hat", "Least ESS", "Median ESS", "Least ESS a second"
    )

    def show(expected: float, name: str, started: float, draws: Record) -> None:
        seconds, found = time.perf_counter() - started, convergence.measures(draws)
        own = convergence.area_coefficients(draws).reshape(*draws.intercept.shape, -1)
        median = np.median(convergence.sample_sizes(convergence.normal_scores(own)))
        figures = seconds, found["r_hat"], found["ess"], median, found["ess"] / seconds
        row(expected, name, *(f"{figure:.4g}" for figure in figures))

    for expected in (3000, 30):
        truth = planted(49, 12, 4, expected=expected)
        latent = GroupedModel(replace(truth.model, prior=PRIOR), truth.panel)
        show(expected, "covidst", time.perf_counter(), sample(latent, 0)[0].draws)
        started = time.perf_counter()
        show(expected, "JAGS", started, run_jags(latent, truth.group, truth.paths, sweeps, 2))


def scaling() -> None:
    heading("Areas x weeks", "Seconds", "ms a count", "Starts", "Status", "ESS", "Adjusted Rand")
    for areas, weeks in SIZES:
        truth = planted(areas, weeks, 4)
        fit = evaluate(truth.model, truth.panel)
        agreement = adjusted_rand(truth.group, fit.dataset["cluster"].values)
        times = f"{fit.seconds:.0f}", f"{1000 * fit.seconds / areas / weeks:.0f}"
        quality = fit.verdict.status, f"{fit.diagnostics['ess']:.0f}", f"{agreement:.2f}"
        row(f"{areas} x {weeks}", *times, fit.diagnostics["starts"], *quality)


def recovery(seed: int = 11) -> None:
    """Three planted groups, fitted with two to four and with the simpler rival."""
    truth = planted(49, 12, 3, columns=3, seed=seed)
    models = {f"S = {s}": replace(truth.model, coefficient_clusters=s) for s in (2, 3, 4)}
    models["S = 1, type I"] = replace(truth.model, coefficient_clusters=1, interaction="I")
    splits = make_splits("auto", list(models.values()), truth.panel, seed, folds=2)
    fits = {name: evaluate(model, truth.panel) for name, model in models.items()}
    held_out = {
        name: [score_held_out(model, truth.panel, s, s.training(truth.panel)) for s in splits]
        for name, model in models.items()
    }
    ranks = rank(fits, held_out, learned=True)
    heading("Model", "Status", "Rank", "Held-out LS", "Groups", "Adjusted Rand", "Right selections")
    for name, fit in fits.items():
        group = fit.dataset["cluster"].values - 1
        right = (fit.dataset["inclusion"].values[group] > 0.5) == truth.paths[truth.group].any(-1)
        place = ranks.loc[name, "rank"], f"{ranks.loc[name, 'held_out_ls']:.1f}"
        found = f"{adjusted_rand(truth.group, group):.2f}", f"{right.mean():.0%}"
        row(name, fit.verdict.status, *place, len(set(group)), *found)


MODES = {"devices": devices, "jags": beside_jags, "scaling": scaling, "recovery": recovery}

if __name__ == "__main__":
    for mode in sys.argv[1:] or MODES:
        MODES[mode]()
