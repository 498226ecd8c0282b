"""Areas as readers know them: by name, and the highest first."""

import pandas as pd

from covidst_dist.analysis.risk_map import RiskMap
from covidst_dist.analysis.scale import RELATIVE_RISK, scale_of
from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel


def area_names(panel: Panel) -> list[str]:
    """Each area's name with its id, or the id alone."""
    return [
        area if name in ("", area) else f"{name} ({area})"
        for area, name in zip(panel.areas, panel.names, strict=True)
    ]


def reference_level(panel: Panel, fit: Fit) -> str:
    """What the maps compare an area with."""
    if panel.shape[1] > 1:
        return f"the {panel.period}'s overall level"
    return "the expected level" if scale_of(fit) == RELATIVE_RISK else "the overall level"


def ranked_areas(panel: Panel, fit: Fit) -> pd.DataFrame:
    """The areas from the highest to the lowest; empty if the model makes them all alike."""
    scale, risk = scale_of(fit), RiskMap.of(fit)
    when = f" (last {panel.period})" if panel.shape[1] > 1 else ""
    table = pd.DataFrame(
        {
            "area": area_names(panel),
            scale.measure: scale.contrast(risk.average),
            f"probability above {reference_level(panel, fit)}{when}": risk.exceedance[:, -1],
            "observed": risk.observed.any(axis=1),
        }
    )
    if risk.average.std() < 1e-9:
        return table.head(0)
    return table.sort_values(scale.measure, ascending=False, kind="stable")
