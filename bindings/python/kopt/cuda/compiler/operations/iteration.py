"""What a `for` can loop over: ranges, arrays, tuples, lists, `ndindex`, `enumerate` and `zip`."""

from __future__ import annotations

from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref
from kopt.cuda.compiler.model.registry import OPERATORS, ask
from kopt.cuda.compiler.model.tape import Block, Tape
from kopt.cuda.compiler.model.values import (
    Aggregate,
    Constant,
    Dynamic,
    Value,
    as_sequence,
    constant_integer,
    forbid_strings,
    integer,
)
from kopt.cuda.compiler.operations import arrays, indexing, ranges
from kopt.cuda.compiler.operations.casts import to_index, unwrap
from kopt.cuda.compiler.operations.operators import binary, compare, extremum
from kopt.cuda.compiler.operations.ranges import Rounds

_MAX_UNROLLED = 1024


def rounds(t: Tape, iterable: Value) -> Rounds:
    if isinstance(iterable, Aggregate) and iterable.kind == "range":
        return ranges.rounds(t, iterable)
    return Rounds((integer(0), length(t, iterable), integer(1)), lambda counter: _item(t, iterable, counter))


def is_empty(iterable: Value) -> bool:
    """Whether an empty tuple leaves a loop without rounds, and so its item without a type."""
    if isinstance(iterable, Aggregate) and iterable.kind in ("enumerate", "zip"):
        return any(map(is_empty, iterable.items))
    return as_sequence(iterable) == ()


def counted(t: Tape, start: Value, stop: Value, step: Value, body: Block) -> Value:
    """Records a loop around `body`, and gives its counter."""
    return Dynamic(start.ty, t.for_(start, stop, step, body), ranges.extent(start, stop, step))


def length(t: Tape, value: Value) -> Value:
    if isinstance(value.ty, Memref) and value.ty.ndim:
        return arrays.size(t, value, 0)
    if isinstance(value, Aggregate):
        match value.kind:
            case "" | "list" | "generator":
                return integer(len(value.items))
            case "range":
                return ranges.count(t, *value.items)
            case "enumerate" | "unrolled":
                return length(t, value.items[0])
            case "zip" if value.items:
                return extremum(t, "min", *[length(t, each) for each in value.items])
            case "flat":
                return arrays.product(t, arrays.shape(t, value.items[0]))
            case "ndindex":
                return arrays.product(t, value.items)
    if own := ask(OPERATORS, (value.ty,), t, "len", value):
        return own
    forbid_strings(value)
    raise Refusal(f"{value.ty} has no length, and cannot be looped over")


def known_items(t: Tape, iterable: Value, what: str) -> list[Value]:
    """All the items, of which there must be a number that is known now."""
    count = constant_integer(length(t, iterable), f"the length of {what}")
    if count > _MAX_UNROLLED:
        raise Refusal(f"{what} has {count} items, and may have {_MAX_UNROLLED}; use a loop and an array")
    return [_item(t, iterable, integer(position)) for position in range(count)]


def unpack(t: Tape, value: Value, count: int) -> list[Value]:
    value = unwrap(t, value)
    size = length(t, value)
    if not isinstance(size, Constant):
        message = f"ValueError: cannot unpack {{}} values into {count}"
        t.assert_(compare(t, "==", size, integer(count)), message, to_index(t, size))
    elif size.low != count:
        raise Refusal(f"cannot unpack {size.low} values into {count}")
    return [_item(t, value, integer(position)) for position in range(count)]


def _item(t: Tape, iterable: Value, position: Value) -> Value:
    if not isinstance(iterable, Aggregate) or iterable.kind in ("", "list", "generator", "flat", "other"):
        return indexing.item(t, iterable, position)
    if iterable.kind == "unrolled":
        return _item(t, iterable.items[0], position)
    if iterable.kind == "ndindex":
        return Aggregate(arrays.unravel(t, position, iterable.items))
    if iterable.kind == "range":
        return ranges.item(t, iterable, position)
    if iterable.kind == "enumerate":
        inner, first = iterable.items
        return Aggregate([binary(t, "+", position, first), _item(t, inner, position)])
    return Aggregate([_item(t, each, position) for each in iterable.items])
