"""A page and its parts, and how they become one HTML file that needs no other and no network."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from covidst_dist.report.layers import Layer
from covidst_dist.report.tables import text


@dataclass(frozen=True)
class Page:
    #: A file in `templates` that extends `base.html`.
    template: str
    #: The template's variables: `title`, `maps` if it has any, and its own.
    context: Mapping[str, Any]

    def html(self) -> str:
        return _environment().get_template(self.template).render(self.context)


@dataclass(frozen=True)
class Part:
    """A section that only some model sweeps have."""

    #: A file in `templates`. It sees `part`, which is the content below, and `maps`.
    template: str
    content: Any
    layers: Sequence[Layer] = ()
    #: Sentences for the opening of the page.
    findings: Sequence[str] = ()
    cautions: Sequence[str] = ()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covidst_dist.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": text, "prose": _prose}
    return environment


def _prose(message: str) -> Markup:
    """A message with its `settings` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))
