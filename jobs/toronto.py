"""The Toronto study of Nazia et al. (2022): `python jobs/toronto.py [FOLDER]`."""

import sys
from pathlib import Path

import covidst_dist

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
TABLES = {
    "toronto": ["correlation_screening", "variable_selection", "joinpoints"],
    "toronto_priors": ["prior_sensitivity"],
    "toronto_later_weeks": ["later_weeks_summary"],
}

out = Path(sys.argv[1] if len(sys.argv) > 1 else "results")
for sweep, tables in TABLES.items():
    results = covidst_dist.run(CONFIGS / f"{sweep}.yaml", out / sweep)
    print(results.comparison[["cell", "rank", "tied", "dic", "waic", "ls"]].to_string(index=False))
    for table in tables:
        print(f"\n{table}\n{results.analyses[table].to_string(index=False)}")
    print(f"\nReport: {out / sweep / 'report.html'}\n")
