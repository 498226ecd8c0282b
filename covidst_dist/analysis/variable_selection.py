"""Bayesian variable selection on the areas' crude risks, over all models."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import comb, softmax

from covidst_dist.analysis.bayes_factors import log_bayes_factor, unexplained_shares
from covidst_dist.analysis.candidates import CandidateRequest, standardised
from covidst_dist.analysis.crude import crude_contrast
from covidst_dist.analysis.request import Tables
from covidst_dist.analysis.study import Study
from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel

#: Time and memory double with each candidate.
MOST_CANDIDATES = 22
LISTED_MODELS = 20


class VariableSelection(CandidateRequest):
    name = "variable_selection"

    threshold: float = Field(0.5, gt=0, lt=1)
    model_prior: Literal["uniform_size", "uniform"] = "uniform_size"

    def check(self, panel: Panel) -> None:
        super().check(panel)
        self._check_values(self._area_means(panel, np.flatnonzero(panel.is_observed.any(axis=1))))

    def run(self, study: Study) -> Tables:
        response = crude_contrast(study.panel, study.likelihood)
        known = ~np.isnan(response)
        return self.select(self._area_means(study.panel, known), response[known])

    def select(self, values: Array, response: Array) -> Tables:
        """The tables for any response, with a column of `values` for each candidate."""
        self._check_values(values)
        if np.ptp(response) < 1e-12:
            raise InputError("All areas have one crude rate: 'variable_selection' has no response.")
        rows, count = values.shape
        columns = standardised(np.column_stack([values, response]))
        size = np.bitwise_count(np.arange(2**count))
        evidence = log_bayes_factor(rows, size, unexplained_shares(columns.T @ columns))
        log_prior = np.zeros(count + 1)
        if self.model_prior == "uniform_size":
            log_prior -= np.log(comb(count, np.arange(count + 1)))
        posterior = softmax(evidence + log_prior[size])

        inclusion = np.array([posterior.reshape(-1, 2, 2**j)[:, 1].sum() for j in range(count)])
        best = np.argsort(-posterior, kind="stable")[:LISTED_MODELS]
        return {
            "variable_selection": pd.DataFrame(
                {
                    "candidate": self.candidates,
                    "inclusion_probability": np.minimum(inclusion, 1),
                    "selected": inclusion > self.threshold,
                }
            ),
            "variable_selection_models": pd.DataFrame(
                {
                    "covariates": [self._describe(model) for model in best],
                    "probability": posterior[best],
                    "log_bayes_factor": evidence[best],
                }
            ),
        }

    def _describe(self, model: int) -> str:
        names = [name for j, name in enumerate(self.candidates) if model >> j & 1]
        return " + ".join(names) or "intercept only"

    def _area_means(self, panel: Panel, areas: Array) -> Array:
        return np.column_stack(
            [np.nanmean(panel.grid(name)[areas], axis=1) for name in self.candidates]
        )

    def _check_values(self, values: Array) -> None:
        rows, count = values.shape
        if count > min(MOST_CANDIDATES, rows - 3):
            raise InputError(
                f"'variable_selection' has {count} candidates and {rows} observed areas. It takes "
                f"at most {MOST_CANDIDATES} candidates, and needs three more areas than "
                "candidates. 'correlation_screening' helps to shorten the list."
            )
        for name, column in zip(self.candidates, values.T, strict=True):
            if np.ptp(column) <= 1e-12 * np.abs(column).max():
                raise self.refusal(name, "has the same mean in every area")
        novelty = np.abs(np.diag(np.linalg.qr(standardised(values), mode="r")))
        if (redundant := np.flatnonzero(novelty < 1e-5)).size:
            raise self.refusal(self.candidates[redundant[0]], "follows from those before it")
