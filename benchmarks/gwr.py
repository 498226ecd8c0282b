"""One week of England by GWR, against mgwr: `python -m benchmarks.gwr [WEEK]`.

Both search for the bandwidth and then fit, on one thread. The default week is the last, which has
the most exactly known counts.
"""

import sys
import time
import tracemalloc

import numpy as np
from mgwr.gwr import GWR
from mgwr.sel_bw import Sel_BW
from threadpoolctl import threadpool_limits

from benchmarks.inputs import real_data
from covidst_dist.core.arrays import Array
from covidst_dist.data.ingest import build_panel
from covidst_dist.data.settings import DataSettings
from covidst_dist.inference.baselines.gwr import Gwr, LocalFits

COVARIATES = (
    *("log_pop_density", "income", "pct_not_employed_worked_last_year", "pm25", "no2"),
    *("pct_age_18_29", "pct_age_30_44", "pct_age_45_64", "pct_age_65plus"),
    *("pct_chinese", "pct_indian", "pct_bangladeshi", "pct_pakistani"),
    *("pct_black_african", "pct_black_caribbean", "pct_white_british"),
)


def one_week(week: str) -> tuple[Array, Array, Array]:
    settings = {
        "counts": "counts.csv.gz",
        "covariates": "areas.csv",
        "suppressed": {"": [0, 2]},
        "points": {"x": "easting", "y": "northing", "crs": "EPSG:27700"},
        "weeks": [week, week],
    }
    panel = build_panel(DataSettings.model_validate(settings), real_data() / "england_cases")
    response = np.log(panel.grid("count") / panel.grid("population"))[:, 0]
    values = np.hstack([panel.grid(name) for name in COVARIATES])
    design = np.column_stack([np.ones(len(values)), (values - values.mean(0)) / values.std(0)])
    known = ~np.isnan(response)
    return panel.locations[known], design[known], response[known]


def search_and_fit(points: Array, design: Array, response: Array) -> tuple[int, LocalFits]:
    gwr = Gwr(points, design, response)
    neighbours = gwr.bandwidth()
    return neighbours, gwr.at(points, design, neighbours)


def main(week: str = "2020-11-14") -> None:
    points, design, response = one_week(week)
    print(f"Week {week}: {len(points):,} counts, {len(COVARIATES)} covariates")
    started = time.perf_counter()
    neighbours, _ = search_and_fit(points, design, response)
    ours = time.perf_counter() - started
    tracemalloc.start()
    search_and_fit(points, design, response)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"covidst {ours:7.2f} s, {neighbours} neighbours, {megabytes:.0f} MB of arrays at most")

    given = (points, response[:, None], design[:, 1:])
    started = time.perf_counter()
    chosen = int(Sel_BW(*given, n_jobs=1).search())
    truth = GWR(*given, chosen, n_jobs=1).fit()
    theirs = time.perf_counter() - started
    print(f"mgwr    {theirs:7.2f} s, {chosen} neighbours: {theirs / ours:.0f} times (target 10)")
    gwr = Gwr(points, design, response)
    gap = np.abs(gwr.at(points, design, chosen).coefficients - truth.params).max()
    print(f"AICc {gwr.aicc(neighbours):.4f} against {truth.aicc:.4f}")
    print(f"At mgwr's bandwidth, the coefficients differ by {gap:.1g} at most")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
