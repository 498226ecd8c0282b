"""Kinds of value in a profile. Each is checked so that it cannot break out of a job script."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

LEAST_MEMORY = 1_000_000_000


def _bytes(given: Any) -> int:
    from dask.utils import parse_bytes

    size = parse_bytes(given) if isinstance(given, str) else given
    if not isinstance(size, int) or size < LEAST_MEMORY:
        raise ValueError("Give at least 1 GB, with its unit, as in 16 GB or 16 GiB")
    return size


def _walltime(given: Any) -> str:
    if not re.fullmatch(r"(\d+-)?\d+:[0-5]\d:[0-5]\d", str(given)) or walltime_seconds(given) < 60:
        raise ValueError("Give at least a minute, as HH:MM:SS or DAYS-HH:MM:SS")
    return given


def walltime_seconds(walltime: str) -> int:
    days, _, clock = walltime.rpartition("-")
    hours, minutes, seconds = map(int, clock.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


def _name(given: str) -> str:
    if not re.fullmatch(r"\w[\w.,:@/+-]*", given, re.ASCII):
        raise ValueError("Use only letters, digits and . , : @ / + _ -")
    return given


def _line(given: str) -> str:
    if not given.isprintable():
        raise ValueError("Give one line of text")
    return given


Count = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]
Seconds = Annotated[float, Field(gt=0)]
Memory = Annotated[int, BeforeValidator(_bytes)]
Walltime = Annotated[str, BeforeValidator(_walltime)]
Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_name)]
Line = Annotated[str, AfterValidator(_line)]
