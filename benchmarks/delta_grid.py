"""Times the Delta study's 20 cells through `covidst run`, without held-out refits.

`python -m benchmarks.delta_grid [FOLDER]`. The folder must be new, or its fits are not made again.
"""

import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.fits import CONFIGS, command_seconds
from benchmarks.inputs import real_data
from benchmarks.tables import Rows, show
from covidst_dist.sweep.results import Results


def grid(scratch: Path, out: Path) -> Rows:
    real_data()
    settings = yaml.safe_load((CONFIGS / "us_delta.yaml").read_text())
    settings |= {"grid": settings["grid"][:1], "held_out": "none", "analyses": []}
    (sweep := scratch / "sweep.yaml").write_text(yaml.safe_dump(settings))
    seconds = command_seconds(["run", str(sweep), "--out", str(out), "--workers", "2"], {})
    results = Results(out)
    yield ["Cell", "Seconds", "Starts", "Search gap", "R-hat", "DIC3", "MPL", "MSPE"]
    for cell in results.comparison["cell"]:
        fit = results.fit(cell)
        found = (fit.diagnostics[name] for name in ("starts", "search_gap", "r_hat"))
        scores = (fit.criteria[name] for name in ("dic3", "mpl", "mspe"))
        yield [cell, *(f"{figure:.5g}" for figure in (fit.seconds, *found, *scores))]
    yield ["The whole command", seconds, *[""] * 6]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        out = sys.argv[1] if len(sys.argv) > 1 else f"{scratch}/results"
        show(grid(Path(scratch), Path(out)))
