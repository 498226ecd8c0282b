"""What the forecasters on our own engine share: a panel with blank weeks ahead, and its fit."""

from typing import NamedTuple

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.panel import Panel
from covidst_dist.forecast.features import Features
from covidst_dist.forecast.history import History, lagged
from covidst_dist.inference.mode import find_mode
from covidst_dist.inference.propagation import Propagation
from covidst_dist.inference.solvers import solver_for
from covidst_dist.inference.surface import Surface
from covidst_dist.model.cells import by_area_and_week
from covidst_dist.model.latent import LatentModel

#: The models see a year at most, since their parameters drift; on a large map, less.
_MOST_WEEKS, _FEWEST_WEEKS, _MOST_CELLS = 52, 12, 50_000
#: In squared posterior sds.
_FAR_FROM_MODE = 1.0


class AtMode(NamedTuple):
    #: Of the predictor, by area and week.
    mean: Array
    variance: Array
    hyperparameters: dict[str, float]
    warnings: tuple[str, ...]


def panel_ahead(
    history: History, lead: int, known: dict[str, Array], covariates: Features
) -> tuple[Panel, dict[str, str]]:
    """The window and `lead` blank weeks, with the lagged covariates that can be told apart.

    `known` has the count and what goes with it. Gives the column of each covariate too.
    """
    counted = np.flatnonzero(history.counted)
    window = np.clip(_MOST_CELLS // len(history.areas), _FEWEST_WEEKS, _MOST_WEEKS)
    # Weeks before the lead have no covariates.
    first = max(counted[-1] + 1 - window, min(counted[0] + lead, counted[-1]))

    def extended(values: Array) -> Array:
        return np.pad(values, ((0, 0), (0, lead)), constant_values=np.nan)

    columns = {name: extended(values)[:, first:] for name, values in known.items()}
    is_fitted = np.isfinite(extended(history.count)[:, first:])
    basis = [np.full(is_fitted.sum(), is_fitted.sum() ** -0.5)]
    names: dict[str, str] = {}
    for name, values in covariates.items():
        shifted = lagged(extended(values), lead)[:, first:]
        if not (is_known := np.isfinite(shifted)).any():
            continue
        shifted = np.where(is_known, shifted, shifted[is_known].mean())
        column = shifted[is_fitted]
        rest = column - (np.array(basis) @ column) @ np.array(basis)
        if np.linalg.norm(rest) > 1e-3 * np.linalg.norm(column):
            basis.append(rest / np.linalg.norm(rest))
            names[name] = f"x{len(names)}"
            columns[names[name]] = shifted
    return Panel.from_arrays(history.graph, areas=None, **columns), names


def fit_at_mode(latent: LatentModel) -> AtMode:
    """Hyperparameters stay at their mode: beside the weeks ahead, they add little uncertainty."""
    mode = find_mode(Surface(Propagation(latent, solver_for(latent)), None))
    point = mode.point
    mean, variance = by_area_and_week(point.predictor[:2], latent.shape[0])
    warning = "The search for the hyperparameters did not settle, so its intervals may be off."
    return AtMode(
        mean,
        variance,
        {name: float(value) for name, value in latent.values(point.theta).items()},
        (warning,) if mode.distance > _FAR_FROM_MODE else (),
    )
