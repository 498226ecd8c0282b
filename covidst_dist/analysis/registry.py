"""The analyses by name: from the entries of a sweep file to tables."""

import pkgutil
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Cells, Study, with_posterior
from covidst_dist.core.errors import InputError, listed, unknown
from covidst_dist.core.panel import Panel

__all__ = ["ANALYSES", "Request", "check_analyses", "parse_analyses", "run_analysis"]

#: Each name is also that of the module with the class, which loads when it is asked for.
ANALYSES = {
    "area_trends": "AreaTrends",
    "class_differences": "ClassDifferences",
    "coefficient_clusters": "CoefficientClusters",
    "correlation_screening": "CorrelationScreening",
    "hotspots": "Hotspots",
    "increments": "Increments",
    "inequality": "Inequality",
    "joinpoints": "Joinpoints",
    "later_weeks": "LaterWeeks",
    "overlapping_risk": "OverlappingRisk",
    "prior_sensitivity": "PriorSensitivity",
    "regional_risk": "RegionalRisk",
    "relative_risks": "RelativeRisks",
    "residual_autocorrelation": "ResidualAutocorrelation",
    "risk_by_group": "RiskByGroup",
    "risk_classes": "RiskClasses",
    "suppression_bias": "SuppressionBias",
    "variable_selection": "VariableSelection",
}


def parse_analyses(entries: Iterable[str | Mapping[str, Any]]) -> list[Request]:
    """Requests from entries that are each a name or `{name: {options}}`."""
    requests = [_parse(entry) for entry in entries]
    repeated = [name for name, times in Counter(r.name for r in requests).items() if times > 1]
    if repeated:
        raise InputError(f"'analyses' has {listed(repeated)} more than once. Keep one entry.")
    return requests


def check_analyses(
    requests: Iterable[Request],
    panel: Panel,
    full_panel: Panel | None = None,
    cells: Cells | None = None,
) -> None:
    """Refuse what cannot run on these panels and cells, which are those of the `Study` to come."""
    for request in requests:
        request.check(panel)
        if full_panel is not None:
            request.check_later_weeks(panel, full_panel)
        if cells is not None:
            if not (candidates := with_posterior(cells)):
                raise InputError(
                    f"The analysis {request.name} needs a posterior, and every cell is a baseline. "
                    "Add a cell with `engine: auto`, or remove `analyses`."
                )
            request.check_cells(candidates)


def run_analysis(request: Request, study: Study) -> Tables:
    """The tables of one analysis, by name."""
    request.check(study.panel)
    study.plan(request)
    return request.run(study)


def _parse(entry: object) -> Request:
    if isinstance(entry, str):
        entry = {entry: None}
    if not isinstance(entry, Mapping) or len(entry) != 1:
        raise InputError(
            f"Each entry of 'analyses' is a name or {{name: {{options}}}}, not {entry!r}."
        )
    ((name, options),) = entry.items()
    if name not in ANALYSES:
        raise unknown("analysis", name, ANALYSES)
    kind: type[Request] = pkgutil.resolve_name(f"{__package__}.{name}:{ANALYSES[name]}")
    options = {} if options is None else options
    if not isinstance(options, Mapping):
        raise InputError(f"The options of '{name}' take the form {{option: value}}: {options!r}.")
    if kind.only_option:
        options = {kind.only_option: options}
    for option in options:
        if option not in kind.model_fields:
            raise unknown(f"{name} option", option, kind.model_fields)
    try:
        return kind(**options)
    except ValidationError as error:
        faults = (f"'{_option(fault['loc'], kind)}': {fault['msg']}." for fault in error.errors())
        # A sweep file has lists where the classes have tuples.
        reasons = " ".join(faults).replace("tuple", "list").replace("Tuple", "List")
        raise InputError(f"In the analysis '{name}', option {reasons}") from None


def _option(location: tuple[int | str, ...], kind: type[Request]) -> int | str:
    """The key that the user wrote."""
    return location[:2][-1] if kind.only_option else location[0]
