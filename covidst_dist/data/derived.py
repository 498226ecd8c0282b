"""Columns worked out from others, by arithmetic that can do nothing else."""

import ast
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import InputError, listed
from covidst_dist.data.cells import Column
from covidst_dist.data.numerals import is_marked, read_numbers
from covidst_dist.data.settings import DataSettings
from covidst_dist.data.tables import Table, name_key

_OPERATORS: dict[type, Callable[..., Array]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(np, name) for name in ("round", "log", "log10", "exp", "sqrt", "abs")
}


def with_derived(table: Table, formulas: dict[str, str], settings: DataSettings) -> Table:
    for name, formula in formulas.items():
        # A lone name copies its column, which may be one of text.
        if header := table.find(formula.strip("`")):
            table = table.with_columns({name: table.sound(header)})
            continue
        values, lost = _evaluate(table, name, formula, settings)
        if lost.any():
            table.note(
                f"'{name}' has no finite value in {lost.sum():,} rows, and is missing there."
            )
        table = table.with_columns({name: Column.computed(values)})
    return table


def _evaluate(table: Table, name: str, formula: str, settings: DataSettings) -> tuple[Array, Array]:
    """The values, and where they are undefined although every input is known."""
    quoted = re.findall(r"`([^`]+)`", formula)
    known = np.ones(len(table.rows), bool)

    def column(given: str) -> Array:
        header = table.require(given, "derive")
        # A blank hides a count only where the outcome is made of it.
        is_outcome = name_key(name) == name_key(settings.columns.count)
        hidden = is_marked(table, header, *(it for it in settings.suppressed if it or is_outcome))
        if hidden.any():
            where = table.locate(header, hidden)
            raise table.fault(header, f"`derive` cannot reckon with suppressed values: {where}.")
        values = read_numbers(table, header)
        known[np.isnan(values)] = False
        return values

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(given):
                return column(quoted[int(given[8:])] if given.startswith("_quoted_") else given)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](value(left), value(right))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(operand))
            case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
                return _FUNCTIONS[function](value(argument))
        raise SyntaxError

    plain = re.sub(r"`([^`]+)`", lambda found: f"_quoted_{quoted.index(found[1])}", formula)
    try:
        with np.errstate(all="ignore"):
            values = value(ast.parse(plain.strip(), mode="eval").body) + np.zeros(len(known))
    except (SyntaxError, RecursionError, OverflowError):
        raise InputError(
            f"{table.label}: `derive` cannot work out '{name}' from {formula!r}. Use columns, "
            f"numbers, + - * / ** and {listed(_FUNCTIONS)}. Put a name with spaces in `backticks`."
        ) from None
    is_finite = np.isfinite(values)
    return np.where(is_finite, values, np.nan), known & ~is_finite
