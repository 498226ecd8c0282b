"""Errors meant for users, and the phrases that they share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the fault and the remedy; the command line exits with 2."""


class FitError(RuntimeError):
    """A valid model could not be fitted. The message says what to try."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items for a message, and how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(what: str, given: object, valid: Iterable[str]) -> InputError:
    """The refusal of a name, with the nearest valid one."""
    by_lower_case = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(str(given).lower(), by_lower_case, n=1, cutoff=0.4)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    choices = listed(by_lower_case.values(), 20) or "none"
    return InputError(f"Unknown {what} '{given}'.{hint} The choices are: {choices}.")
