"""Sizes far above real use. Input past them is a mistake, and is refused before it takes memory."""

from covidst_dist.core.errors import InputError

MOST_AREAS = 1_000_000
MOST_PERIODS = {"day": 11_000, "week": 5_300, "month": 1_200}
MOST_CELLS = 100_000_000
MOST_ROWS = 100_000_000
MOST_FILE_BYTES = 10_000_000_000
MOST_LINE_CHARACTERS = 20_000_000
MOST_SHEET_CELLS = 50_000_000
MOST_RASTER_CELLS = 20_000_000_000
LONGEST_GAP_WEEKS = 104
LARGEST_COUNT = 10**12
LARGEST_SUPPRESSED = 1_000


def check_size(areas: int, weeks: int = 1) -> None:
    if areas > MOST_AREAS or areas * weeks > MOST_CELLS:
        raise InputError(
            f"{areas:,} areas by {weeks:,} periods is past the limits of {MOST_AREAS:,} areas and "
            f"{MOST_CELLS:,} cells. Check the ids and dates, or use a coarser map or fewer weeks."
        )


def check_limit(label: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{label} is past the limit of {limit:,} {unit}. Check that it is the right file, or "
            "remove what is not needed."
        )
