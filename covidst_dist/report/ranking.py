"""The comparison as the page shows it: a row for each fit, led by the score that decides."""

from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd

from covidst_dist.report.tables import Table

MOST_CELLS = 200
_FLATTERED = ("dic", "waic", "ls", "dss", "dss_in_sample")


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

    @classmethod
    def of(cls, comparison: pd.DataFrame, grid_keys: list[str]) -> "Ranking":
        fits, score = one_row_a_fit(comparison), deciding_score(comparison)
        leading = ["rank", "cell", "status", "tied", score.value, score.gap, score.error]
        # A cell's name already states its settings.
        omitted = [*leading, "fit", "message", "ranked_by", "in_sample", *grid_keys]
        if score is _HELD_OUT:
            # These would set flattered scores against honest ones.
            omitted += [_LEAVE_ONE_OUT.gap, _LEAVE_ONE_OUT.error]
        columns = [*leading, *fits.columns.drop(omitted)]
        table = Table.of(fits[columns], "comparison.csv", MOST_CELLS)
        flattered = in_sample_cells(fits)
        rows = [
            tuple(
                f"{cls.MARK}{value}"
                if value and cell in flattered and column in _FLATTERED
                else value
                for column, value in zip(columns, row, strict=True)
            )
            for row, cell in zip(table.rows, fits["cell"], strict=False)
        ]
        problems = fits.loc[fits["message"].fillna("") != "", ["cell", "status", "message"]]
        return cls(
            score,
            replace(table, rows=rows),
            Table.of(problems, "comparison.csv", MOST_CELLS),
            has_in_sample=bool(flattered),
            twins=len(comparison) - len(fits),
        )
