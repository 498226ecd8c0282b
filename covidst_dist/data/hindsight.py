"""Repairs that use later periods, and so must not serve a test of prediction."""

from collections.abc import Collection

from covidst_dist.core.errors import InputError
from covidst_dist.core.panel import Panel
from covidst_dist.data.tables import name_key

#: The panel's attribute that gives, by column, the repair and what to use in its place.
HINDSIGHT = "hindsight"
REVISED = "`falls: revise` lowers its totals by later ones. Use `falls: missing`"
INTERPOLATED = "`fill: interpolate` fills its gaps from later images. Use `fill: previous`"


def check_no_hindsight(panel: Panel, covariates: Collection[str], purpose: str) -> None:
    seen = {"count", "trials", "expected", "population", *map(name_key, covariates)}
    for name, repair in panel.dataset.attrs.get(HINDSIGHT, {}).items():
        if name_key(name) in seen:
            raise InputError(
                f"{purpose} must not see later {panel.period}s, but '{name}' does: {repair}, and "
                "build any stored panel again."
            )
