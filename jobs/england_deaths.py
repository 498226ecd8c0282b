"""The England deaths study of Adin et al. (2022): `python jobs/england_deaths.py [FOLDER]`."""

import sys
from pathlib import Path

import covidst_dist

sweep = Path(__file__).resolve().parents[1] / "configs" / "england_clusters.yaml"
out = Path(sys.argv[1] if len(sys.argv) > 1 else "results") / sweep.stem
results = covidst_dist.run(sweep, out)

fits = results.comparison.drop_duplicates("fit")
for score in ("dic", "ls", "held_out_gap", "held_out_gap_se"):
    table = fits.pivot(index="dbsc_order", columns="space", values=score)
    print(f"\n{score}\n{table.round(0).to_string()}")
estimates = results.coefficients.dropna(subset="ordinary_mean")
estimates = estimates[estimates["cell"].str.contains(r"space=bym2, dbsc_order=(?:none|1),")]
print("\n", estimates[["cell", "term", "ordinary_mean", "ordinary_sd", "mean", "sd"]].to_string())
for name in ("class_cross_table", "risk_by_group"):
    print(f"\n{name}\n{results.analyses[name].to_string(index=False)}")
print(f"\nReport: {out / 'report.html'}")
