"""The versions that a store records."""

from functools import cache
from importlib import metadata


@cache
def library_versions(*names: str) -> dict[str, str]:
    """Of those that are installed."""
    return {name: it.version for name in names for it in [*metadata.distributions(name=name)][:1]}
