"""The Delta study of Ma et al. (2022): `python jobs/us_delta.py [FOLDER]`."""

import sys
from pathlib import Path

import covidst_dist

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
COLUMNS = ["cell", "status", "rank", "tied", "held_out_ls", "dic3", "mpl", "mspe"]

out = Path(sys.argv[1] if len(sys.argv) > 1 else "results")
for sweep in ("us_delta", "us_delta_variants", "us_delta_priors"):
    results = covidst_dist.run(CONFIGS / f"{sweep}.yaml", out / sweep)
    print(results.comparison[COLUMNS].to_string(index=False))
    if "group_selection" in results.analyses:
        print(results.analyses["group_selection"].to_string(index=False))
    print(f"\nReport: {out / sweep / 'report.html'}\n")
