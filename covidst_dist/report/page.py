"""The report of a sweep."""

from typing import Any

from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.summary import summarise
from covidst_dist.report import answer
from covidst_dist.report.analyses import CLUSTER_CAVEAT, has_risk_clusters, sections
from covidst_dist.report.areas import ranked_areas
from covidst_dist.report.contents import PAGES, PARTS
from covidst_dist.report.curves import figures
from covidst_dist.report.fit_curves import FitCurves
from covidst_dist.report.fit_maps import fit_maps
from covidst_dist.report.forest import Forest
from covidst_dist.report.headline import headline
from covidst_dist.report.hotspots import Elbows
from covidst_dist.report.html import Page
from covidst_dist.report.ranking import Ranking
from covidst_dist.report.tables import Table
from covidst_dist.report.time_curve import time_curve
from covidst_dist.sweep.results import Results


def render(results: Any) -> str:
    return page_of(results).html()


def page_of(results: Any) -> Page:
    """The page for results as they stand: partial ones too, or with no successful cell."""
    return PAGES.get(type(results), _model_sweep_page)(results)


def fit_figures(panel: Panel, fit: Fit) -> dict[str, Any]:
    """What can be drawn of a fit alone, with no analysis."""
    return {
        "forest": Forest.of(panel, fit, [fit]),
        "maps": fit_maps(panel, fit, FitCurves(panel, fit), {}),
        "curve": time_curve(panel, fit, {}) if panel.shape[1] > 1 else None,
    }


def _model_sweep_page(results: Results) -> Page:
    fit = None if results.best is None else results.fit(results.best)
    parts = [part for build in PARTS if (part := build(results, fit))]
    context: dict[str, Any] = {
        "title": results.title,
        "period": results.panel.period,
        "headline": headline(results),
        "cautions": [*answer.cautions(results), *(words for it in parts for words in it.cautions)],
        "parts": parts,
        "maps": None,
        "notes": results.notes,
        "ranking": Ranking.of(results.comparison, results.grid_keys),
        "best": None,
        "analyses": list(sections(results)),
        "data": summarise(results.panel),
    }
    if results.best is not None and fit is not None:
        layers = [layer for part in parts for layer in part.layers]
        curves = FitCurves(results.panel, fit)
        best = _best_cell(results, results.best, fit, curves)
        best["findings"][answer.ALSO] += [words for part in parts for words in part.findings]
        maps = fit_maps(results.panel, fit, curves, results.analyses, layers)
        context |= {"best": best, "maps": maps}
    return Page("page.html", context)


def _best_cell(results: Results, cell: str, fit: Fit, curves: FitCurves) -> dict[str, Any]:
    panel, analyses = results.panel, results.analyses
    fit_ids = results.comparison.set_index("cell")["fit"]
    twins = map(results.fit, fit_ids.index[fit_ids == fit_ids[cell]])
    forest = Forest.of(panel, fit, twins, analyses.get("increments"), results.labels)
    areas = ranked_areas(panel, fit)
    is_weekly = panel.shape[1] > 1
    # Other models have one level for all weeks, since types III and IV sum to zero in each.
    follows = fit.model["time"] != "none" or fit.model["interaction"] not in ("none", "III", "IV")
    overall = curves.overall() if is_weekly and follows else None
    return {
        "cell": cell,
        "scale": scale_of(fit),
        "findings": answer.findings(results, fit, forest, areas, overall),
        "forest": forest,
        "caveat": CLUSTER_CAVEAT if has_risk_clusters(fit.model) else "",
        "hyperparameters": Table.of(fit.hyperparameters, "hyperparameters.csv"),
        "areas": Table.of(areas.head(10)),
        "is_weekly": is_weekly,
        "curve": time_curve(panel, fit, analyses) if is_weekly else None,
        "overall": overall,
        "has_joinpoints": "joinpoint_curve" in analyses,
        "figures": list(figures(analyses, scale_of(fit).is_ratio, panel.period)),
        "has_ranges": fit.hyperparameters["name"].str.endswith("_range").any(),
        "hotspots": Elbows.of(analyses["hotspot_elbow"]) if "hotspots" in analyses else None,
    }
