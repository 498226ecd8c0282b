"""The section on weekly refits, for a model sweep with `rolling`."""

import pandas as pd

from covidst_dist.core.errors import counted
from covidst_dist.core.fit import Fit
from covidst_dist.forecast.significance import compare
from covidst_dist.report.html import Part
from covidst_dist.report.score_charts import MOST_LINES, score_chart
from covidst_dist.report.tables import Table, quoted
from covidst_dist.sweep.results import Results

_SCORES = {"dic": "DIC", "waic": "WAIC", "ls": "LS", "dss": "DSS"}


def rolling_part(results: Results, best: Fit) -> Part | None:
    if "next_week_ls" not in results.comparison:
        return None
    period = results.panel.period
    # Only ranked cells have scores on one scale.
    ranked = results.comparison.dropna(subset="rank").set_index("cell")
    charts, leaders = [], pd.DataFrame(index=ranked.index)
    for score, title in (_SCORES | {"next_week_ls": f"LS of the following {period}"}).items():
        by_week = results.rolling.pivot(index="week", columns="cell", values=score)[ranked.index]
        gaps = by_week.sub(by_week.min(axis=1), axis=0).dropna(how="all")
        leaders[f"best by {title}"] = (gaps == 0).sum()
        if len(gaps):
            charts.append(score_chart(title, gaps if len(ranked) > 1 else by_week.loc[gaps.index]))
    totals = ranked["next_week_ls"].dropna()
    table = leaders.join(totals.rename(f"total LS of the following {period}s")).reset_index()
    content = {
        "charts": charts,
        "table": Table.of(table, most=len(table)),
        "are_gaps": len(ranked) > 1,
        "shown": min(len(ranked), MOST_LINES),
        "period": period,
    }
    return Part("rolling.html", content, findings=_findings(results, totals))


def _findings(results: Results, totals: pd.Series) -> list[str]:
    """The leader on the following week, set against the best cell or else the runner-up."""
    if len(totals) < 2:
        return []
    leader, second = totals.sort_values(kind="stable").index[:2]
    rival = results.best if results.best != leader and results.best in totals else second
    by_week = results.rolling.pivot(index="week", columns="cell", values="next_week_ls")
    gaps, period = (by_week[rival] - by_week[leader]).dropna(), results.panel.period
    is_real = compare(gaps.to_numpy(), "two-sided").get("ar1_p", 1.0) < 0.05
    return [
        f"Refitted {period} by {period}, {quoted(leader)} best predicted the following {period}: "
        f"its log score over {counted(len(gaps), period)} is {gaps.sum():,.1f} below that of "
        f"{quoted(str(rival))}, {'which is more than' if is_real else 'which may be'} chance."
    ]
