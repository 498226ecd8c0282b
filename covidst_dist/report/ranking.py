"""The comparison as the page shows it: a row for each fit, led by the score that decides."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from covidst_dist.report.tables import Table

MOST_CELLS = 1000
#: The criteria by which Ma et al. (2022) choose a number of groups.
_OF_GROUPS = ("dic3", "mpl", "mspe")
_FLATTERED = ("dic", "waic", "ls", "dss", "dss_in_sample", *_OF_GROUPS)
_RATE_ERRORS = ["held_out_rmse", "held_out_mae", "rmse", "mae"]
_NUMERICAL_ERROR = "ls_numerical_error"


@dataclass(frozen=True)
class Score:
    name: str
    meaning: str
    #: Its columns in the comparison.
    value: str
    gap: str
    error: str


_LEAVE_ONE_OUT = Score(
    "log score",
    "this LS says how well a model predicts each count from all the others.",
    *("ls", "ls_gap", "ls_gap_se"),
)
_HELD_OUT = Score(
    "held-out log score",
    "it says how well a model predicts counts that were kept from its fit, and from any search "
    "for clusters.",
    *("held_out_ls", "held_out_gap", "held_out_gap_se"),
)


def deciding_score(comparison: pd.DataFrame) -> Score:
    return _HELD_OUT if (comparison["ranked_by"] == _HELD_OUT.value).any() else _LEAVE_ONE_OUT


def in_sample_cells(comparison: pd.DataFrame) -> set[str]:
    return set(comparison["cell"][comparison["in_sample"].isin([True])])


def is_baseline(comparison: pd.DataFrame) -> pd.Series:
    """Which rows have errors of rates, and no log score."""
    return comparison["ls"].isna() & comparison.filter(_RATE_ERRORS).notna().any(axis=1)


def numerical_error(comparison: pd.DataFrame) -> float:
    """The largest in any log score; zero where all solvers are exact."""
    return float(np.nanmax(comparison.filter([_NUMERICAL_ERROR]).to_numpy(float), initial=0))


def one_row_a_fit(comparison: pd.DataFrame) -> pd.DataFrame:
    """Cells that share a fit are one model, and no rivals. The first stands for them."""
    return comparison.drop_duplicates("fit")


@dataclass(frozen=True)
class Ranking:
    MARK: ClassVar[str] = "†"

    score: Score
    table: Table
    problems: Table
    has_in_sample: bool
    #: How many cells are left out because they share a fit.
    twins: int
    numerical_error: float
    #: The errors of rates, if there is a baseline to set the models against.
    rate_errors: Table | None
    has_held_out_errors: bool

    @classmethod
    def of(cls, comparison: pd.DataFrame, grid_keys: list[str]) -> "Ranking":
        fits, score = one_row_a_fit(comparison), deciding_score(comparison)
        leading = ["rank", "cell", "status", "tied", score.value, score.gap, score.error]
        # A cell's name already states its settings.
        omitted = [*leading, "fit", "message", "ranked_by", "in_sample", *grid_keys]
        omitted += _RATE_ERRORS if numerical_error(fits) else [*_RATE_ERRORS, _NUMERICAL_ERROR]
        omitted += [] if "coefficient_clusters" in grid_keys else _OF_GROUPS
        if score is _HELD_OUT:
            # These would set flattered scores against honest ones.
            omitted += [_LEAVE_ONE_OUT.gap, _LEAVE_ONE_OUT.error]
        columns = [*leading, *fits.columns.drop(omitted, errors="ignore")]
        models = fits[~is_baseline(fits)]
        # A failed fit's scores mean nothing, and could look the best.
        scores = models.select_dtypes("float").columns.drop("seconds", errors="ignore")
        models = models.assign(**models[scores].mask(models["status"] == "failed"))
        models["tied"] = models["tied"].astype(object).where(models["rank"].gt(1).fillna(False))
        columns = [name for name in columns if name in leading or models[name].notna().any()]
        table = Table.of(models[columns], "comparison.csv", MOST_CELLS)
        flattered = in_sample_cells(fits)
        rows = [
            tuple(
                f"{cls.MARK}{value}"
                if value and cell in flattered and column in _FLATTERED
                else value
                for column, value in zip(columns, row, strict=True)
            )
            for row, cell in zip(table.rows, models["cell"], strict=False)
        ]
        problems = fits.loc[fits["message"].fillna("") != "", ["cell", "status", "message"]]
        errors = fits.filter(_RATE_ERRORS).dropna(axis=1, how="all")
        return cls(
            score,
            replace(table, rows=rows),
            Table.of(problems, "comparison.csv", MOST_CELLS),
            has_in_sample=bool(flattered),
            twins=len(comparison) - len(fits),
            numerical_error=numerical_error(fits),
            rate_errors=_by_error(fits, errors) if is_baseline(fits).any() else None,
            has_held_out_errors="held_out_rmse" in errors,
        )


def _by_error(fits: pd.DataFrame, errors: pd.DataFrame) -> Table:
    """The least RMSE first: the held-out one, where there is one."""
    rows = (
        fits[["cell"]].assign(baseline=is_baseline(fits)).join(errors)[fits["status"] != "failed"]
    )
    return Table.of(rows.sort_values(errors.columns[0]), "comparison.csv", MOST_CELLS)
