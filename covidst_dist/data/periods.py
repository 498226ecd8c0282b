"""Days, weeks and months, and the date that stands for each."""

from dataclasses import dataclass

import numpy as np

from covidst_dist.core.arrays import Array

DAY = "datetime64[D]"


def weekday(days: Array) -> Array:
    """0 for Monday."""
    return (days.astype(np.int64) + 3) % 7


def shifted(dates: Array, steps: int, period: str) -> Array:
    """The dates of the periods so many steps later."""
    if period == "month":
        return (dates.astype("datetime64[M]") + steps).astype(DAY)
    return dates + steps * (7 if period == "week" else 1)


def span(first: np.datetime64, last: np.datetime64, period: str) -> Array:
    """The dates of consecutive periods, with both ends."""
    if period == "month":
        first, last = first.astype("datetime64[M]"), last.astype("datetime64[M]")
    return np.arange(first, last + 1, 7 if period == "week" else 1).astype(DAY)


@dataclass(frozen=True)
class Calendar:
    """Which period a day belongs to. A month is dated by its first day."""

    period: str
    #: The weekday that dates a week, and whether it closes the week or opens it.
    weekday: int = 0
    closes: bool = False

    def date_of(self, days: Array) -> Array:
        if self.period != "week":
            return shifted(days, 0, self.period)
        if self.closes:
            return days + (self.weekday - weekday(days)) % 7
        return days - (weekday(days) - self.weekday) % 7

    def first_day(self, dates: Array) -> Array:
        return dates - 6 * self.closes

    def last_day(self, dates: Array) -> Array:
        return shifted(self.first_day(dates), 1, self.period) - 1

    def length(self, dates: Array) -> Array:
        return (self.last_day(dates) - self.first_day(dates)).astype(int) + 1
