"""Telling a table's header and rows from the titles, gaps and footnotes around them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from covidst_dist.core.errors import counted
from covidst_dist.data.cells import tidy
from covidst_dist.data.tables import Origin, name_key

HEADER_WITHIN_ROWS = 100
_REMARK = re.compile(
    r"[#*©†]|(foot)?notes?$|\w[\w ]{2,}:(\s|$)|(\S+\s+){9}|(\S+\s+){3}.*\.$|https?://", re.I
)
Record = Sequence[str]


@dataclass(frozen=True)
class Wanted:
    """What is known of a table before it is read."""

    #: The header has one of these names.
    keys: Collection[str]
    header_rows: int = 1
    #: Only these columns and the keys are needed, so others need not be parsed.
    only: Collection[str] | None = None

    def positions(self, header: Record) -> list[int]:
        named = [at for at, name in enumerate(header) if name.strip()]
        if self.only is None:
            return named
        needed = set(map(name_key, [*self.only, *self.keys]))
        return [at for at in named if name_key(tidy(header[at])) in needed]


def likeness(record: Record, keys: Collection[str]) -> tuple[bool, int]:
    """How much a row looks like the header."""
    names = [name_key(tidy(cell)) for cell in record if cell.strip()]
    return not set(map(name_key, keys)).isdisjoint(names), len(names)


def find_header(top: Sequence[Record], wanted: Wanted) -> tuple[range, list[str]]:
    """The rows that the header takes, and its names."""
    if not top:
        return range(0), []
    scores = [likeness(record, wanted.keys) for record in top]
    # A header with an unnamed index column has one name fewer than its rows have cells.
    has_key, most = max(scores)
    first = next(
        at
        for at, score in enumerate(scores)
        if score == (has_key, most) or (score == (has_key, most - 1) and _lacks_first(top[at]))
    )
    key_at = next((at for at, cell in enumerate(top[first]) if likeness([cell], wanted.keys)[0]), 0)
    last = first
    # The key's name may stand in any of the header's rows.
    for _ in range(wanted.header_rows - 1):
        below = top[last + 1][key_at : key_at + 1] if last + 1 < len(top) else ["end"]
        if first == 0 or not "".join(below).strip():
            last = min(last + 1, len(top) - 1)
        else:
            first -= 1
    return range(first, last + 1), _joined(top[first : last + 1])


def _lacks_first(record: Record) -> bool:
    return len(record) > 2 and not record[0].strip() and all(map(str.strip, record[1:]))


def _joined(rows: Sequence[Record]) -> list[str]:
    """One name a column. A heading above spans the columns up to the next heading or gap."""
    names, spanning = [], [""] * (len(rows) - 1)
    for at in range(max(map(len, rows))):
        *above, own = (row[at].strip() if at < len(row) else "" for row in rows)
        spanning = [
            cell or (span if own else "") for cell, span in zip(above, spanning, strict=True)
        ]
        names.append(" ".join(filter(None, [*spanning, own])))
    return names


def filler(record: Record, width: int) -> str | None:
    """What a row below the header is, unless it is data."""
    if not "".join(record).strip():
        return "empty row"
    is_alone = len(record) < width or (width > 1 and not "".join(record[1:]).strip())
    return "footnote" if is_alone and _REMARK.match(record[0].strip()) else None


def note_skipped(origin: Origin, titles: int, skipped: Counter[str]) -> None:
    parts = [f"{counted(titles, 'row')} above the header"] if titles else []
    parts += [counted(number, kind) for kind, number in skipped.items()]
    if parts:
        origin.note(f"passed over {', '.join(parts)}.")
