"""Risk between the areas."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from covidst_dist.core.fit import Fit
from covidst_dist.core.panel import Panel
from covidst_dist.data.locations import to_km
from covidst_dist.inference import prediction


def predict(
    fit: Fit,
    panel: Panel,
    places: Any,
    covariates: Mapping[str, Any] | None = None,
    *,
    draws: int = 2000,
    seed: int = 0,
) -> xr.Dataset:
    """`log_risk_mean` and `log_risk_sd` by place and week, from joint draws of a Matern model.

    Places are a GeoDataFrame or GeoSeries, or rows of two numbers in the km of `panel.locations`.
    A GeoDataFrame's columns serve as covariates.
    """
    columns = {name: places[name] for name in getattr(places, "columns", ())}
    in_km = to_km(places, panel) if hasattr(places, "crs") else np.asarray(places, float)
    return prediction.predict(fit, panel, in_km, columns | dict(covariates or {}), draws, seed)
