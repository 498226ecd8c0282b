"""Where the real data sets and the reference answers are, if this checkout has them."""

import os
from pathlib import Path

import pytest

_BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA = Path(os.environ.get("COVIDST_DATA", _BESIDE_CHECKOUT))
REFERENCE = DATA.parent / "reference"

needs_data = pytest.mark.skipif(
    not (DATA.is_dir() and REFERENCE.is_dir()),
    reason="The real data is absent: set COVIDST_DATA to a folder that has reference/ beside it.",
)
