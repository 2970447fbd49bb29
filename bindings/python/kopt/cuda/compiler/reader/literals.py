"""Arithmetic on literals alone that Python has left for run time, as it does `10**300`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

# fmt: off
_BINARY: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor,
}
# fmt: on
_UNARY: dict[str, Callable[..., Any]] = {"+": operator.pos, "-": operator.neg}
# Past this an integer is too large for a float, and may take long to compute.
_MAX_BITS = 1024


def fold(symbol: str, operands: Sequence[Any]) -> Any:
    """The result, if the operands are numbers and Python gives one; else `None`."""
    if not all(isinstance(each, int | float | complex) for each in operands):
        return None
    grows = symbol in ("**", "<<") and all(isinstance(each, int) for each in operands)
    if grows and max(operands[1], operands[0].bit_length()) > _MAX_BITS:
        return None
    try:
        return (_BINARY if len(operands) == 2 else _UNARY)[symbol](*operands)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        return None
