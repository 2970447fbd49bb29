"""Conversions between types, and the choice between two values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import NotConstant, Refusal
from kopt.cuda.compiler.model.kinds import Memref, Reference, is_integral, is_signed
from kopt.cuda.compiler.model.registry import CASTS, OPERATORS, ask
from kopt.cuda.compiler.model.rules import Overload, resolve, unify_all
from kopt.cuda.compiler.model.tape import Block, Tape, steps
from kopt.cuda.compiler.model.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Dynamic,
    Ref,
    Value,
    as_sequence,
    is_member,
    kind_of,
    unmixed,
)
from kopt.cuda.compiler.operations import conditions
from kopt.cuda.compiler.reader.tree import Place
from kopt.types import Type

# Past this many ops, skipping an arm saves more than its branch costs.
_MAX_SPECULATED = 12


def cast(t: Tape, value: Value, ty: Type) -> Value:
    """Converts silently, as a store does. An array stays as it is, since it fits any type that covers it."""
    source = value.ty
    if source == ty:
        return value
    if ty == types.float32 and isinstance(value, Dynamic) and value.narrowed:
        return value.narrowed[0]()
    if isinstance(ty, types.Optional):
        if isinstance(value, Aggregate) and isinstance(source, types.Optional):
            return Aggregate.like(ty, [value.items[0], cast(t, value.items[1], ty.type)])
        return Aggregate.like(
            ty, [FALSE, t.unset(ty.type)] if source == types.none else [TRUE, cast(t, value, ty.type)]
        )
    if isinstance(source, types.Optional):
        return cast(t, present(t, value), ty)
    if not isinstance(ty, types.EnumMember) and (plain := unmixed(value)) is not value:
        return cast(t, plain, ty)
    if isinstance(ty, types.EnumMember) and ty.is_mixed and not is_member(value):
        return Aggregate.like(ty, [cast(t, value, ty.dtype)])
    if converted := ask(CASTS, (source, ty), t, value, ty):
        return converted
    if isinstance(value, Aggregate) and value.kind == "ctypes" and isinstance(ty, types.CPointer):
        return cast(t, value.items[0], ty)
    if isinstance(value.ty, Reference) and value.ty.record == ty:
        return value
    if isinstance(value, Aggregate):
        parts = ty.parts or ()
        if len(parts) == len(value.items) and (
            isinstance(ty, types.Tuple) if not value.kind else source.common(ty)
        ):
            return Aggregate.like(
                ty, [cast(t, item, part) for item, part in zip(value.items, parts, strict=True)]
            )
    elif isinstance(source, types.Scalar) and isinstance(ty, types.Scalar):
        if isinstance(ty, types.Boolean):
            return truth(t, value)
        if isinstance(ty, types.Complex) or not isinstance(source, types.Complex):
            return _fold(value, ty) or _convert(t, value, source, ty)
    elif isinstance(source, Memref) and isinstance(ty, types.Array):
        if (source.dtype, source.ndim) == (ty.dtype, ty.ndim):
            return value
    elif isinstance(source, types.CPointer) and ty == types.voidptr:
        return Dynamic(ty, t.ref(value))
    raise Refusal(f"cannot convert {source} to {ty}")


def coerce(t: Tape, what: str, candidates: Iterable[Overload], arguments: Sequence[Value]) -> list[Value]:
    """The arguments, converted for the nearest overload."""
    overload = resolve(what, candidates, arguments)
    return [cast(t, argument, ty) for argument, ty in zip(arguments, overload, strict=True)]


def unwrap(t: Tape, value: Value) -> Value:
    """A value as an operand: `None` is a fault, and an `IntEnum`'s member is its number."""
    return unmixed(present(t, value))


def present(t: Tape, value: Value) -> Value:
    """A value that may be `None`, where it must not be."""
    if not (isinstance(value, Aggregate) and isinstance(value.ty, types.Optional)):
        return value
    is_present, inner = value.items
    t.assert_(is_present, f"TypeError: expected {inner.ty}, got None")
    return inner


def truth(t: Tape, value: Value) -> Value:
    value = unmixed(value)
    ty = value.ty
    if isinstance(ty, types.Boolean):
        return value
    if isinstance(value, Constant) and (isinstance(ty, types.Scalar) or value.value is None):
        return TRUE if value.value else FALSE
    if isinstance(value, Aggregate) and isinstance(ty, types.Optional):
        return select(t, value.items[0], truth(t, value.items[1]), FALSE)
    if (items := as_sequence(value)) is not None and kind_of(value) != "generator":
        return TRUE if items else FALSE
    match ty:
        case types.Integer():
            return t.value(types.boolean, "arith.cmpi ne", value, Constant(ty, 0))
        case types.Float():
            return t.value(types.boolean, "arith.cmpf une", value, Constant(ty, 0.0))
        case types.Complex():
            return t.value(types.boolean, "complex.neq", value, Constant(ty, 0j))
    if result := ask(OPERATORS, (ty,), t, "bool", value):
        return result
    raise Refusal(f"{ty} is neither true nor false")


def to_index(t: Tape, value: Value) -> Ref:
    if not is_integral(value.ty):
        # A caller's constant may cut off the path that made it a float.
        raise NotConstant(f"an index must be an integer, not {value.ty}")
    if isinstance(value, Dynamic) and value.index:
        return value.index
    if isinstance(value, Constant):
        return t.constant(_wrap(value.low, types.int64), "index")
    return t.op("arith.index_cast" if is_signed(value.ty) else "arith.index_castui", value, result="index")


def from_index(t: Tape, index: Ref, ty: Type, low: int, high: int) -> Dynamic:
    """An index, which lies within bounds that `ty` holds."""
    value = t.value(ty, "arith.index_cast", index, bounds=(low, high))
    value.index = index
    return value


def complex_parts(t: Tape, value: Value) -> tuple[Value, Value]:
    assert isinstance(value.ty, types.Complex)
    part = value.ty.underlying_float
    return t.value(part, "complex.re", value), t.value(part, "complex.im", value)


def select(t: Tape, condition: Value, yes: Value, no: Value) -> Value:
    """One of two values of one type, which have both been computed."""
    if isinstance(condition, Constant):
        return yes if condition.value else no
    if isinstance(yes.ty, types.Boolean) and (no is FALSE or no is condition):
        return t.value(yes.ty, "arith.andi", condition, yes)
    if isinstance(yes.ty, types.Boolean) and (yes is TRUE or yes is condition):
        return t.value(yes.ty, "arith.ori", condition, no)
    return t.value(yes.ty, "arith.select", condition, yes, no, bounds=_span(yes, no))


def choose(t: Tape, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
    """`yes() if condition else no()`, without a branch if both are cheap."""
    if isinstance(condition, Constant):
        return yes() if condition.value else no()
    arms: list[tuple[Block, Value]] = []
    for evaluate in (yes, no):
        with t.into([]) as block:
            arms.append((block, evaluate()))
    (then, first), (otherwise, second) = arms
    ty = unify_all("this expression", [first.ty, second.ty])
    code = list(steps([then, otherwise]))
    if isinstance(ty, types.Scalar) and len(code) <= _MAX_SPECULATED and all(step.cheap for step in code):
        t.block += [then, otherwise]
        result = in_type(t, ty, partial(select, t, condition), first, second)
    else:
        note_widening(t, ty, first, second)
        key = object()
        for block, value in arms:
            with t.into(block):
                t.set(key, ty, cast(t, value, ty))
        t.if_(condition, then, otherwise)
        result = t.get(key, ty)
        if isinstance(ty, types.Integer):
            result.low, result.high = _span(first, second)
    if first.literal and second.literal:
        result.literal = first.literal
    if ty == types.boolean:
        result.facts = conditions.of_choice(condition, first, second)
    return result


def branch(t: Tape, condition: Value, yes: Callable[[], object], no: Callable[[], object]) -> Value:
    """The same for code that gives no value."""
    return choose(t, condition, lambda: (yes(), NONE)[1], lambda: (no(), NONE)[1])


def note_widening(t: Tape, ty: Type, *operands: Value) -> None:
    t.remark(_widening(ty, operands))


def in_type(t: Tape, ty: Type, compute: Callable[..., Value], *operands: Value) -> Value:
    """A `compute` that rounds at most once, on the operands as a `ty`.

    If float32 holds them, its float64 rounds to what it gives in float32, which has under half the digits.
    So `x[i] += 1` needs no float64.
    """
    result, literal = compute(*[cast(t, each, ty) for each in operands]), _widening(ty, operands)
    is_widened = ty == types.float64 and any(each.ty == types.float32 for each in operands)
    if is_widened and isinstance(result, Dynamic) and all(map(_fits_float32, operands)):
        result.narrowed = lambda: compute(*[cast(t, each, types.float32) for each in operands]), literal
    else:
        t.remark(literal)
    return result


def _widening(ty: Type, operands: Sequence[Value]) -> Place | None:
    """The literal that alone makes an operation on float32 one on float64, if one does."""
    wide = [operand.literal for operand in operands if operand.ty != types.float32]
    return wide[0] if ty == types.float64 and 0 < len(wide) < len(operands) and all(wide) else None


def _fits_float32(value: Value) -> bool:
    if is_integral(value.ty):
        return max(-value.low, value.high) <= 1 << 24
    rounded = _fold(value, types.float32)
    return value.ty == types.float32 or bool(rounded and rounded.value == getattr(value, "value", None))


def _span(first: Value, second: Value) -> tuple[int, int]:
    return min(first.low, second.low), max(first.high, second.high)


def _wrap(number: int, ty: types.Integer) -> int:
    return (number - ty.minval) % (1 << ty.bitwidth) + ty.minval


def _fold(value: Value, ty: types.Scalar) -> Constant | None:
    if not isinstance(value, Constant):
        return None
    number = value.value
    if not isinstance(ty, types.Integer):
        with np.errstate(over="ignore"):
            return Constant(ty, np.array(number).astype(ty.numpy).item())
    if is_integral(value.ty) or (math.isfinite(number) and ty.minval <= int(number) <= ty.maxval):
        return Constant(ty, _wrap(int(number), ty))
    return None


def _convert(t: Tape, value: Value, source: types.Scalar, ty: types.Scalar) -> Value:
    if isinstance(ty, types.Complex):
        part = ty.underlying_float
        parts = complex_parts(t, value) if isinstance(source, types.Complex) else (value, Constant(part, 0.0))
        return t.value(ty, "complex.create", *[cast(t, each, part) for each in parts])
    if isinstance(source, types.Float):
        if isinstance(ty, types.Float):
            return t.value(ty, "arith.extf" if ty.bitwidth > source.bitwidth else "arith.truncf", value)
        return t.value(ty, "arith.fptosi" if is_signed(ty) else "arith.fptoui", value)
    if not isinstance(ty, types.Integer):
        return t.value(ty, "arith.sitofp" if is_signed(source) else "arith.uitofp", value)
    bounds = value.low, value.high
    if isinstance(value, Dynamic) and value.index and ty.minval <= value.low and value.high <= ty.maxval:
        return from_index(t, value.index, ty, *bounds)
    if isinstance(source, types.Integer) and ty.bitwidth <= source.bitwidth:
        ref = t.ref(value) if ty.bitwidth == source.bitwidth else t.value(ty, "arith.trunci", value).ref
        return Dynamic(ty, ref, bounds)
    return t.value(ty, "arith.extsi" if is_signed(source) else "arith.extui", value, bounds=bounds)
