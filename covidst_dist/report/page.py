"""The report: one HTML page that needs no other file and no network."""

from functools import cache
from typing import Any

import jinja2

from covidst_dist.analysis.scale import scale_of
from covidst_dist.data.summary import summarise
from covidst_dist.report import answer
from covidst_dist.report.analyses import CLUSTER_CAVEAT, sections
from covidst_dist.report.areas import ranked_areas
from covidst_dist.report.curves import figures
from covidst_dist.report.forest import Forest
from covidst_dist.report.hotspots import Elbows
from covidst_dist.report.maps import Maps
from covidst_dist.report.ranking import Ranking
from covidst_dist.report.tables import Table, text
from covidst_dist.report.time_curve import time_curve
from covidst_dist.sweep.results import Results


def render(results: Results) -> str:
    """The page for results as they stand: partial ones too, or with no successful cell."""
    return _template().render(
        title=results.title,
        winner=answer.winner(results),
        cautions=list(answer.cautions(results)),
        notes=results.notes,
        ranking=Ranking.of(results.comparison, results.grid_keys),
        best=None if results.best is None else _best_cell(results, results.best),
        analyses=list(sections(results)),
        data=summarise(results.panel),
    )


def _best_cell(results: Results, cell: str) -> dict[str, Any]:
    fit, panel, analyses = results.fit(cell), results.panel, results.analyses
    fit_ids = results.comparison.set_index("cell")["fit"]
    twins = map(results.fit, fit_ids.index[fit_ids == fit_ids[cell]])
    forest, areas = Forest.of(fit, twins, analyses.get("increments")), ranked_areas(panel, fit)
    is_weekly = panel.shape[1] > 1
    return {
        "cell": cell,
        "scale": scale_of(fit),
        "findings": list(answer.findings(results, fit, forest, areas)),
        "forest": forest,
        "caveat": CLUSTER_CAVEAT if "cluster" in fit.dataset else "",
        "hyperparameters": Table.of(fit.hyperparameters, "hyperparameters.csv"),
        "areas": Table.of(areas.head(10)),
        "maps": Maps.of(panel, fit, analyses),
        "is_weekly": is_weekly,
        "curve": time_curve(fit, panel.weeks, analyses) if is_weekly else None,
        "has_joinpoints": "joinpoint_curve" in analyses,
        "figures": list(figures(analyses, scale_of(fit).is_ratio)),
        "has_ranges": fit.hyperparameters["name"].str.endswith("_range").any(),
        "hotspots": Elbows.of(analyses["hotspot_elbow"]) if "hotspots" in analyses else None,
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covidst_dist.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = text
    return environment.get_template("page.html")
