"""Ranges, which count as Python's do up to the ends of their types.

A range's items have the type that Numba gives them, but a bound that may not fit that type keeps its own
sign. Two bounds can thus be 2**64 or more apart, so distances are worked out unsigned, and in two parts.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import is_integral
from kopt.cuda.compiler.model.rules import overloads, refuse, resolve
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import FALSE, Aggregate, Constant, Dynamic, Value, integer
from kopt.cuda.compiler.operations.casts import cast, choose, select, truth
from kopt.cuda.compiler.operations.operators import binary, compare, extremum, is_negative, unary
from kopt.types import Type, int32, int64, uint64

_OVERLOADS = overloads("i4, i8, u8, i4 i4, i8 i8, u8 u8, i4 i4 i4, i8 i8 i8, u8 u8 u8")
_ZERO, _ONE, _MOST = (Constant(uint64, number) for number in (0, 1, int64.maxval))


class Rounds(NamedTuple):
    """A loop's start, stop and step, and the item for each value of its counter."""

    bounds: tuple[Value, Value, Value]
    item: Callable[[Value], Value]


def make(t: Tape, *arguments: Value) -> Value:
    ty = resolve("'range'", _OVERLOADS, arguments)[0]
    own_types = [
        ty if not is_integral(each.ty) or _fits(ty, each) else int64 if each.low < 0 else uint64
        for each in arguments
    ]
    bounds = [cast(t, each, own) for each, own in zip(arguments, own_types, strict=True)]
    zero, one = Constant(ty, 0), Constant(ty, 1)
    start, stop, step = [zero, *bounds, one] if len(bounds) == 1 else [*bounds, one][:3]
    require_step(t, step, "range() arg 3 must not be zero")
    return Aggregate([start, stop, step], "range")


def require_step(t: Tape, step: Value, message: str) -> None:
    """Fails now, or else at run time, if a step is 0."""
    if isinstance(step, Constant) and step.low == 0:
        raise Refusal(message)
    if step.low <= 0 <= step.high:
        t.assert_(truth(t, step), f"ValueError: {message}")


def rounds(t: Tape, span: Aggregate) -> Rounds:
    """A loop whose counter is the item, which the optimiser can reason about, unless its bounds are extreme.

    Then it counts positions. If only the bounds' values can tell, the choice is made at run time, and folds
    away in a variant that knows them.
    """
    start, stop, step = span.items
    if all(each.ty == int32 for each in span.items):  # The builder widens the counter if it must.
        return Rounds((start, stop, step), lambda counter: counter)
    is_extreme = _exceeds_int64(t, start, stop, step)
    first, last, stride = (cast(t, each, int64) for each in span.items)
    if is_extreme is FALSE:
        return Rounds((first, last, stride), partial(_as_item, t, span))
    if min(start.low, stop.low, step.low) >= 0 and _fits(int64, start, step):
        # Only the stop is too big, so moving the bounds down will do. A grid-stride loop keeps its step.
        shift = select(t, is_extreme, integer(int64.minval), integer(0))
        bounds = binary(t, "+", first, shift), binary(t, "+", last, shift), stride
        return Rounds(bounds, lambda counter: _as_item(t, span, binary(t, "-", counter, shift)))
    last = choose(t, is_extreme, lambda: count(t, *span.items), lambda: last)
    zero, one = integer(0), integer(1)
    bounds = select(t, is_extreme, zero, first), last, select(t, is_extreme, one, stride)
    base, scale = select(t, is_extreme, first, zero), select(t, is_extreme, stride, one)
    return Rounds(
        bounds, lambda counter: _as_item(t, span, binary(t, "+", base, binary(t, "*", counter, scale)))
    )


def item(t: Tape, span: Aggregate, position: Value) -> Value:
    start, _, step = span.items
    return _as_item(t, span, binary(t, "+", start, binary(t, "*", position, step)))


def extent(start: Value, stop: Value, step: Value) -> tuple[int, int]:
    """The least and the most that an item can be."""
    low = start.low if step.low >= 0 else min(start.low, stop.low + 1)
    high = stop.high - 1 if step.low >= 0 else start.high if step.high < 0 else max(start.high, stop.high)
    return low, high


def count(t: Tape, start: Value, stop: Value, step: Value) -> Value:
    """The number of items, or the largest int64 if there are more, which no loop lives to see."""
    if not _fits(int64, start, stop, step) or _widest(start, stop) > int64.maxval:
        return clamp(t, _long_count(t, start, stop, step))
    start, stop, step = (cast(t, each, int64) for each in (start, stop, step))
    if isinstance(step, Constant) and step.low == 1:
        return extremum(t, "max", binary(t, "-", stop, start), integer(0))
    return extremum(t, "max", unary(t, "-", binary(t, "//", binary(t, "-", start, stop), step)), integer(0))


def length(t: Tape, span: Aggregate) -> Value:
    """What `len` gives."""
    start, stop, step = span.items
    rise = stop.high - start.low if step.high > 0 else 0
    fall = start.high - stop.low if step.low < 0 else 0
    if max(rise, fall) <= int64.maxval * max(step.low, -step.high, 1):
        return count(t, start, stop, step)
    size = _long_count(t, start, stop, step)
    t.assert_(compare(t, "<=", size, _MOST), "OverflowError: the length of this range does not fit int64")
    return clamp(t, size)


def contains(t: Tape, span: Aggregate, value: Value) -> Value:
    if not is_integral(value.ty):
        raise refuse("'in'", value, span)
    start, stop, step = span.items
    rising = select(t, compare(t, "<=", start, value), compare(t, "<", value, stop), FALSE)
    falling = select(t, compare(t, ">=", start, value), compare(t, ">", value, stop), FALSE)
    stride = _magnitude(t, step)
    in_step = compare(t, "==", _residue(t, value, stride), _residue(t, start, stride))
    return select(t, select(t, is_negative(t, step), falling, rising), in_step, FALSE)


def clamp(t: Tape, value: Value) -> Value:
    """The nearest int64 to an integer."""
    return cast(t, extremum(t, "min", value, _MOST) if value.ty == uint64 else value, int64)


def _item_type(span: Aggregate) -> Type:
    if not all(is_integral(each.ty) for each in span.items):
        raise Refusal("this range is signed on one path and unsigned on another; give its bounds one type")
    return resolve("'range'", _OVERLOADS, span.items)[0]


def _fits(ty: Type, *values: Value) -> bool:
    assert isinstance(ty, types.Integer)
    return all(ty.minval <= each.low and each.high <= ty.maxval for each in values)


def _widest(start: Value, stop: Value) -> int:
    return max(stop.high - start.low, start.high - stop.low)


def _as_item(t: Tape, span: Aggregate, value: Value) -> Value:
    wide, value = value, cast(t, value, _item_type(span))
    if value.ty == int32 and any(each.ty != int32 for each in span.items):  # Numba pairs it with uint64.
        message = "OverflowError: an item of this range does not fit int32; make its bounds int64"
        t.assert_(compare(t, "==", value, wide), message)
    return Dynamic(value.ty, value.ref, extent(*span.items)) if isinstance(value, Dynamic) else value


def _exceeds_int64(t: Tape, *bounds: Value) -> Value:
    """Whether any is a uint64 that the builder's signed counter cannot hold."""
    tests = [compare(t, ">", each, _MOST) for each in bounds if each.high > int64.maxval]
    return reduce(partial(binary, t, "|"), tests) if tests else FALSE


def _long_count(t: Tape, start: Value, stop: Value, step: Value) -> Value:
    """The number of items as a uint64, or 2**63 if there are more."""
    down, stride = is_negative(t, step), _magnitude(t, step)
    is_empty = select(t, down, compare(t, "<=", start, stop), compare(t, ">=", start, stop))
    first, last = cast(t, start, uint64), cast(t, stop, uint64)
    gap = binary(t, "-", select(t, down, binary(t, "-", first, last), binary(t, "-", last, first)), _ONE)
    if _widest(start, stop) <= 1 << 64:
        steps = binary(t, "//", gap, stride)
    else:
        below = select(t, down, _below_zero(t, stop, start), _below_zero(t, start, stop))
        steps = _divide_sum(t, (binary(t, "-", gap, below), below), stride)
    return select(t, is_empty, _ZERO, binary(t, "+", extremum(t, "min", steps, _MOST), _ONE))


def _below_zero(t: Tape, low: Value, high: Value) -> Value:
    """How many negative numbers lie between two bounds, if 0 does too."""
    spans_zero = select(t, is_negative(t, high), FALSE, is_negative(t, low))
    return select(t, spans_zero, _complement(t, low), _ZERO)


def _divide_sum(t: Tape, terms: tuple[Value, Value], divisor: Value) -> Value:
    """Divides the sum of a uint64 and one below 2**63. A quotient past 2**63 may come out smaller."""
    quotients = [extremum(t, "min", binary(t, "//", each, divisor), _MOST) for each in terms]
    first, second = (binary(t, "%", each, divisor) for each in terms)
    carry = cast(t, compare(t, ">=", first, binary(t, "-", divisor, second)), uint64)
    return binary(t, "+", binary(t, "+", *quotients), carry)


def _residue(t: Tape, value: Value, modulus: Value) -> Value:
    """Python's `%` of any integer by a uint64."""
    negative = is_negative(t, value)
    rest = binary(t, "%", select(t, negative, _complement(t, value), cast(t, value, uint64)), modulus)
    return select(t, negative, binary(t, "-", binary(t, "-", modulus, _ONE), rest), rest)


def _magnitude(t: Tape, value: Value) -> Value:
    bits = cast(t, value, uint64)
    return select(t, is_negative(t, value), binary(t, "-", _ZERO, bits), bits)


def _complement(t: Tape, value: Value) -> Value:
    return binary(t, "^", cast(t, value, uint64), Constant(uint64, uint64.maxval))
