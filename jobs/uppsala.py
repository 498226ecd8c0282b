"""The Uppsala study of van Zoest et al. (2022): `python jobs/uppsala.py [FOLDER]`."""

import sys
from pathlib import Path

import covidst_dist

CONFIGS = Path(__file__).resolve().parents[1] / "configs"

out = Path(sys.argv[1] if len(sys.argv) > 1 else "results") / "uppsala"
results = covidst_dist.run(CONFIGS / "uppsala.yaml", out)
tables = {
    "Scores": results.forecast_scores,
    "Tests of the weekly RMSE": results.forecast_tests.query("score == 'rmse'"),
    "The most important features": results.forecast_importance.groupby("forecaster").head(8),
    "Where to test next": results.forecast_ranking.head(10),
}
for title, table in tables.items():
    print(f"{title}\n{table.to_string(index=False)}\n")
print(f"Report: {out / 'report.html'}")
