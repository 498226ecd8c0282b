"""Below the headline: what the best model found and what to distrust, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from covidst_dist.analysis.risk_map import RiskMap
from covidst_dist.analysis.scale import ODDS_RATIO, Scale, scale_of
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted, listed
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.report.analyses import CLUSTER_CAVEAT, has_risk_clusters
from covidst_dist.report.areas import area_names, reference_level
from covidst_dist.report.axis import linearised
from covidst_dist.report.chart import Chart
from covidst_dist.report.forest import Effect, Forest
from covidst_dist.report.plain_words import groups_of
from covidst_dist.report.ranking import is_baseline, one_row_a_fit
from covidst_dist.report.tables import quoted, text
from covidst_dist.sweep.results import Results

#: A prior that moves an estimate by more posterior sds than this is worth a warning.
NOTABLE_SHIFT = 0.5
SURE = 0.95
MOST_EFFECTS = 6
MOST_RIVALS = 5
#: The heading of findings that have none of their own.
ALSO = "Also"


def findings(
    results: Results, fit: Fit, forest: Forest, areas: pd.DataFrame, overall: Chart | None
) -> dict[str, list[str]]:
    """Sentences by their heading."""
    scale, analyses = scale_of(fit), results.analyses
    averaged = f", on average over areas and {results.panel.period}s" * bool(groups_of(fit.model))
    verb = "are" if scale == ODDS_RATIO else "is"
    return {
        f"What goes with {scale.quantity}{averaged}": list(_associations(forest, scale)),
        f"Where the {scale.quantity} {verb} high": list(_places(results.panel, fit, areas)),
        "When": [] if overall is None else [_latest(overall, results.panel.period)],
        ALSO: [_suppression_bias(results)] if "suppression_bias_summary" in analyses else [],
    }


def _associations(forest: Forest, scale: Scale) -> Iterator[str]:
    clear = [effect for effect in forest.effects if effect.direction]
    clear.sort(key=lambda effect: -abs(float(linearised(effect.estimate, scale.is_ratio))))
    yield from (_association(effect, scale) for effect in clear[:MOST_EFFECTS])
    if rest := clear[MOST_EFFECTS:]:
        yield f"Also a clear association with: {listed(effect.name for effect in rest)}."
    if unclear := [effect.name for effect in forest.effects if not effect.direction]:
        yield f"No clear association with: {listed(unclear)}."


def _association(effect: Effect, scale: Scale) -> str:
    values = np.array([effect.estimate, effect.lower, effect.upper])
    change, unit = "higher" if effect.direction > 0 else "lower", ""
    if scale.is_ratio and effect.estimate > 3:
        change = "times the"
    elif scale.is_ratio:
        values, unit = 100 * (values - 1), "%"
    size, least, most = (
        f"{_rounded(it, 2)}{unit}" for it in [abs(values[0]), *sorted(abs(values[1:]))]
    )
    rise = f"Each rise of {_rounded(effect.increment, 3)} in "
    return (
        f"{'' if effect.is_indicator else rise}{effect.name} goes with {size} {change} "
        f"{scale.quantity} (95% interval {least} to {most})."
    )


def _rounded(value: float, digits: int) -> str:
    return f"{value:,.0f}" if value >= 10**digits else f"{float(f'{value:.{digits}g}'):g}"


def _places(panel: Panel, fit: Fit, areas: pd.DataFrame) -> Iterator[str]:
    if areas.empty:
        return
    scale, risk, reference = scale_of(fit), RiskMap.of(fit), reference_level(panel, fit)
    is_weekly, has_count = panel.shape[1] > 1, np.asarray(risk.observed.any(axis=1))

    def highest(differences: Array) -> str:
        order = np.argsort(-differences, kind="stable")
        contrasts, names = scale.contrast(differences), area_names(panel)
        form = "{} at {:.2f} times" if scale.is_ratio else "{} at {:+.3g}"
        named = [form.format(names[area], contrasts[area]) for area in order[has_count[order]][:3]]
        return f"{'; '.join(named)}{'' if scale.is_ratio else ' against'} {reference}"

    yield f"Highest{' over the whole period' * is_weekly}: {highest(risk.average)}."
    last = f" in the last {panel.period}, {text(panel.weeks[-1])}" if is_weekly else ""
    if is_weekly and fit.model["interaction"] != "none":
        yield f"Highest{last}: {highest(risk.mean[:, -1])}."
    sure = (risk.exceedance[:, -1] > SURE).sum()
    yield (
        f"Above {reference}{last}, with a probability over {SURE:.0%}: {sure:,} of "
        f"{counted(len(areas), 'area')}."
    )


def _latest(curve: Chart, period: str) -> str:
    levels = np.asarray(curve.lines[0].values)
    last, before, peak = len(levels) - 1, len(levels) - 2, int(np.nanargmax(levels))
    highest = f"The highest was {text(levels[peak])}, in the {period} of {text(curve.steps[peak])}."
    return (
        f"{curve.title}: {text(levels[last]) or 'unknown'} in the last {period}, after "
        f"{text(levels[before]) or 'unknown'} in the one before. "
        f"{'That is the highest so far.' if peak == last else highest} Late reports may yet change "
        f"the last {period}s."
    )


def cautions(results: Results) -> Iterator[str]:
    comparison = one_row_a_fit(results.comparison)
    if results.pending:
        total = len(results.pending) + len(results.comparison)
        yield (
            f"These results are partial, and the ranking may change. Still to fit: "
            f"{len(results.pending):,} of {counted(total, 'model')}."
        )
    is_best = comparison["cell"] == results.best
    for message in comparison["message"][is_best].dropna():
        if message:
            yield f"About the best model: {message}"
    if results.best is not None and has_risk_clusters(results.fit(results.best).model):
        yield f"The best model has clusters. {CLUSTER_CAVEAT}"
    has_failed = comparison["status"] == "failed"
    is_unranked = comparison["rank"].isna() & ~is_baseline(comparison)
    flawed = {
        "Failed, and not ranked": has_failed,
        "Fitted, but cannot be compared with the rest": ~has_failed & is_unranked,
    }
    for label, rows in flawed.items():
        cells = comparison["cell"][rows]
        if len(cells):
            yield f"{label}: {listed(map(quoted, cells), 4)}. The reasons are under the ranking."
    if results.best is not None:
        yield from _unsettled_effects(results, results.best, comparison.dropna(subset="rank"))
    if unobserved := (~results.panel.is_observed.any(axis=1)).sum():
        yield f"Estimated with no count at all, by the model alone: {counted(unobserved, 'area')}."
    is_counted, period = results.panel.is_observed, results.panel.period
    if silent := (is_counted.any(axis=1) & ~is_counted[:, -1]).sum():
        yield (
            f"In the last {period} there is no count for {counted(silent, 'area')}, so the figures "
            f"for that {period} are in part predictions."
        )
    if len(gaps := results.panel.weeks[:-1][~is_counted[:, :-1].any(axis=0)]):
        yield (
            f"No area has a count in {counted(len(gaps), period)}, whose figures come from the "
            f"model alone: {listed(map(text, gaps))}."
        )
    if (shifts := results.analyses.get("prior_sensitivity")) is not None:
        is_notable = shifts["shift_in_sds"].abs() > NOTABLE_SHIFT
        moved = shifts["quantity"][is_notable & (shifts["reference_cell"] == results.best)]
        if len(moved):
            yield (
                f"Another prior moves these by more than {NOTABLE_SHIFT} posterior sd: "
                f"{listed(moved.unique())}."
            )


def _unsettled_effects(results: Results, best: str, ranked: pd.DataFrame) -> Iterator[str]:
    """Effects that are clear in the best model, and not in those nearest to it."""

    def effects(cell: str) -> list[Effect]:
        return Forest.of(results.panel, results.fit(cell), labels=results.labels).effects

    others = ranked[ranked["cell"] != best]
    rivals = others["cell"].head(int(np.clip(others["tied"].sum(), 1, MOST_RIVALS)))
    theirs = [effect for cell in rivals for effect in effects(cell)]
    if names := [
        own.name
        for own in effects(best)
        if own.direction
        and any(it.term == own.term and it.direction != own.direction for it in theirs)
    ]:
        where = "a model that ties with the best" if others["tied"].any() else "the next best model"
        yield f"In {where}, these effects are unclear or reversed: {listed(names)}."


def _suppression_bias(results: Results) -> str:
    analyses, period = results.analyses, results.panel.period
    whole = analyses["suppression_bias_summary"].iloc[0]
    under = f" under {quoted(whole['cell'])}" * (whole["cell"] != results.best)
    words = (
        f"{whole['suppressed_share']:.0%} of the counts are suppressed, and the models take each "
        f"as its range. Dropping them instead would change the overall {whole['measure']} by "
        f"{whole['ratio'] - 1:+.0%}{under}"
    )
    if (weekly := analyses.get("suppression_bias")) is not None:
        middle, most = weekly["ratio"].agg(["median", "max"])
        words += (
            f". In the median {period} it would be {middle:.3g} times as high, and at most "
            f"{most:.3g}"
        )
    warning = whole["warning"] and f" About the fit without them: {whole['warning']}"
    return f"{words}.{warning}"
