"""One pass over joint draws, which come a few at a time since all would not fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import xarray as xr

from covidst_dist.core.arrays import Array

if TYPE_CHECKING:
    from covidst_dist.analysis.study import Study

Reduced = dict[str, Array]
Reducer = Callable[[xr.Dataset], Reduced]


class Reduction(ABC):
    """What an analysis keeps of the draws. Subclasses are frozen dataclasses: equal ones share."""

    #: Whether the arrays of the chunks are added up. Otherwise they are joined along the draws.
    is_summed: ClassVar[bool] = False

    @abstractmethod
    def reducer(self, study: "Study") -> Reducer: ...


def reduce_chunks(
    reducers: Mapping[Reduction, Reducer], chunks: Iterable[xr.Dataset]
) -> dict[Reduction, Reduced]:
    kept: dict[Reduction, dict[str, Any]] = {reduction: {} for reduction in reducers}
    for chunk in chunks:
        for reduction, reducer in reducers.items():
            so_far = kept[reduction]
            for name, values in reducer(chunk).items():
                if reduction.is_summed:
                    so_far[name] = so_far.get(name, 0) + values
                else:
                    so_far.setdefault(name, []).append(values)
    for reduction, parts in kept.items():
        if not reduction.is_summed:
            parts.update((name, np.concatenate(values)) for name, values in parts.items())
    return kept
