"""Times of the slowest analyses and of the report: `python -m benchmarks.analyses`.

The joinpoint test runs first, with an empty Numba cache, so that its time includes compilation.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def timed(label: str, target_seconds: float, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"{label:<68}{time.perf_counter() - started:6.2f} s  (target {target_seconds:g} s)")


def joinpoints() -> None:
    from covidst_dist.analysis.joinpoints import Joinpoints

    # Five clear bends are the slowest case: every test then fits five joinpoints.
    curve = np.interp(np.arange(89), [0, 11, 30, 36, 69, 75, 88], [-5, 1, -1, 1.5, 2.5, 0, 1.5])
    curve += np.random.default_rng(0).normal(0, 0.2, 89)
    for state in ("compiling", "compiled"):
        label = f"Joinpoints: 89 weeks, 5 tests of 4,499 permutations, {state}"
        timed(label, 10, lambda: Joinpoints().select(curve, seed=0))


def variable_selection() -> None:
    from covidst_dist.analysis.variable_selection import VariableSelection

    values = np.random.default_rng(0).normal(size=(140, 21))
    request = VariableSelection(candidates=tuple(f"x{j}" for j in range(20)))
    label = "Variable selection: 20 candidates, 1,048,576 models"
    timed(label, 5, lambda: request.select(values[:, :20], values[:, 20] + values[:, 0]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "numba"))
        joinpoints()
        variable_selection()


if __name__ == "__main__":
    main()
