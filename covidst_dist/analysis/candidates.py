"""The common ground of analyses that choose among numeric covariates."""

import numpy as np
from pydantic import Field

from covidst_dist.analysis.request import Request
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel


class CandidateRequest(Request):
    candidates: tuple[str, ...] = Field(min_length=1)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.candidates

    def check(self, panel: Panel) -> None:
        super().check(panel)
        observed = panel.is_observed
        for name in self.candidates:
            values = panel.grid(name)
            if self.candidates.count(name) > 1:
                raise self.refusal(name, "is listed twice")
            if values.dtype.kind not in "fiub":
                raise self.refusal(name, "holds text, not numbers")
            gaps = (~np.isfinite(values) & observed).any(axis=1)
            if gaps.any():
                raise self.refusal(name, f"is missing in the areas {listed(panel.areas[gaps])}")
            if np.ptp(values[observed].astype(float)) == 0:
                raise self.refusal(name, "is constant")

    def refusal(self, candidate: str, fault: str) -> InputError:
        return InputError(
            f"The candidate '{candidate}' of the analysis '{self.name}' {fault}. "
            "Correct it or remove it from 'candidates'."
        )


def standardised(columns: Array) -> Array:
    """Centred columns of unit length, whose products are correlations."""
    centred = columns - columns.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)
