"""Checks and times the JAX solvers on a GPU against the CPU: `python -m benchmarks.gpu`.

It needs only NumPy, SciPy, JAX, Numba, pandas and xarray, so it runs from a checkout in a bare JAX
container. The exit status is 1 if the answers differ.
"""

import sys
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks.inputs import simulated, space_time
from covidst_dist.core.fit import Fit
from covidst_dist.inference.draws import joint_draws
from covidst_dist.scoring.evaluate import evaluate

CASES = [
    *(("block", *size) for size in [(140, 30), (140, 89), (315, 52), (315, 197), (1000, 20)]),
    ("matrix_free", 315, 20),
]
#: Relative for the criteria; absolute for log risks and their draws.
#: An iterative solve may stop a step apart on two devices.
TOLERANCE = {"block": 1e-6, "matrix_free": 1e-2}


def find_gpu() -> Any:
    return next((device for device in jax.devices() if device.platform == "gpu"), None)


def compare(device: Any, solver: str, areas: int, weeks: int) -> tuple[Fit, Fit, float]:
    """A warm type IV fit on the CPU and on the device, and the largest gap between them."""
    model = replace(space_time("IV", "x"), solver=solver)
    panel = simulated(model, areas, weeks)
    fits, answers = [], []
    for where in (jax.devices("cpu")[0], device):
        with jax.default_device(where):
            fit = [evaluate(model, panel) for _ in range(2)][-1]
            draws = joint_draws(fit, panel, 8)["log_risk"]
        if fit.diagnostics["device"] != where.device_kind:
            raise RuntimeError(f"The fit ran on {fit.diagnostics['device']}, not on {where}.")
        fits.append(fit)
        risks = fit.dataset["log_risk_mean"], fit.dataset["log_risk_sd"], draws
        criteria = np.log1p(np.abs(list(fit.criteria.values())))
        answers.append(np.concatenate([criteria, *(risk.values.ravel() for risk in risks)]))
    return fits[0], fits[1], float(np.abs(answers[0] - answers[1]).max())


def main() -> int:
    if (gpu := find_gpu()) is None:
        print(f"Skipped: JAX finds no GPU, only {jax.devices()}.")
        return 0
    print(f"| Case | CPU (s) | {gpu.device_kind} (s) | Largest gap |\n" + "| --- " * 4 + "|")
    agree = True
    for solver, areas, weeks in CASES:
        on_cpu, on_gpu, gap = compare(gpu, solver, areas, weeks)
        print(
            f"| {solver}, {areas} x {weeks} | {on_cpu.seconds:.1f} | {on_gpu.seconds:.1f} "
            f"| {gap:.0e} |",
            flush=True,
        )
        agree &= gap <= TOLERANCE[solver]
    print("The answers agree." if agree else f"The answers differ beyond {TOLERANCE}.")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
