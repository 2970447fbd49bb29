"""What a `for` can loop over: ranges, arrays, tuples, `ndindex`, and `enumerate` and `zip` of those."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from kopt import types
from kopt.cuda.compiler import arrays, indexing
from kopt.cuda.compiler.casts import cast, select, to_index, unwrap
from kopt.cuda.compiler.operators import binary, compare, extremum
from kopt.cuda.compiler.rules import refuse
from kopt.cuda.compiler.source import Refusal
from kopt.cuda.compiler.tape import Block, Tape
from kopt.cuda.compiler.values import (
    FALSE,
    Aggregate,
    Constant,
    Dynamic,
    Memref,
    Value,
    as_tuple,
    forbid_strings,
    integer,
    is_integral,
)


class Rounds(NamedTuple):
    """A loop's start, stop and step, and the item for each value of its counter."""

    bounds: tuple[Value, Value, Value]
    item: Callable[[Value], Value]


def rounds(t: Tape, iterable: Value) -> Rounds:
    if isinstance(iterable, Aggregate) and iterable.kind == "range":
        ty = iterable.items[0].ty
        start, stop, step = (
            cast(t, each, types.int64 if ty == types.uint64 else ty) for each in iterable.items
        )
        if max(each.high for each in iterable.items[:2]) < 2**63:
            return Rounds((start, stop, step), lambda counter: cast(t, counter, ty))

        def flip(value: Value) -> Value:
            """Loops compare as signed, and this keeps the order of unsigned numbers."""
            return binary(t, "^", value, integer(-(2**63)))

        return Rounds((flip(start), flip(stop), step), lambda counter: cast(t, flip(counter), ty))
    return Rounds((integer(0), length(t, iterable), integer(1)), lambda counter: _item(t, iterable, counter))


def is_empty(iterable: Value) -> bool:
    """Whether an empty tuple leaves a loop without rounds, and so its item without a type."""
    if isinstance(iterable, Aggregate) and iterable.kind in ("enumerate", "zip"):
        return any(map(is_empty, iterable.items))
    return as_tuple(iterable) == ()


def counted(t: Tape, start: Value, stop: Value, step: Value, body: Block) -> Value:
    """Records a loop around `body`, and gives its counter."""
    low = start.low if step.low >= 0 else min(start.low, stop.low + 1)
    high = stop.high - 1 if step.low >= 0 else start.high if step.high < 0 else max(start.high, stop.high)
    return Dynamic(start.ty, t.for_(start, stop, step, body), (low, high))


def length(t: Tape, value: Value) -> Value:
    if isinstance(value.ty, Memref) and value.ty.ndim:
        return arrays.size(t, value, 0)
    if isinstance(value, Aggregate):
        match value.kind:
            case "":
                return integer(len(value.items))
            case "range":
                return indexing.count(t, *[cast(t, each, types.int64) for each in value.items])
            case "enumerate":
                return length(t, value.items[0])
            case "zip" if value.items:
                return extremum(t, "min", *[length(t, each) for each in value.items])
            case "flat":
                return arrays.product(t, arrays.shape(t, value.items[0]))
            case "ndindex":
                return arrays.product(t, value.items)
    forbid_strings(value)
    raise Refusal(f"{value.ty} has no length, and cannot be looped over")


def unpack(t: Tape, value: Value, count: int) -> list[Value]:
    value = unwrap(t, value)
    size = length(t, value)
    if not isinstance(size, Constant):
        message = f"ValueError: cannot unpack {{}} values into {count}"
        t.assert_(compare(t, "==", size, integer(count)), message, to_index(t, size))
    elif size.low != count:
        raise Refusal(f"cannot unpack {size.low} values into {count}")
    return [_item(t, value, integer(position)) for position in range(count)]


def in_range(t: Tape, span: Aggregate, value: Value) -> Value:
    if not is_integral(value.ty):
        raise refuse("'in'", value, span)
    start, _, step = (cast(t, each, types.int64) for each in span.items)
    offset = binary(t, "-", value, start)
    position = binary(t, "//", offset, step)
    inside = select(
        t, compare(t, ">=", position, integer(0)), compare(t, "<", position, length(t, span)), FALSE
    )
    return select(t, inside, compare(t, "==", binary(t, "%", offset, step), integer(0)), FALSE)


def _item(t: Tape, iterable: Value, position: Value) -> Value:
    if not isinstance(iterable, Aggregate) or iterable.kind in ("", "flat"):
        return indexing.item(t, iterable, position)
    if iterable.kind == "ndindex":
        return Aggregate(arrays.unravel(t, position, iterable.items))
    if iterable.kind == "range":
        start, _, step = iterable.items
        return cast(t, binary(t, "+", start, binary(t, "*", position, step)), start.ty)
    if iterable.kind == "enumerate":
        inner, first = iterable.items
        return Aggregate([binary(t, "+", position, first), _item(t, inner, position)])
    return Aggregate([_item(t, each, position) for each in iterable.items])
