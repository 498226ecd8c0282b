"""Whether one forecaster's weekly scores are really lower than another's."""

from itertools import combinations

import numpy as np
import pandas as pd

from covidst_dist.core.arrays import Array
from covidst_dist.forecast.scores import on_shared_weeks

_FEWEST_WEEKS = 5
_CORRELATIONS = np.linspace(-0.99, 0.99, 397)[:, None]
_COLUMNS = [
    *("horizon", "score", "forecaster", "against", "alternative", "weeks", "mean_difference"),
    *("wilcoxon_statistic", "wilcoxon_p", "autocorrelation", "ar1_statistic", "ar1_p"),
]


def paired_tests(weekly: pd.DataFrame) -> pd.DataFrame:
    """For each pair, on RMSE and on WIS: one-sided against `naive`, and otherwise two-sided."""
    rows = []
    for horizon, weeks in on_shared_weeks(weekly).groupby("horizon"):
        for score in ("rmse", "wis"):
            scores = weeks.pivot(index="week", columns="forecaster", values=score)
            names = sorted(scores.columns, key=lambda name: (name == "naive", scores[name].mean()))
            for name, against in combinations(names, 2):
                alternative = "less" if against == "naive" else "two-sided"
                about = [horizon, score, name, against, alternative]
                differences = (scores[name] - scores[against]).to_numpy()
                row = dict(zip(_COLUMNS, about, strict=False))
                rows.append(row | compare(differences, alternative))
    return pd.DataFrame(rows, columns=_COLUMNS)


def compare(differences: Array, alternative: str) -> dict[str, float]:
    # Every report imports this file, and few need to wait for these.
    from scipy import stats

    found = {"weeks": len(differences), "mean_difference": differences.mean()}
    if len(differences) < _FEWEST_WEEKS or np.ptp(differences) == 0:
        return found
    # SciPy would otherwise meet ties in a short series with thousands of permutations.
    is_tied = len(np.unique(np.abs(differences[differences != 0]))) < len(differences)
    method = "asymptotic" if is_tied else "auto"
    ranks = stats.wilcoxon(differences, alternative=alternative, method=method)
    correlation, statistic = _mean_under_ar1(differences)
    # Correlated weeks tell less about the standard error too.
    independent = len(differences) * min((1 - correlation) / (1 + correlation), 1)
    student = stats.t(max(independent - 1, 2))
    return found | {
        "wilcoxon_statistic": ranks.statistic,
        "wilcoxon_p": ranks.pvalue,
        "autocorrelation": correlation,
        "ar1_statistic": statistic,
        "ar1_p": student.cdf(statistic)
        if alternative == "less"
        else 2 * student.sf(abs(statistic)),
    }


def _mean_under_ar1(series: Array) -> tuple[float, float]:
    """By restricted likelihood: the correlation, and the mean over its standard error."""
    rho, size = _CORRELATIONS, len(series)
    first = np.sqrt(1 - rho**2)
    y = np.hstack([first * series[0], series[1:] - rho * series[:-1]])
    x = np.hstack([first, np.repeat(1 - rho, size - 1, axis=1)])
    information = (x * x).sum(axis=1)
    means = (x * y).sum(axis=1) / information
    variances = ((y - means[:, None] * x) ** 2).sum(axis=1) / (size - 1)
    best = np.argmin((size - 1) * np.log(variances) + np.log(information / first[:, 0] ** 2))
    return float(rho[best, 0]), float(means[best] / np.sqrt(variances[best] / information[best]))
