"""The engines, by the names that sweep files use.

Each module has `fit(latent, seed, checkpoint)`, which gives a posterior, and
`draw(latent, stored, count, rng)`, which yields latent vectors in columns from a stored fit.
"""

from importlib import import_module
from types import ModuleType

from covidst_dist.model.spec import Model

_ENGINES = {"auto": "ep", "nuts": "nuts"}


def engine_for(model: Model) -> ModuleType:
    name = "grouped" if model.coefficient_clusters else _ENGINES[model.engine]
    return import_module(f"{__name__}.{name}")
