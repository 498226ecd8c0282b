"""Joinpoint regression of the time curve, with the sequential permutation test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from covidst_dist.analysis.effects import MainEffects
from covidst_dist.analysis.reductions import Reduction
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_week, summary
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel

_EVERY = {"day": "daily", "week": "weekly", "month": "monthly"}


@dataclass(frozen=True)
class BrokenLine:
    #: Positions count from zero.
    knots: Array
    fitted: Array

    @classmethod
    def through(cls, series: Array, count: int, spacing: int) -> "BrokenLine":
        from covidst_dist.analysis.knots import best_knots, hinges

        knots = best_knots(series[None], count, spacing)[0][0]
        design = hinges(len(series), knots)
        return cls(knots, design @ np.linalg.lstsq(design, series)[0])


class Joinpoints(Request):
    name = "joinpoints"
    least_weeks = 5

    max_joinpoints: int = Field(5, ge=1)
    permutations: int = Field(4499, ge=1)
    significance: float = Field(0.05, gt=0, lt=1)
    spacing: int = Field(2, ge=2)
    adjusted: bool = True

    @property
    def reductions(self) -> tuple[Reduction, ...]:
        return (MainEffects(self.adjusted),)

    def check(self, panel: Panel) -> None:
        super().check(panel)
        if panel.shape[1] <= 2 * self.spacing:
            raise InputError(
                f"No joinpoint has {self.spacing} of the {panel.shape[1]} weeks on each side. "
                "Lower 'spacing' in the analysis 'joinpoints'."
            )
        needed = int(self.max_joinpoints / self.significance)
        if self.permutations < needed:
            raise InputError(
                f"With {self.permutations} permutations the analysis 'joinpoints' can never reach "
                f"its significance level. Set 'permutations' to {needed} or more."
            )

    def run(self, study: Study) -> Tables:
        scale, weeks = study.scale, study.panel.weeks
        draws = study.reduced(MainEffects(self.adjusted))["time"]
        curve = summary(scale.contrast(draws))
        series = np.log(curve["mean"]) if scale.is_ratio else curve["mean"]
        line, tests = self.select(series, study.seed)

        ends = np.array([0, *line.knots, len(weeks) - 1])
        slopes = np.diff(line.fitted[ends]) / np.diff(ends)
        segments = pd.DataFrame({"start": weeks[ends[:-1]], "end": weeks[ends[1:]]})
        change = f"{_EVERY[study.panel.period]}_change"
        if scale.is_ratio:
            segments[f"{change}_percent"] = 100 * np.expm1(slopes)
        else:
            segments[change] = slopes
        return {
            "joinpoints": segments,
            "joinpoint_tests": tests,
            "joinpoint_curve": by_week(
                study.panel,
                measure=scale.measure,
                adjusted=self.adjusted,
                **curve,
                line=scale.contrast(line.fitted),
                is_joinpoint=np.isin(np.arange(len(weeks)), line.knots),
            ),
        }

    def select(self, series: Array, seed: int) -> tuple[BrokenLine, pd.DataFrame]:
        """The line that the sequence of tests settles on, and those tests."""
        from covidst_dist.analysis.knots import best_knots, most_knots

        generator = np.random.default_rng(seed)
        most = min(self.max_joinpoints, most_knots(len(series), self.spacing))
        # Below this a fit is exact but for rounding, and no further knot can improve on it.
        exact = 1e-10 * len(series) * series.var() + 1e-20
        fewer, more, tests = 0, most, []
        while fewer < more:
            fitted = BrokenLine.through(series, fewer, self.spacing).fitted
            residuals = np.tile(series - fitted, (self.permutations, 1))
            batch = np.vstack([series, fitted + generator.permuted(residuals, axis=1)])
            null, alternative = (
                np.maximum(best_knots(batch, count, self.spacing)[1], exact)
                for count in (fewer, more)
            )
            ratios = null / alternative
            p_value, level = np.mean(ratios >= ratios[0]), self.significance / (most - fewer)
            tests.append(
                {
                    "null_joinpoints": fewer,
                    "alternative_joinpoints": more,
                    "sse_ratio": ratios[0],
                    "p_value": p_value,
                    "level": level,
                    "rejected": p_value < level,
                }
            )
            fewer, more = (fewer + 1, more) if p_value < level else (fewer, more - 1)
        return BrokenLine.through(series, fewer, self.spacing), pd.DataFrame(tests)
