"""The `prior` setting: from what users write to the prior of each hyperparameter."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from covidst_dist.core.errors import InputError, unknown
from covidst_dist.model import priors
from covidst_dist.model.laplacian import laplacian
from covidst_dist.model.terms import Support

#: Stands for every sd that has no prior of its own.
_EVERY_SD = "sd"


class Choice(NamedTuple):
    family: str
    #: Empty for the family's defaults.
    numbers: tuple[float, ...] = ()


#: The hyperparameters of clustered coefficients, which a prior for every sd leaves as they are.
OF_GROUPS = {
    "path_sd": Choice("uniform_sd", (0, 1)),
    "path_rho": Choice("uniform_positive"),
    "membership_sd": Choice("uniform_sd", (0, 5)),
    "membership_iid_sd": Choice("uniform_sd", (0, 5)),
    "selection_sd": Choice("uniform_sd", (0, 5)),
}


class _Numbers(NamedTuple):
    form: str
    allowed: Callable[[float, float], bool]
    have_defaults: bool = True


#: By kind of hyperparameter, which is the last word of its name. The first family is the default.
_FAMILIES: dict[str, dict[str, _Numbers | None]] = {
    "sd": {
        "pc": _Numbers("[U, a] for P(sd > U) = a, with U > 0", lambda u, a: u > 0 and 0 < a < 1),
        "gamma": _Numbers("[shape, rate], both positive", lambda a, b: min(a, b) > 0, False),
        "uniform_sd": _Numbers("[low, high] with 0 <= low < high", lambda a, b: 0 <= a < b, False),
    },
    "phi": {
        "pc": _Numbers("[U, a] for P(phi < U) = a", lambda u, a: 0 < u < 1 and 0 < a < 1),
        "uniform": None,
    },
    "range": {
        "pc": _Numbers("[U, a] for P(range < U km) = a", lambda u, a: u > 0 and 0 < a < 1),
    },
    "lambda": {"uniform": None},
    "rho": {
        "pc": _Numbers(
            "[U, a] for P(rho > U) = a, with a above sqrt((1 - U) / 2)",
            lambda u, a: -1 < u < 1 and math.sqrt((1 - u) / 2) + 1e-9 < a < 1,
        ),
        "uniform": None,
        "uniform_positive": None,
    },
}


def parse(setting: Any, known: Collection[str]) -> dict[str, Choice]:
    """The choices in a setting, by hyperparameter. `known` names those that any model can have."""
    if not isinstance(setting, Mapping):
        return {_EVERY_SD: _parse_choice(_EVERY_SD, setting)}
    general = {key: value for key, value in setting.items() if key in _FAMILIES["sd"]}
    choices = {_EVERY_SD: _parse_choice(_EVERY_SD, general or "pc")}
    for name in setting:
        if name in known:
            choices[name] = _parse_choice(name, setting[name])
        elif name not in general:
            raise unknown("prior or hyperparameter", name, [*_FAMILIES["sd"], *known])
    return choices


def families_of(name: str = _EVERY_SD) -> list[str]:
    return list(_FAMILIES[_kind(name)])


def choice_for(name: str, choices: Mapping[str, Choice]) -> Choice:
    kind = _kind(name)
    default = choices[_EVERY_SD] if kind == "sd" else Choice(next(iter(_FAMILIES[kind])))
    return choices.get(name, OF_GROUPS.get(name, default))


def build(name: str, choice: Choice, support: Support, unit: float) -> priors.Prior:
    """The prior itself. The unit is the spread of the response: 1 on a log or logit scale."""
    graph, mesh = support.graph, support.mesh
    match _kind(name), choice.family:
        case "sd", "pc":
            return priors.pc_sd(*(choice.numbers or (max(unit, 1.0), 0.01)), unit=unit)
        case "sd", "gamma":
            return priors.gamma_precision(*choice.numbers, unit=unit)
        case "sd", "uniform_sd":
            return priors.uniform_sd(*choice.numbers, unit=unit)
        case "phi", "pc":
            limit, probability = choice.numbers or (0.5, 0.5)
            constraints = int((graph.component_sizes > 1).sum())
            return priors.pc_phi(limit, probability, laplacian(graph).scaled_spectrum, constraints)
        case "range", "pc" if mesh:
            return priors.pc_range(*(choice.numbers or (mesh.reach, 0.5)), typical=mesh.reach)
        case "rho", "pc":
            return priors.pc_correlation(*(choice.numbers or (0.0, 0.9)))
        case "rho", "uniform":
            return priors.uniform_correlation()
    return priors.uniform_share()


def _kind(name: str) -> str:
    return name.rpartition("_")[2]


def _parse_choice(name: str, setting: Any) -> Choice:
    families = _FAMILIES[_kind(name)]
    if isinstance(setting, Mapping) and len(setting) != 1:
        raise InputError(f"Give one prior for {name}, not {dict(setting)}.")
    family, given = next(iter(setting.items())) if isinstance(setting, Mapping) else (setting, None)
    if not isinstance(family, str) or family not in families:
        raise unknown(f"prior for {name}", family, families)
    wanted = families[family]
    if given is None and (wanted is None or wanted.have_defaults):
        return Choice(family)
    if wanted is None:
        raise InputError(f"The prior '{family}' for {name} takes no numbers.")
    try:
        # YAML reads 1e-4 as text.
        first, second = map(float, given if isinstance(given, list | tuple) else ())
    except (TypeError, ValueError):
        first = second = math.nan
    if not (math.isfinite(first + second) and wanted.allowed(first, second)):
        raise InputError(f"The prior '{family}' for {name} takes {wanted.form}, not {given}.")
    return Choice(family, (first, second))
