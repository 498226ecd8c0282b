"""A panel in a few plain lines."""

import numpy as np
import pandas as pd

from covidst_dist.core.errors import counted, listed
from covidst_dist.core.panel import Panel
from covidst_dist.data.chunks import chunk_slices
from covidst_dist.data.geometry import DIMENSIONS

_EXPECTED_FROM = {
    "column": "given in the data",
    "population": "population times the overall rate",
    "reference_rates": "standardised by the reference rates of the strata, scaled to the counts",
    "internal_rates": "standardised by the strata's rates in these counts",
}
COUNT_COLUMNS = {"count", "count_lower", "count_upper", "expected", "expected_unscaled"}


def summarise(panel: Panel) -> list[str]:
    small = panel.dataset.drop_vars(panel.columns).drop_dims(
        ["earlier_week", *DIMENSIONS], errors="ignore"
    )
    the_map = Panel(small.compute(scheduler="synchronous"))
    totals = pd.concat([_by_area(panel, areas) for (areas,) in chunk_slices(panel.shape)])
    lines = [_size(panel), *_cells(panel, totals), *_expected(panel, totals), *_graph(the_map)]
    if "location_crs" in panel.dataset.attrs:
        east, north = np.ptp(the_map.locations, axis=0)
        lines.append(f"Locations: {east:,.4g} km east to west, {north:,.4g} km north to south")
    if columns := [name for name in panel.columns if name not in COUNT_COLUMNS]:
        lines.append(f"Columns: {listed(sorted(columns), 12)}")
    return lines + [f"Note: {note}" for note in panel.dataset.attrs.get("notes", [])]


def _size(panel: Panel) -> str:
    areas, weeks = panel.shape
    if panel.weeks.hasnans:
        return f"{counted(areas, 'area')}, one period"
    first, last = panel.weeks[[0, -1]].date
    return f"{counted(areas, 'area')} x {counted(weeks, panel.period)}, {first} to {last}"


def _by_area(panel: Panel, areas: slice) -> pd.DataFrame:
    """Sums over the weeks, for one chunk of the areas."""
    counts = panel.dataset[[name for name in COUNT_COLUMNS if name in panel.dataset]]
    part = Panel(counts.isel(area=areas).compute(scheduler="synchronous"))
    count, observed = part.grid("count"), part.is_observed
    exact = ~np.isnan(count)
    cells = {"count": count, "exact": exact, "observed": observed}
    if "expected" in counts:
        expected = part.grid("expected")
        cells["expected"] = np.where(observed, expected, 0)
        cells["expected_of_exact"] = np.where(exact, expected, 0)
    return pd.DataFrame({name: np.nansum(it, axis=1) for name, it in cells.items()}, part.areas)


def _cells(panel: Panel, totals: pd.DataFrame) -> list[str]:
    exact, observed = totals["exact"].sum(), totals["observed"].sum()
    lines = [
        f"Counts: {totals['count'].sum():,.12g} in {counted(exact, 'cell')}; "
        f"{observed - exact:,} suppressed, {np.prod(panel.shape) - observed:,} missing"
    ]
    if len(unobserved := totals.index[totals["observed"] == 0]):
        lines.append(f"Unobserved areas, whose risk is only predicted: {listed(unobserved)}")
    return lines


def _expected(panel: Panel, totals: pd.DataFrame) -> list[str]:
    if "expected" not in panel.dataset:
        return []
    attrs = panel.dataset.attrs
    method = attrs.get("expected_from", "column")
    line = f"Expected: {totals['expected'].sum():,.1f}, {_EXPECTED_FROM[method]}"
    if attrs.get("standardised") == "weekly":
        made = "population" if method == "population" else f"{_EXPECTED_FROM[method]}, then"
        return [
            f"Expected: {totals['expected'].sum():,.1f}, {made} scaled to each {panel.period}'s "
            "counts"
        ]
    if method == "population":
        period = "" if panel.weeks.hasnans else f" a {panel.period}"
        line += f" of {attrs['overall_rate'] * 100_000:,.5g} per 100,000{period}"
    given = totals["expected_of_exact"].sum()
    if method == "column" and given > 0:
        ratio = totals["count"].sum() / given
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
