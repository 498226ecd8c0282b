"""Fast Bayesian disease mapping.

Each name loads on first use, so that the engine imports where Dask and GeoPandas are absent.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "api.sweeps": ("cancel", "draws", "fit", "ingest", "run", "status", "submit", "write_report"),
    "api.prediction": ("predict",),
    "api.exports": ("export", "figures", "plot_map", "to_arviz", "to_geodataframe"),
    "api.estimates": ("estimate",),
    "api.starter": ("init", "schema"),
    "api.explore": ("explore", "residual_autocorrelation"),
    "api.demo": ("demo", "example_data"),
    "core.errors": ("FitError", "InputError"),
    "core.fit": ("Fit",),
    "core.graph": ("Graph",),
    "core.panel": ("Panel",),
    "model.simulate": ("simulate",),
    "model.spec": ("Model",),
    "sweep.errors": ("RunError",),
    "sweep.results": ("Results",),
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
