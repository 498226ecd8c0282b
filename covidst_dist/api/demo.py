"""A sweep on a simulated epidemic over a real map. It needs no data and no network."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from covidst_dist.api.sweeps import Location, ingest, run
from covidst_dist.core.errors import InputError
from covidst_dist.data.example import example_map
from covidst_dist.model.simulate import simulate
from covidst_dist.model.spec import Model
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.store.results_folder import ResultsFolder

TITLE = "A simulated epidemic on North Carolina's counties"
WEEKS = 16
_WEEKS_A_WAVE = 20

SWEEP = f"""\
title: {TITLE}
data:
  counts: counts.csv
  areas: areas.gpkg
model:
  covariates: [crowding, vaccinated]
  time: rw1
grid:
  - space: [none, iid, bym2]
  - space: bym2
    interaction: [I, II]
analyses: [risk_classes, relative_risks, area_trends]
"""


def demo(
    out: Location = "covidst-demo", *, workers: int | None = None, quiet: bool = False
) -> Results:
    """Run the demonstration. Its input is left in `out`, as a sweep to start one's own from."""
    store = ResultsFolder(out)
    if store.has_plan() and store.plan().title != TITLE:
        raise InputError(f"{store.location} holds another sweep. Choose another folder for --out.")
    with tempfile.TemporaryDirectory() as scratch:
        _write_input(Path(scratch))
        results = run(Path(scratch, "sweep.yaml"), out, workers=workers, quiet=quiet)
        if not store.files.names("input"):
            for file in Path(scratch).iterdir():
                store.files.write(f"input/{file.name}", file.read_bytes())
    return results


def _write_input(folder: Path) -> None:
    data = example_data()
    data["counts"].to_csv(folder / "counts.csv", index=False)
    data["areas"].to_file(folder / "areas.gpkg")
    (folder / "sweep.yaml").write_text(SWEEP)


def example_data(weeks: int = WEEKS) -> dict[str, Any]:
    """The demonstration's simulated `counts` and its real `areas`: a sweep's `data` block.

    One sd of `crowding` raises the log risk by 0.15, and one of `vaccinated` lowers it by 0.2.
    """
    if not 3 <= weeks <= 520:
        raise InputError(f"The example has from 3 to 520 weeks, not {weeks}.")
    rng = np.random.default_rng(0)
    areas = example_map()
    areas["crowding"] = rng.gamma(9, 0.1, len(areas)).round(2)
    areas["vaccinated"] = rng.uniform(40, 85, len(areas)).round(1)
    dates = pd.date_range("2021-07-05", periods=weeks, freq="7D")
    counts = areas[["area", "population"]].merge(pd.DataFrame({"week": dates}), how="cross")
    from_peak = (counts["week"] - dates[0]).dt.days / 7 % _WEEKS_A_WAVE - 9
    wave = np.exp(-((from_peak / 4) ** 2))
    counts["count"] = 1
    counts["expected"] = counts.pop("population") * (0.001 + 0.004 * wave)

    truth = Model(covariates=["crowding", "vaccinated"], space="bym2", interaction="II")
    epidemic = simulate(
        truth,
        ingest({"data": {"counts": counts, "areas": areas}}),
        {"space_sd": 0.35, "space_phi": 0.8, "interaction_sd": 0.15},
        {"crowding": 0.15, "vaccinated": -0.2},
    )
    table = epidemic.panel.dataset["count"].astype(int).to_dataframe().reset_index()
    return {"counts": table, "areas": areas}
