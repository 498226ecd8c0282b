"""A model as users declare it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from covidst_dist.core.errors import InputError, unknown
from covidst_dist.model import prior_settings
from covidst_dist.model.likelihoods import LIKELIHOODS
from covidst_dist.model.mesh import check_settings as check_mesh
from covidst_dist.model.terms import SPACE, TIME, Term
from covidst_dist.model.terms.interaction import INTERACTIONS

BASELINES = ("ols", "gwr")
ENGINES = ("auto", "nuts", *BASELINES)
SOLVERS = ("auto", "dense", "sparse", "block", "kalman", "matrix_free")
_HIGHEST_ORDER = 30
_MOST_GROUPS = 50
_RESPONSE = ("count", "count_lower", "count_upper")


@dataclass(frozen=True)
class Model:
    """The `model` block of a sweep file. Bad settings are refused here."""

    likelihood: str = "poisson"
    covariates: Sequence[str] = ()
    lag: int = 0
    space: str = "none"
    #: One name, or several for their sum. Kept as a tuple.
    time: Sequence[str] = ()
    interaction: str = "none"
    prior: Any = "pc"
    #: For Matern terms: lengths in km that replace those taken from the map.
    mesh: Mapping[str, float] = field(default_factory=dict)
    #: Report the coefficients of restricted regression. The fit itself is the same.
    restricted: bool = False
    #: The order of the neighbourhoods in which DBSC finds risk clusters.
    dbsc_order: int | None = None
    #: How many groups of areas may each have their own coefficients, which vary by week.
    coefficient_clusters: int | None = None
    #: Whether each of those groups chooses its covariates.
    select: bool = True
    engine: str = "auto"
    solver: str = "auto"
    #: For samplers: the draws kept from each chain, after as many of warm-up.
    draws: int = 1000

    def __post_init__(self) -> None:
        time = [_one_of("time", name, ["none", *TIME]) for name in _names("time", self.time)]
        tidy = {
            "likelihood": _one_of("likelihood", self.likelihood, LIKELIHOODS),
            "covariates": _names("covariates", self.covariates),
            "lag": _whole("lag", self.lag, 0, 520),
            "space": _one_of("space", self.space, ["none", *SPACE]),
            "time": tuple(sorted(time, key=lambda name: not TIME[name].structured)),
            "interaction": _one_of("interaction", self.interaction, ["none", *INTERACTIONS]),
            "dbsc_order": None
            if self.dbsc_order in (None, "none")
            else _whole("dbsc_order", self.dbsc_order, 1, _HIGHEST_ORDER),
            "coefficient_clusters": None
            if self.coefficient_clusters in (None, "none")
            else _whole("coefficient_clusters", self.coefficient_clusters, 1, _MOST_GROUPS),
            "mesh": check_mesh(self.mesh),
            "engine": _one_of("engine", self.engine, ENGINES),
            "solver": _one_of("solver", self.solver, SOLVERS),
            "draws": _whole("draws", self.draws, 100, 100_000),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        for name in ("restricted", "select"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"`{name}` takes true or false, not {value!r}.")
        if self.coefficient_clusters:
            self._check_groups()
        if self.is_baseline and (
            self.terms or self.restricted or not LIKELIHOODS[self.likelihood].discrete
        ):
            raise InputError(
                f"`engine: {self.engine}` is a regression of log rates on the covariates alone. It "
                "takes no latent term, clusters, restriction or Gaussian likelihood: give it a "
                "grid block of its own, with those set to none."
            )
        if set(self.covariates) & set(_RESPONSE):
            raise InputError(
                "The count cannot be a covariate of itself. Drop it from `covariates`."
            )
        prior_settings.parse(self.prior, every_hyperparameter())

    def _check_groups(self) -> None:
        refusals = {
            "likelihood": (not LIKELIHOODS[self.likelihood].discrete, "poisson"),
            "space": (self.space == "matern", "bym"),
            "interaction": (self.interaction not in ("none", "I"), "I"),
            "dbsc_order": (self.dbsc_order is not None, "none"),
            "engine": (self.engine != "auto", "auto"),
        }
        for setting, (is_refused, instead) in refusals.items():
            if is_refused:
                raise InputError(
                    f"`coefficient_clusters` cannot be combined with `{setting}: "
                    f"{getattr(self, setting)}`. Use `{setting}: {instead}`, or give the two "
                    "separate grid blocks."
                )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Model":
        names = [each.name for each in fields(cls)]
        for key in settings:
            if key not in names:
                raise unknown("model setting", key, names)
        return cls(**settings)

    def settings(self) -> dict[str, Any]:
        """Plain values, from which `from_settings` gives this model again."""
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        time = list(self.time) if len(self.time) > 1 else (*self.time, "none")[0]
        plain = {
            "covariates": list(self.covariates),
            "time": time,
            "dbsc_order": self.dbsc_order or "none",
            "coefficient_clusters": self.coefficient_clusters or "none",
        }
        return settings | plain

    @property
    def is_baseline(self) -> bool:
        """Whether it is a regression on log rates, which has errors but no posterior."""
        return self.engine in BASELINES

    @property
    def learns_structure(self) -> bool:
        """Whether its terms depend on the counts, so that its own criteria flatter it."""
        return self.dbsc_order is not None or self.coefficient_clusters is not None

    @property
    def time_terms(self) -> dict[str, Term]:
        """By the prefix of their hyperparameters: `time`, and then `time_iid` or the like."""
        return {f"time_{name}" if i else "time": TIME[name] for i, name in enumerate(self.time)}

    @property
    def spatial_terms(self) -> dict[str, Term]:
        """How `space` and `interaction` each run over the areas."""
        names = {"space": self.space}
        if self.interaction != "none":
            names["interaction"] = INTERACTIONS[self.interaction].in_space
        return {setting: SPACE[name] for setting, name in names.items() if name != "none"}

    @property
    def needs_mesh(self) -> bool:
        return any(term.on == "mesh" for term in self.spatial_terms.values())

    @property
    def has_weekly_mesh(self) -> bool:
        return (
            "interaction" in self.spatial_terms and self.spatial_terms["interaction"].on == "mesh"
        )

    @property
    def terms(self) -> dict[str, Term]:
        """Every latent term, by the prefix of its hyperparameters."""
        terms = {} if self.space == "none" else {"space": SPACE[self.space]}
        if self.dbsc_order:
            family = terms.get("space", SPACE["iid"])
            terms["cluster"] = family if family.on == "graph" else SPACE["iid"]
        terms |= self.time_terms
        if self.interaction != "none":
            structured = next((name for name in self.time if TIME[name].structured), "rw1")
            in_time = TIME[INTERACTIONS[self.interaction].in_time or structured]
            shapes = self.spatial_terms["interaction"].parameters[1:]
            terms["interaction"] = in_time._replace(parameters=in_time.parameters + shapes)
        return terms

    @property
    def priors(self) -> dict[str, prior_settings.Choice]:
        """The prior of each hyperparameter. Settings for those that it lacks have no effect."""
        return self.priors_of(self.terms)

    def priors_of(self, terms: Mapping[str, Term]) -> dict[str, prior_settings.Choice]:
        names = _prefixed(terms.items())
        if own := LIKELIHOODS[self.likelihood].hyperparameter:
            names.append(own)
        return self.priors_named(names)

    def priors_named(self, names: Collection[str]) -> dict[str, prior_settings.Choice]:
        choices = prior_settings.parse(self.prior, every_hyperparameter())
        return {name: prior_settings.choice_for(name, choices) for name in names}


def _prefixed(terms: Collection[tuple[str, Term]]) -> list[str]:
    return [f"{prefix}_{parameter}" for prefix, term in terms for parameter in term.parameters]


def every_hyperparameter() -> list[str]:
    terms = [(prefix, term) for prefix in ("space", "cluster") for term in SPACE.values()]
    terms.append(("interaction", SPACE["matern"]))
    for name, term in TIME.items():
        terms += [("time", term), ("interaction", term), (f"time_{name}", term)]
    own = [each.hyperparameter for each in LIKELIHOODS.values() if each.hyperparameter]
    return list(dict.fromkeys([*_prefixed(terms), *own, *prior_settings.OF_GROUPS]))


def _one_of(setting: str, value: Any, valid: Collection[str]) -> str:
    name = "none" if value is None else value
    if isinstance(name, list | tuple):
        raise InputError(f"`{setting}` takes one value. To compare several, list them in `grid`.")
    if not isinstance(name, str) or name not in valid:
        raise unknown(setting, name, valid)
    return name


def _names(setting: str, value: Any) -> tuple[str, ...]:
    given = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(name, list | tuple | Mapping) for name in given):
        raise InputError(f"`{setting}` takes a name or a list of names, not {value}.")
    names = tuple(str(name) for name in given if name not in (None, "none"))
    if len(set(names)) < len(names):
        raise InputError(f"`{setting}` repeats a name: {', '.join(names)}. List each once.")
    return names


def _whole(setting: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or value not in range(least, most + 1):
        raise InputError(f"`{setting}` takes a whole number from {least} to {most}, not {value!r}.")
    return int(value)
