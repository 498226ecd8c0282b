"""The section on clustered coefficients: the groups, their covariates and their paths."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from covidst_dist.analysis.coefficient_clusters import group_tables, shown_first, with_groups
from covidst_dist.analysis.scale import scale_of
from covidst_dist.core.errors import counted, listed
from covidst_dist.core.fit import Fit
from covidst_dist.core.graph import Graph
from covidst_dist.report.axis import Axis
from covidst_dist.report.chart import Chart, Line
from covidst_dist.report.html import Part
from covidst_dist.report.layers import UNORDERED, Layer, cluster_layer, coded_layer, level_layer
from covidst_dist.report.tables import Table, quoted, text
from covidst_dist.sweep.results import Results

_MOST_CHARTS = 120
_AVERAGED = (
    "In the best model the covariates' effects vary, so their single figures are averages over all "
    "areas and periods, and may have the other sign in some. See “Effects by group”."
)


@dataclass(frozen=True)
class Groups:
    cell: str
    is_best: bool
    measure: str
    members: Table
    inclusion: Table
    effects: Table
    #: By covariate, a chart for each group that selects it.
    paths: dict[str, list[Chart]]
    omitted: int


def groups_part(results: Results, best: Fit | None) -> Part | None:
    """For the best cell that has groups, which need not be the best of all."""
    if best is None:
        return None
    if "coefficient_clusters" in results.grid_keys:
        settings = {cell.name: cell.settings for cell in results.plan.cells}
        ranked = results.comparison.dropna(subset="rank")["cell"]
        grouped = with_groups({cell: settings[cell] for cell in ranked})
    else:
        grouped = with_groups({str(results.best): best.model})
    if not grouped:
        return None
    cell = shown_first(grouped)
    fit = results.fit(cell)
    tables, is_best = group_tables(fit), cell == results.best
    for name in ("group_selection", "coefficient_paths"):
        terms = tables[name]["covariate"]
        tables[name]["covariate"] = _labelled(terms, results.labels)
    areas, selection = tables["group_membership"], tables["group_selection"]
    selected = selection[selection["selected"]]
    paths = tables["coefficient_paths"].merge(selected[["group", "covariate"]].head(_MOST_CHARTS))
    effects = selection.assign(effect=_intervals(selection).where(selection["selected"], ""))
    content = Groups(
        cell,
        is_best,
        scale_of(fit).measure,
        _members(areas),
        _by_group(selection.assign(chance=selection["inclusion"].map("{:.0%}".format)), "chance"),
        _by_group(effects, "effect"),
        {str(name): _charts(rows) for name, rows in paths.groupby("covariate", sort=False)},
        max(0, len(selected) - _MOST_CHARTS),
    )
    several = fit.model["coefficient_clusters"] > 1
    layers = _layers(areas, results.panel.graph) if several else []
    findings = [_finding(cell, is_best, areas, selected)] if several else []
    if is_best and not several and len(selected):
        findings.append(
            "These covariates probably matter in at least some periods, whatever their average: "
            f"{listed(selected['covariate'])}."
        )
    return Part("coefficient_groups.html", content, layers, findings, [_AVERAGED] * is_best)


def _labelled(terms: pd.Series, labels: Mapping[str, str]) -> pd.Series:
    """Terms keep their own names if two would share a label."""
    names = terms.map(lambda term: labels.get(term, term))
    return names if names.nunique() == terms.nunique() else terms


def _finding(cell: str, is_best: bool, areas: pd.DataFrame, selected: pd.DataFrame) -> str:
    model = "The best model" if is_best else f"The best model with several groups, {quoted(cell)},"
    takers = selected.groupby("covariate", sort=False).size()
    where = listed(f"{name} in {counted(count, 'group')}" for name, count in takers.items())
    matter = f" The covariates that matter: {where}."
    return (
        f"{model} puts the areas in {counted(areas['group'].nunique(), 'group')} by how the "
        f"covariates act; {(areas['probability'] >= 0.9).sum():,} of the {len(areas):,} areas are "
        f"at least 90% sure of theirs.{matter if len(takers) else ''}"
    )


def _layers(areas: pd.DataFrame, graph: Graph) -> list[Layer]:
    sizes = np.bincount(areas["group"])[1:]
    labels = [f"group {s + 1}: {counted(size, 'area')}" for s, size in enumerate(sizes)]
    colours = UNORDERED[: len(sizes)]
    if len(sizes) > len(UNORDERED):
        colours = tuple(cluster_layer(areas["group"].to_numpy(), graph).colours)
    layers = [
        coded_layer("Likeliest group", areas["group"].to_numpy() - 1, colours, labels),
        replace(
            level_layer("Probability of that group", areas["probability"].to_numpy(), True),
            breaks=(0.5, 0.75, 0.9),
            colours=("#fdb863", "#d8daeb", "#998ec3", "#542788"),
            labels=("under 50%", "50% to 75%", "75% to 90%", "90% or more"),
        ),
    ]
    return [replace(layer, section="groups") for layer in layers]


def _members(areas: pd.DataFrame) -> Table:
    rows = [
        (group, len(own), own["probability"].mean(), listed(own["area"], 30))
        for group, own in areas.groupby("group")
    ]
    table = pd.DataFrame(rows, columns=["group", "areas", "mean probability", "members"])
    return Table.of(table, most=len(table))


def _intervals(selection: pd.DataFrame) -> pd.Series:
    mean, low, high = (np.exp(selection[end]).map(text) for end in ("mean", "q025", "q975"))
    return mean + " (" + low + " to " + high + ")"


def _by_group(selection: pd.DataFrame, column: str) -> Table:
    wide = selection.pivot(index="covariate", columns="group", values=column)
    wide = wide.loc[selection["covariate"].unique()].add_prefix("group ").reset_index()
    return Table.of(wide, most=len(wide))


def _charts(paths: pd.DataFrame) -> list[Chart]:
    """One covariate's, on one axis."""
    ratios = paths.assign(**{end: np.exp(paths[end]) for end in ("mean", "q025", "q975")})
    axis, label = Axis.spanning(ratios[["q025", "q975"]], is_ratio=True), "mean and 95% band"
    return [
        Chart(
            f"{own['covariate'].iloc[0]}, group {group}",
            axis,
            list(own["week"]),
            [Line(label, "effect", own["mean"], (own["q025"], own["q975"]))],
            most_ticks=2,
        )
        for group, own in ratios.groupby("group")
    ]
