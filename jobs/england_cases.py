"""The England cases study of Yin et al. (2023): `python jobs/england_cases.py [FOLDER]`."""

import sys
from pathlib import Path

import covidst_dist

sweep = Path(__file__).resolve().parents[1] / "configs" / "england_cases.yaml"
out = Path(sys.argv[1] if len(sys.argv) > 1 else "results") / sweep.stem
results = covidst_dist.run(sweep, out)

scores = ["rank", "ls", "ls_numerical_error", "rmse", "mae", "held_out_rmse", "held_out_mae"]
print(results.comparison[["cell", *scores]].to_string(index=False))
for name in ("increments", "suppression_bias"):
    print(f"\n{name}\n{results.analyses[name].to_string(index=False)}")
print(f"\nReport: {out / 'report.html'}")
