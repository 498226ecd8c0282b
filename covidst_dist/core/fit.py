"""The result of fitting one model, in the form in which it is stored."""

from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import pandas as pd
import xarray as xr

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Verdict:
    """Whether a fit can be trusted. Each problem says what is wrong and what to try."""

    status: Status
    problems: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        return " ".join(self.problems)

    def stored(self) -> dict[str, Any]:
        return {"status": self.status, "problems": list(self.problems)}


@dataclass(frozen=True, eq=False)
class Fit:
    """A view of a dataset: maps are its variables, and the small tables its JSON attributes.

    By area and week: `log_risk_mean`, `_sd` and `_skew`; the same for `log_risk_in_week`, which is
    less the week's overall level; `exceedance` and `exceedance_in_week`; `observed`; and
    `pointwise_ls`, `_dss`, `_dic`, `_waic` and `pit`, which are NaN where there is no count. Each
    latent term (`space`, `time`, `interaction`) has `<term>_effect_mean` and `<term>_effect_sd`.
    A model that found clusters has `cluster`, by area and from 1, and the term `cluster` too.
    """

    dataset: xr.Dataset

    def __repr__(self) -> str:
        tables = (table.to_string(index=False, float_format=_figure) for table in self._tables())
        return "\n\n".join(["\n".join(self._heading()), *tables])

    def _repr_html_(self) -> str:
        tables = (table.to_html(index=False, float_format=_figure) for table in self._tables())
        return f"<p>{'<br>'.join(map(escape, self._heading()))}</p>{''.join(tables)}"

    def _heading(self) -> list[str]:
        return [self._title(), f"Verdict: {self.verdict.status}. {self.verdict.message}".strip()]

    def _title(self) -> str:
        if forecaster := self.dataset.attrs.get("forecaster"):
            return (
                f"Forecast by {forecaster}, from data up to {self.dataset.attrs['last_week_seen']}"
            )
        keys = ("likelihood", "space", "time", "interaction", "dbsc_order", "coefficient_clusters")
        terms = [
            f"{key}={self.model[key]}" for key in keys if self.model.get(key, "none") != "none"
        ]
        terms += ["restricted"] * self.model["restricted"]
        terms += [f"engine={self.model['engine']}"] * (self.model["engine"] != "auto")
        return f"Fit of {', '.join(terms)}"

    def _tables(self) -> list[pd.DataFrame]:
        """Those of the coefficients, hyperparameters and criteria that this fit has."""
        if not {"coefficients", "hyperparameters", "criteria"} <= self.dataset.attrs.keys():
            return []
        tables = self.coefficients, self.hyperparameters, pd.DataFrame([self.criteria])
        return [table.dropna(axis=1, how="all") for table in tables if len(table)]

    @property
    def model(self) -> dict[str, Any]:
        """The model's settings, as a sweep file states them."""
        return self.dataset.attrs["model"]

    @property
    def baseline(self) -> float:
        """The predictor at a relative risk of 1: zero for counts, else the overall level."""
        return self.dataset.attrs["baseline"]

    @property
    def criteria(self) -> dict[str, float]:
        """`dic`, `p_dic`, `waic`, `p_waic`, `ls`, `dss` and `dss_in_sample`."""
        return self.dataset.attrs["criteria"]

    @property
    def coefficients(self) -> pd.DataFrame:
        """`term`; `mean`, `sd`, `q025`, `q975` on the link scale per `increment` of the column.

        Under `restricted` these are the restricted estimates, with `ordinary_mean` and so on.
        """
        return pd.DataFrame(self.coefficient_columns)

    @property
    def coefficient_columns(self) -> dict[str, list[Any]]:
        ordinary = self.dataset.attrs["coefficients"]
        if not self.model.get("restricted"):
            return ordinary
        beside = {f"ordinary_{name}": ordinary[name] for name in ("mean", "sd", "q025", "q975")}
        return self.dataset.attrs["restricted_coefficients"] | beside

    def as_cell(self, settings: dict[str, Any]) -> "Fit":
        """The fit as seen by one of the cells that share it."""
        return Fit(self.dataset.assign_attrs(model=settings))

    @property
    def hyperparameters(self) -> pd.DataFrame:
        columns = ["name", "median", "q025", "q975"]
        return pd.DataFrame(self.dataset.attrs["hyperparameters"], columns=columns)

    @property
    def diagnostics(self) -> dict[str, Any]:
        """`engine`, `solver`, `device`, and the engine's own measures of convergence."""
        return self.dataset.attrs["diagnostics"]

    @property
    def verdict(self) -> Verdict:
        stored = self.dataset.attrs["verdict"]
        return Verdict(stored["status"], tuple(stored["problems"]))

    @property
    def seconds(self) -> float:
        """The time of the fit and its criteria."""
        return self.dataset.attrs["seconds"]


def _figure(value: float) -> str:
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
