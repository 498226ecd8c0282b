"""Panel columns as the matrix of a regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel, is_missing
from covidst_dist.model.cells import by_cell, name_cells

COEFFICIENT_VARIANCE = 1000.0
MOST_COLUMNS = 500


@dataclass(frozen=True)
class Regression:
    terms: list[str]
    #: By cell and term. The intercept comes first.
    matrix: Array
    #: For each term, how much of its column one unit of the matrix stands for.
    increments: list[float]
    #: And the value of its column at which the matrix is zero.
    centres: list[float]
    #: Covariates that some cell without a count lacks. It is predicted at their average.
    incomplete: list[str]

    def scaled(self, factors: Array) -> "Regression":
        increments = (self.increments / factors).tolist()
        return replace(self, matrix=self.matrix * factors, increments=increments)


def regression(names: Sequence[str], lag: int, panel: Panel, fitted: Array) -> Regression:
    """Standardised numbers and unscaled indicators. `fitted` lists the cells with a count."""
    is_fitted = np.zeros(panel.shape[0] * panel.shape[1], bool)
    is_fitted[fitted] = True
    terms, columns, increments, incomplete = ["intercept"], [np.ones(len(is_fitted))], [1.0], []
    centres = [0.0]
    for name in names:
        values = by_cell(panel.grid(name, lag))
        missing = is_missing(values)
        numeric = values.dtype.kind in "fiub"
        if (gaps := (~np.isfinite(values) if numeric else missing) & is_fitted).any():
            lagged = f" at lag {lag}" if lag and panel.varies_in_time(name) else ""
            raise InputError(
                f"The covariate '{name}' has no value{lagged} for {name_cells(panel, gaps)}. Fill "
                "it in, leave those counts out, or drop the covariate."
            )
        if (values[fitted] == values[fitted[0]]).all():
            raise InputError(
                f"The covariate '{name}' has one value only, so it explains nothing. Drop it."
            )
        # A column that is the same every week has one value per area, not one per cell.
        distinct = len(values) if panel.varies_in_time(name) else panel.shape[0]
        encoded = _number(name, values, distinct) if numeric else _categories(name, values, fitted)
        for term, column, increment, centre in encoded:
            absent = ~np.isfinite(column)
            if absent.any() and name not in incomplete:
                incomplete.append(name)
            terms.append(term)
            columns.append(np.where(absent, column[~absent].mean(), column))
            increments.append(increment)
            centres.append(centre)
            if len(terms) > MOST_COLUMNS:
                raise InputError(
                    f"With '{name}' the regression has more than {MOST_COLUMNS} columns. If that "
                    "column is an id, use a `space` term; otherwise merge its categories."
                )
    matrix = np.column_stack(columns)
    _refuse_collinear(terms, matrix[fitted])
    return Regression(terms, matrix, increments, centres, incomplete)


def _number(name: str, values: Array, distinct: int) -> Iterator[tuple[str, Array, float, float]]:
    values = values.astype(float)
    known = values[:distinct][np.isfinite(values[:distinct])]
    if ((known == 0) | (known == 1)).all():
        yield name, values, 1.0, 0.0
    else:
        sd = float(known.std(ddof=1))
        yield name, (values - known.mean()) / sd, sd, float(known.mean())


def _categories(
    name: str, values: Array, fitted: Array
) -> Iterator[tuple[str, Array, float, float]]:
    """An indicator for each category but the first in alphabetical order."""
    levels, codes = np.unique(values.astype(object).astype(str), return_inverse=True)
    seen = np.unique(codes[fitted])
    unseen = ~np.isin(codes, seen)
    for code in seen[1:]:
        yield f"{name}[{levels[code]}]", np.where(unseen, np.nan, codes == code), 1.0, 0.0


def _refuse_collinear(terms: list[str], matrix: Array) -> None:
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    if values[0] < 1e-11 * values[-1]:
        involved = [
            term for term, part in zip(terms, vectors[:, 0], strict=True) if abs(part) > 1e-4
        ]
        raise InputError(
            f"The terms {listed(involved)} determine one another, so their effects cannot be told "
            "apart. Drop one of the covariates."
        )
