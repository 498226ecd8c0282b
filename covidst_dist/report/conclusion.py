"""The lines that end a run on the command line."""

from collections.abc import Iterator

from covidst_dist.report import forecast_words
from covidst_dist.report.headline import headline
from covidst_dist.sweep.forecast_results import ForecastResults
from covidst_dist.sweep.results import Results


def conclusion(results: Results) -> list[str]:
    if isinstance(results, ForecastResults):
        return forecast_words.conclusion(results)
    return [*_ranking(results), headline(results).verdict]


def _ranking(results: Results) -> Iterator[str]:
    ranked = results.comparison.dropna(subset="rank")
    for row in ranked.head(10).to_dict("records"):
        remarks = ["tied with the best"] if row["tied"] and row["rank"] > 1 else []
        remarks += ["has a warning"] if row["status"] == "warning" else []
        score = f"({row['ranked_by']} {row[row['ranked_by']]:,.1f})"
        yield "  ".join([f"{row['rank']:>3}. {row['cell']}", score, *remarks])
    if unranked := len(results.comparison) - len(ranked) - len(results.failed):
        yield f"Not ranked: {unranked} of the cells. The report says why."
    if len(ranked) and (caution := ranked["message"].iloc[0]):
        yield f"Warning for the best cell: {caution}"
