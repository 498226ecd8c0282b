"""The groups of a model with clustered coefficients: their areas, covariates and paths."""

import numpy as np
import pandas as pd
import xarray as xr

from covidst_dist.analysis.cell_choice import CellRequest
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.scale import scale_of
from covidst_dist.analysis.study import Cells, Study
from covidst_dist.core.errors import InputError
from covidst_dist.core.fit import Fit

_ENDS = ("mean", "q025", "q975")


class CoefficientClusters(CellRequest):
    name = "coefficient_clusters"

    def check_cells(self, cells: Cells) -> None:
        super().check_cells(self._grouped(cells))

    def chosen(self, study: Study) -> list[str]:
        grouped = self._grouped(study.cells)
        if self.cells is not None:
            return list(dict.fromkeys(self.matches(each, grouped)[0] for each in self.cells))
        converged = [cell for cell in grouped if study.fits[cell].diagnostics["converged"]]
        shown = [cell for cell in converged if cell in study.ranking] or converged
        return [shown_first(self._grouped({cell: grouped[cell] for cell in shown}))]

    def run(self, study: Study) -> Tables:
        found = {cell: group_tables(study.fits[cell]) for cell in self.chosen(study)}
        return {
            name: pd.concat({cell: tables[name] for cell, tables in found.items()}, names=["cell"])
            .reset_index("cell")
            .reset_index(drop=True)
            for name in next(iter(found.values()))
        }

    def _grouped(self, cells: Cells) -> Cells:
        if grouped := with_groups(cells):
            return grouped
        raise InputError(
            "The analysis 'coefficient_clusters' needs a cell with `coefficient_clusters` whose "
            "chains converged. Add one to the grid, or remove the analysis."
        )


def with_groups(cells: Cells) -> Cells:
    return {
        cell: model
        for cell, model in cells.items()
        if model.get("coefficient_clusters", "none") != "none"
    }


def shown_first(grouped: Cells) -> str:
    """Of cells in order of rank, the first with more than one group, or else the first."""
    return min(grouped, key=lambda cell: grouped[cell]["coefficient_clusters"] == 1)


def group_tables(fit: Fit) -> Tables:
    """Only groups that are some area's likeliest get rows of their own."""
    stored, scale = fit.dataset, scale_of(fit)
    groups, sizes = np.unique(stored["cluster"], return_counts=True)
    membership = stored["membership"].values
    areas = pd.DataFrame(
        {
            "area": stored["area"],
            "group": stored["cluster"],
            "probability": membership.max(axis=1),
            **{f"probability_{s + 1}": column for s, column in enumerate(membership.T)},
        }
    )

    def table(prefix: str, **first: xr.DataArray) -> pd.DataFrame:
        columns = first | {end: stored[f"{prefix}_{end}"] for end in _ENDS}
        order = columns["mean"].dims
        rows = xr.Dataset(columns).sel(group=groups).to_dataframe(order).reset_index()
        return rows.assign(
            increment=rows["covariate"].map(fit.coefficients.set_index("term")["increment"]),
            measure=scale.measure,
            estimate=scale.contrast(rows["mean"].to_numpy()),
        )

    inclusion = stored["inclusion"]
    selection = table("overall_effect", inclusion=inclusion, selected=inclusion > 0.5)
    selection.insert(1, "areas", selection["group"].map(dict(zip(groups, sizes, strict=True))))
    counts = {"groups": stored["group"], "probability": stored["occupied_groups"]}
    return {
        "group_membership": areas,
        "group_selection": selection,
        "coefficient_paths": table("path"),
        "occupied_groups": pd.DataFrame(counts),
    }
