"""What GWR needs of the data. It is quick, so that a sweep can refuse before any worker starts."""

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError

_MOST_TERMS = 60


def fewest_neighbours(terms: int) -> int:
    """The narrowest bandwidth that is tried, as in the programs GWR4 and mgwr."""
    return 40 + 2 * terms


def check_gwr(terms: int, counts_by_week: Array) -> None:
    if terms > _MOST_TERMS:
        raise InputError(f"GWR takes at most {_MOST_TERMS} terms, not {terms}. Drop covariates.")
    if (most := counts_by_week.max()) < fewest_neighbours(terms):
        raise InputError(
            f"GWR with these covariates needs {fewest_neighbours(terms)} exactly known counts in a "
            f"week, and no week has more than {most}. Use `engine: ols`."
        )
