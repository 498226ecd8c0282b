"""Results as Markdown tables, ready for the manual."""

from collections.abc import Iterator

#: The header, and then the rows as they are measured.
Rows = Iterator[list[str]]


def show(rows: Rows) -> None:
    for line, row in enumerate(rows):
        print("\n" * (line == 0) + "| " + " | ".join(row) + " |", flush=True)
        if line == 0:
            print("| --- " * len(row) + "|")
