"""A panel in a few plain lines."""

import numpy as np

from covidst_dist.core.errors import counted, listed
from covidst_dist.core.panel import Panel

_EXPECTED_FROM = {
    "column": "given in the data",
    "population": "population times the overall rate",
    "reference_rates": "standardised by the reference rates of the strata, scaled to the counts",
    "internal_rates": "standardised by the strata's rates in these counts",
}
_ROLES = {"count", "count_lower", "count_upper", "expected"}


def summarise(panel: Panel) -> list[str]:
    panel = Panel(panel.dataset.compute(scheduler="synchronous"))
    lines = [_size(panel), *_cells(panel), *_expected(panel), *_graph(panel)]
    if "location_crs" in panel.dataset.attrs:
        east, north = np.ptp(panel.locations, axis=0)
        lines.append(f"Locations: {east:,.4g} km east to west, {north:,.4g} km north to south")
    if columns := [name for name in panel.columns if name not in _ROLES]:
        lines.append(f"Columns: {listed(sorted(columns), 12)}")
    return lines + [f"Note: {note}" for note in panel.dataset.attrs.get("notes", [])]


def _size(panel: Panel) -> str:
    areas, weeks = panel.shape
    if panel.weeks.hasnans:
        return f"{counted(areas, 'area')}, one period"
    first, last = panel.weeks[[0, -1]].date
    return f"{counted(areas, 'area')} x {counted(weeks, 'week')}, {first} to {last}"


def _cells(panel: Panel) -> list[str]:
    count, observed = panel.grid("count"), panel.is_observed
    exact = ~np.isnan(count)
    lines = [
        f"Counts: {np.nansum(count):,.12g} in {counted(exact.sum(), 'cell')}; "
        f"{(observed & ~exact).sum():,} suppressed, {(~observed).sum():,} missing"
    ]
    if len(unobserved := panel.areas[~observed.any(axis=1)]):
        lines.append(f"Unobserved areas, whose risk is only predicted: {listed(unobserved)}")
    return lines


def _expected(panel: Panel) -> list[str]:
    if "expected" not in panel.dataset:
        return []
    attrs = panel.dataset.attrs
    method = attrs.get("expected_from", "column")
    total = np.nansum(panel.grid("expected")[panel.is_observed])
    line = f"Expected: {total:,.1f}, {_EXPECTED_FROM[method]}"
    if method == "population":
        period = "" if panel.weeks.hasnans else " a week"
        line += f" of {attrs['overall_rate'] * 100_000:,.5g} per 100,000{period}"
    exact = ~np.isnan(panel.grid("count"))
    given = np.nansum(panel.grid("expected")[exact])
    if method == "column" and given > 0:
        ratio = np.nansum(panel.grid("count")) / given
        if abs(ratio - 1) > 0.05:
            line += f". The counts are {ratio:.3g} times that, and so is the overall relative risk"
    return [line]


def _graph(panel: Panel) -> list[str]:
    graph = panel.graph
    if not len(graph.edges):
        return ["Graph: no neighbours"]
    sizes = np.sort(graph.component_sizes)[::-1]
    pairs = counted(len(graph.edges), "pair")
    line = f"Graph: {pairs} of neighbours, {counted(len(sizes), 'component')}"
    lines = [line + (f" (sizes {listed(sizes)})" if len(sizes) > 1 else "")]
    if graph.is_island.any():
        lines.append(f"Islands, with no neighbour: {listed(panel.areas[graph.is_island])}")
    return lines
