"""Moran's I with 999 permutations beside a loop over esda: `python -m benchmarks.moran [WEEKS]`.

On England's 6,789 areas, with every value known, and with other areas missing in every week.
"""

import sys
import time

import esda
import libpysal
import numpy as np

from benchmarks.inputs import real_data
from covidst_dist.analysis.moran import global_moran, local_moran
from covidst_dist.core.graph import Graph
from covidst_dist.data.ingest import build_panel
from covidst_dist.data.settings import DataSettings


def with_esda(values: np.ndarray, graph: Graph) -> tuple[np.ndarray, float]:
    """The statistics, and the seconds that they took without the making of the weights."""
    found, seconds, before = [], 0.0, None
    for column in values.T:
        known = np.flatnonzero(~np.isnan(column))
        if not np.array_equal(known, before):
            adjacency = libpysal.weights.WSP(graph.adjacency[known][:, known].astype(float))
            weights, before = adjacency.to_W(silence_warnings=True), known
            weights.transform = "r"
        started = time.perf_counter()
        found.append(esda.Moran(column[known], weights, permutations=999).I)
        seconds += time.perf_counter() - started
    return np.array(found), seconds


def main(weeks: int = 108) -> None:
    settings = DataSettings(
        counts="counts.csv.gz", areas="areas.gpkg", covariates="areas.csv", suppressed={"": (0, 2)}
    )
    graph = build_panel(settings, real_data() / "england_cases").graph
    rng = np.random.default_rng(0)
    noise = rng.gamma(2, size=(graph.size, weeks))
    whole = noise + 0.2 * (graph.adjacency @ noise)
    global_moran(whole[:, :2], graph, 1)
    gappy = np.where(rng.random(whole.shape) < 0.05, np.nan, whole)
    for label, values in {"complete": whole, "5% missing": gappy}.items():
        started = time.perf_counter()
        ours = global_moran(values, graph)["moran"]
        seconds = time.perf_counter() - started
        theirs, peer = with_esda(values, graph)
        print(
            f"{label:<12} covidst {seconds:.2f} s, esda {peer:.1f} s: {peer / seconds:.1f} times; "
            f"largest difference {np.abs(ours - theirs).max():.1g}",
            flush=True,
        )
    started = time.perf_counter()
    local_moran(whole, graph)
    print(f"Local, 9,999 permutations: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
