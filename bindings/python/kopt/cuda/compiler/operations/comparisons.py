"""Comparisons of any values: `is` and `in`, and `==` of dtypes."""

from __future__ import annotations

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, is_integral
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import FALSE, TRUE, Aggregate, Value, as_sequence, is_member
from kopt.cuda.compiler.operations import arrays, folds, ranges
from kopt.cuda.compiler.operations.casts import select, unwrap
from kopt.cuda.compiler.operations.operators import binary, compare, unary


def relate(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    if symbol in ("is", "is not", "in", "not in"):
        result = _identical(t, a, b) if symbol.startswith("is") else _contains(t, unwrap(t, b), a)
        return unary(t, "not", result) if "not" in symbol else result
    if symbol not in ("==", "!="):
        return compare(t, symbol, unwrap(t, a), unwrap(t, b))
    has_dtype = any(isinstance(getattr(each, "value", None), types.Type | np.dtype) for each in (a, b))
    if has_dtype and types.none not in (a.ty, b.ty):
        return TRUE if (arrays.as_dtype(a) == arrays.as_dtype(b)) == (symbol == "==") else FALSE
    return compare(t, symbol, a, b)


def _identical(t: Tape, a: Value, b: Value) -> Value:
    if types.none in (a.ty, b.ty):
        other = b if a.ty == types.none else a
        if isinstance(other, Aggregate) and isinstance(other.ty, types.Optional):
            return unary(t, "not", other.items[0])
    elif is_member(a) or is_member(b) or (a.ty == b.ty and is_integral(a.ty)):
        return compare(t, "==", a, b)
    elif not any(isinstance(ty, types.Opaque | types.Boolean) for ty in (a.ty, b.ty)) or any(
        isinstance(each, Aggregate) for each in (a, b)
    ):
        raise refuse("'is'", a, b)
    return TRUE if a.ty == b.ty else FALSE


def _contains(t: Tape, container: Value, value: Value) -> Value:
    if isinstance(container, Aggregate) and container.kind == "range":
        return ranges.contains(t, container, value)
    if isinstance(container.ty, Memref):
        return folds.fold(
            t, container, FALSE, lambda found, x: binary(t, "|", found, compare(t, "==", value, x))
        )
    if (items := as_sequence(container)) is None:
        raise Refusal(f"'in' searches a tuple, a range or an array, not {container.ty}")
    found: Value = FALSE
    for item in items:
        found = select(t, found, TRUE, compare(t, "==", value, item))
    return found
