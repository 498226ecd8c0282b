"""JAX as the engines need it."""

import os
from pathlib import Path

import jax


def configure() -> None:
    """Keep compiled code between processes, unless the user has said where it goes.

    Double precision is switched on around each computation instead, so that a user's own JAX
    code is not affected.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(home / "covidst" / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
