"""Which candidate covariates are too alike to share a model."""

import numpy as np
import pandas as pd
from pydantic import Field

from covidst_dist.analysis.candidates import CandidateRequest, standardised
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.study import Study


class CorrelationScreening(CandidateRequest):
    name = "correlation_screening"

    threshold: float = Field(0.7, gt=0, lt=1)

    def run(self, study: Study) -> Tables:
        panel, names = study.panel, np.array(self.candidates)
        rows = panel.is_observed
        if not any(map(panel.varies_in_time, self.candidates)):
            # One row an area, however many of its weeks are observed.
            rows = rows & (rows.cumsum(axis=1) == 1)
        values = standardised(np.column_stack([panel.grid(name)[rows] for name in self.candidates]))
        correlation = (values.T @ values).round(12)
        strength = np.abs(correlation)

        kept: list[int] = []
        for candidate in range(len(names)):
            if not (strength[candidate, kept] > self.threshold).any():
                kept.append(candidate)
        screening = pd.DataFrame({"candidate": names, "kept": np.isin(range(len(names)), kept)})
        for candidate in range(len(names)):
            if others := [other for other in kept if other != candidate]:
                closest = others[strength[candidate, others].argmax()]
                screening.loc[candidate, "closest_kept"] = names[closest]
                screening.loc[candidate, "correlation"] = correlation[candidate, closest]

        first, second = np.triu_indices(len(names), 1)
        pairs = pd.DataFrame(
            {
                "first": names[first],
                "second": names[second],
                "correlation": correlation[first, second],
                "above_threshold": strength[first, second] > self.threshold,
            }
        )
        return {
            "correlation_screening": screening.reindex(
                columns=["candidate", "kept", "closest_kept", "correlation"]
            ),
            "correlations": pairs.sort_values(
                "correlation", key=np.abs, ascending=False, ignore_index=True
            ),
        }
