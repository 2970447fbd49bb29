"""Subscripts of arrays, tuples and pointers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, Reference, is_integral
from kopt.cuda.compiler.model.registry import OPERATORS, ask
from kopt.cuda.compiler.model.rules import unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    NONE,
    Aggregate,
    Constant,
    Ref,
    Value,
    as_sequence,
    constant_integer,
    forbid_strings,
    integer,
    kind_of,
    one_or_more,
)
from kopt.cuda.compiler.operations import arrays, cells, copies, ranges, records
from kopt.cuda.compiler.operations.casts import cast, choose, complex_parts, select, to_index, truth, unwrap
from kopt.cuda.compiler.operations.operators import binary, compare, extremum, is_negative
from kopt.types import Type, int64, uint64

_WHOLE = Aggregate([NONE] * 3, "slice")
_ZERO_STEP = "slice step cannot be zero"


class Target(NamedTuple):
    """What a subscript names."""

    load: Callable[[], Value]
    store: Callable[[Value], object]


def item(t: Tape, container: Value, key: Value) -> Value:
    if (items := as_sequence(container)) is not None:
        return _tuple_item(t, items, unwrap(t, key), kind_of(container) or "")
    return _place(t, container, key).load()


def place(t: Tape, container: Value, key: Value) -> Target:
    """The target of an assignment."""
    if as_sequence(container) is not None:
        raise Refusal(f"a {kind_of(container) or 'tuple'} cannot be changed; use cuda.local.array")
    for array in container.items if isinstance(container, Aggregate) else [container]:
        arrays.require_mutable(array)
    return _place(t, container, key)


def cell(t: Tape, array: Value, keys: Sequence[Value]) -> list[Ref]:
    """The indices of one element."""
    if len(keys) != (ndim := arrays.type_of(array).ndim):
        raise Refusal(f"an element of an array of {ndim} dimensions needs {ndim} indices, not {len(keys)}")
    return [_index(t, array, axis, key) for axis, key in enumerate(keys)]


def offset(t: Tape, pointer: Value, ty: Type, size: Value) -> Value:
    """A pointer to a `ty` that lies `size` bytes further on."""
    moved = binary(t, "+", t.value(int64, "llvm.ptrtoint", pointer), size)
    return t.value(types.CPointer(ty), "llvm.inttoptr", moved)


def advance(t: Tape, pointer: Value, ty: Type, count: Value) -> Value:
    """The same for `count` elements."""
    return offset(t, pointer, ty, binary(t, "*", count, integer(arrays.item_size(ty))))


def pointee(t: Tape, pointer: Value, ty: Type) -> Target:
    """What a pointer points at. LLVM has no complex numbers, and leaves open how it stores a bit."""
    if isinstance(ty, types.Boolean):
        byte = pointee(t, pointer, types.uint8)
        return Target(lambda: truth(t, byte.load()), lambda value: byte.store(truth(t, value)))
    if ty.storage and ty.storage.length:
        raise Refusal(f"a pointer to {ty} cannot be subscripted; make an array of it with carray")
    if isinstance(ty, types.Complex):
        part = ty.underlying_float
        both = [pointee(t, offset(t, pointer, part, integer(at)), part) for at in (0, part.bitwidth // 8)]
        return Target(
            lambda: t.value(ty, "complex.create", *[each.load() for each in both]),
            lambda value: [
                each.store(x) for each, x in zip(both, complex_parts(t, cast(t, value, ty)), strict=True)
            ],
        )
    return Target(
        lambda: t.value(ty, "llvm.load", pointer),
        lambda value: t.apply("llvm.store", cast(t, value, ty), pointer),
    )


def _place(t: Tape, container: Value, key: Value) -> Target:
    if isinstance(container, Aggregate) and container.kind == "flat" and is_integral(key.ty):
        (array,) = container.items
        return _place(t, array, Aggregate(arrays.unravel(t, cast(t, key, int64), arrays.shape(t, array))))
    ty, keys = container.ty, [unwrap(t, each) for each in one_or_more(unwrap(t, key))]
    if isinstance(ty, types.CPointer) and is_integral(key.ty):
        return pointee(t, advance(t, container, ty.dtype, key), ty.dtype)
    if records.fields_of(ty) and (isinstance(ty, Reference) or isinstance(key.ty, types.Opaque)):
        return _field(t, container, records.field_named(ty, key))
    if isinstance(ty, types.Text) and is_integral(key.ty):
        return Target(partial(_character, t, container, key), _immutable)
    forbid_strings(container)
    if not isinstance(ty, Memref):
        raise Refusal(f"{ty} cannot be subscripted with {key.ty}")
    if len(keys) != ty.ndim or not all(isinstance(each.ty, types.Scalar) for each in keys):
        view = _view(t, container, ty, keys)
        return Target(lambda: view, lambda value: copies.fill(t, view, unwrap(t, value)))
    indices = cell(t, container, keys)
    return Target(partial(cells.load, t, container, indices), partial(cells.store, t, container, indices))


def _field(t: Tape, owner: Value, field: types.Field) -> Target:
    if not isinstance(owner.ty, Reference) or field.shape:
        view = partial(records.field_view, t, owner, field)
        return Target(view, lambda value: copies.fill(t, view(), unwrap(t, value)))
    return Target(partial(records.load, t, owner, field), partial(records.store, t, owner, field))


def _character(t: Tape, text: Value, key: Value) -> Value:
    """As in Python, one of bytes is a number."""
    assert isinstance(text, Aggregate)
    length = ask(OPERATORS, (text.ty,), t, "len", text) or NONE
    at = choose(t, is_negative(t, key), lambda: binary(t, "+", key, length), lambda: cast(t, key, int64))
    t.assert_(compare(t, "<", cast(t, at, uint64), length), "IndexError: string index out of range")
    code = _tuple_item(t, text.items, at, "")
    return code if isinstance(text.ty, types.CharSeq) else Aggregate.like(types.UnicodeCharSeq(1), [code])


def _immutable(_: Value) -> None:
    raise Refusal("a string cannot be changed; assign a whole one")


def _index(t: Tape, array: Value, axis: int, key: Value) -> Ref:
    """An index along an axis. A negative one counts from the end."""
    index = to_index(t, key)
    if key.low >= 0:
        return index
    wrapped = t.op("arith.addi", index, t.op(f"memref.dim {axis}", array))
    if key.high < 0:
        return wrapped
    return t.op("arith.select", t.op("arith.cmpi slt", index, t.constant(0, "index")), wrapped, index)


def _view(t: Tape, array: Value, ty: Memref, keys: list[Value]) -> Value:
    dots = [position for position, key in enumerate(keys) if isinstance(key, Constant) and key.value is ...]
    if any(isinstance(key.ty, Memref) for key in keys):
        raise Refusal("an index must be an integer, not an array")
    if any(key.ty == types.none for key in keys):
        raise Refusal("a new axis in a subscript is not supported; use reshape")
    if (missing := ty.ndim - len(keys) + len(dots)) < 0 or len(dots) > 1:
        raise Refusal(f"too many indices for an array of {ty.ndim} dimensions")
    at = dots[0] if dots else len(keys)
    keys = keys[:at] + [_WHOLE] * missing + keys[at + 1 :]
    words, numbers, strides = [], [], []
    for axis, (key, stride) in enumerate(zip(keys, ty.steps(), strict=True)):
        if not (isinstance(key, Aggregate) and key.kind == "slice"):
            words.append("at")
            numbers.append(_index(t, array, axis, key))
        elif key.ty == _WHOLE.ty:
            words.append("all")
            strides.append(stride)
        else:
            start, length, step = _slice(t, arrays.size(t, array, axis), *key.items)
            is_dense = isinstance(step, Constant) and step.low == 1
            words.append("range" if is_dense else "stepped")
            numbers += [to_index(t, each) for each in (start, length, step)]
            strides.append(stride if is_dense else None)
    if set(words) <= {"all"}:
        return array
    # A view stays contiguous if single indices on the outer axes lead to one run, with whole axes inside it.
    inner = list(dropwhile("at".__eq__, words if ty.layout == "C" else words[::-1]))
    is_contiguous = set(inner[:1]) <= {"all", "range"} and set(inner[1:]) <= {"all"}
    view = ty.view(ty.layout if is_contiguous else "A", strides)
    op = " ".join(["memref.subview", *words, *["all" for _ in ty.inner]]).replace("stepped", "range")
    return arrays.view_of(array, t.value(view, op, array, *numbers))


def _slice(t: Tape, size: Value, start: Value, stop: Value, step: Value) -> tuple[Value, Value, Value]:
    """The first index, the length and the step of a slice, which is clamped to the axis as in Python."""
    for part in (start, stop, step):
        if not (part.ty == types.none or is_integral(part.ty)):
            raise Refusal(f"a slice is made of integers, not {part.ty}")
    step = integer(1) if step.ty == types.none else ranges.clamp(t, step)
    ranges.require_step(t, step, _ZERO_STEP)
    down = is_negative(t, step)
    least = select(t, down, integer(-1), integer(0))
    most = choose(t, down, lambda: binary(t, "-", size, integer(1)), lambda: size)

    def bound(given: Value, if_down: Value, if_up: Value) -> Value:
        if given.ty == types.none:
            return select(t, down, if_down, if_up)
        given = ranges.clamp(t, given)
        wrapped = choose(t, is_negative(t, given), lambda: binary(t, "+", given, size), lambda: given)
        return extremum(t, "min", extremum(t, "max", wrapped, least), most)

    start, stop = bound(start, most, least), bound(stop, least, most)
    return extremum(t, "max", start, integer(0)), ranges.count(t, start, stop, step), step


def _tuple_item(t: Tape, items: tuple[Value, ...], key: Value, kind: str) -> Value:
    if isinstance(key, Aggregate) and key.kind == "slice":
        parts = [
            None if part.ty == types.none else constant_integer(part, "a tuple's slice") for part in key.items
        ]
        if parts[2] == 0:
            raise Refusal(_ZERO_STEP)
        return Aggregate(items[slice(*parts)], kind)
    if not is_integral(key.ty):
        raise Refusal(f"an index must be an integer, not {key.ty}")
    if not items or (isinstance(key, Constant) and not -len(items) <= key.low < len(items)):
        raise Refusal(f"this index is outside a tuple of {len(items)} items")
    if isinstance(key, Constant):
        return items[key.low]
    ty, size = unify_all("an item of this tuple", [each.ty for each in items]), integer(len(items))
    position = choose(t, is_negative(t, key), lambda: binary(t, "+", key, size), lambda: cast(t, key, int64))
    if key.low < -len(items) or key.high >= len(items):
        t.assert_(compare(t, "<", cast(t, position, uint64), size), "IndexError: tuple index out of range")
    result = items[-1]
    for at, each in enumerate(items[:-1]):
        result = _either(t, compare(t, "==", position, integer(at)), each, result)
    return cast(t, result, ty)


def _either(t: Tape, condition: Value, yes: Value, no: Value) -> Value:
    return choose(t, condition, lambda: yes, lambda: no)
