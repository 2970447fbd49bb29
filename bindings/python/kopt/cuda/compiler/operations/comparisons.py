"""Comparisons of any values: `is` and `in`, and `==` of dtypes."""

from __future__ import annotations

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, is_integral
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    FALSE,
    TRUE,
    Aggregate,
    Dynamic,
    Value,
    as_sequence,
    is_member,
    unmixed,
)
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
    elif is_member(a) or is_member(b):
        return _is_member(t, *((a, b) if is_member(a) else (b, a)))
    elif a.ty == b.ty and is_integral(a.ty):
        return compare(t, "==", a, b)
    elif not any(isinstance(ty, types.Opaque | types.Boolean) for ty in (a.ty, b.ty)) or any(
        isinstance(each, Aggregate) for each in (a, b)
    ):
        raise refuse("'is'", a, b)
    return TRUE if a.ty == b.ty else FALSE


def _is_member(t: Tape, member: Value, other: Value) -> Value:
    if isinstance(other, Aggregate) and isinstance(other.ty, types.Optional):
        return select(t, other.items[0], _is_member(t, member, other.items[1]), FALSE)
    if is_member(other):
        is_same_enum = isinstance(types.unify(member.ty, other.ty), types.EnumMember)
        return compare(t, "==", member, other) if is_same_enum else FALSE
    if unmixed(member) is not member and isinstance(other, Dynamic | Aggregate):
        raise Refusal(f"'is' cannot tell whether this {other.ty} is {member.ty}; write '=='")
    return FALSE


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
