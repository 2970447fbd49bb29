"""Arithmetic on literals alone. Python does it before Numba sees a function, so `10**-3` is a float."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

# fmt: off
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.UAdd: operator.pos, ast.USub: operator.neg, ast.Invert: lambda number: -1 - operator.index(number),
}
# fmt: on
# Past this an integer is too large for a float, and may take long to compute.
_MOST_BITS = 1024


def number(node: ast.expr) -> Any:
    """The value of an expression that is made of numbers and operators; else `None`."""
    match node:
        case ast.Constant(int() | float() | complex() as value):
            return value
        case ast.UnaryOp(sign, operand) if (a := number(operand)) is not None:
            return _apply(sign, a)
        case ast.BinOp(left, op, right) if (b := number(right)) is not None and (
            a := number(left)
        ) is not None:
            grows = isinstance(op, ast.Pow | ast.LShift) and isinstance(a, int) and isinstance(b, int)
            return None if grows and max(b, a.bit_length()) > _MOST_BITS else _apply(op, a, b)
    return None


def _apply(op: ast.AST, *operands: Any) -> Any:
    try:
        return _OPERATORS[type(op)](*operands)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        return None
