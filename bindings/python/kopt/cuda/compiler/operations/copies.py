"""Assignments to every element of an array, from numbers and from arrays that may overlap it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Value,
    as_sequence,
    integer,
)
from kopt.cuda.compiler.operations import arrays, cells, library
from kopt.cuda.compiler.operations.casts import select
from kopt.cuda.compiler.operations.operators import binary, compare, unary
from kopt.types import int64


def fill(t: Tape, array: Value, source: Value) -> Value:
    items = as_sequence(source)
    if items is None or arrays.type_of(array).ndim != 1:
        assign(t, array, [source], lambda element: element)
        return NONE
    arrays.require_mutable(array)
    arrays.require_equal(
        t, integer(len(items)), arrays.size(t, array, 0), "cannot assign {} values to {} elements"
    )
    for at, item in enumerate(items):
        cells.store(t, array, [integer(at)], item)
    return NONE


def assign(
    t: Tape, target: Value, sources: Sequence[Value], compute: Callable[..., Value], is_fresh: bool = False
) -> None:
    """Sets each element to a function of the sources' elements, as they were before the first is set."""
    arrays.require_mutable(target)
    sizes = arrays.shape(t, target)
    inputs, backwards = (
        [_broadcast(t, each, sizes) for each in sources],
        FALSE if is_fresh else _direction(t, target, sources),
    )

    def visit(position: list[Value]) -> None:
        if backwards is not FALSE:
            position = [
                select(t, backwards, binary(t, "-", binary(t, "-", size, at), integer(1)), at)
                for size, at in zip(sizes, position, strict=True)
            ]
        cells.store(t, target, position, compute(*[each(position) for each in inputs]))

    arrays.each_index(t, sizes, visit)


def broadcast_shape(t: Tape, operands: Sequence[Value]) -> list[Value]:
    sizes: list[Value] = []
    for own in (arrays.shape(t, each) for each in operands if isinstance(each.ty, Memref)):
        shorter, sizes = sorted((sizes, own), key=len)
        for axis, size in enumerate(shorter, len(sizes) - len(shorter)):
            # A size other than 1 that is known now decides, so that the result can be a local array.
            size, other = sorted(
                (size, sizes[axis]), key=lambda each: isinstance(each, Constant), reverse=True
            )
            sizes[axis] = select(t, compare(t, "==", size, integer(1)), other, size)
    return sizes


def _broadcast(t: Tape, value: Value, sizes: Sequence[Value]) -> Callable[[Sequence[Value]], Value]:
    """Stretches an array or a number to a shape, as NumPy does, and gives the element at each index."""
    if not isinstance(value.ty, Memref):
        return lambda _: value
    if not (own := arrays.shape(t, value)):
        return _broadcast(t, cells.load(t, value, []), sizes)
    if len(own) > len(sizes):
        raise Refusal(f"cannot broadcast {len(own)} dimensions to {len(sizes)}")
    single = [compare(t, "==", each, integer(1)) for each in own]
    for each, is_single, wanted in zip(own, single, sizes[-len(own) :], strict=True):
        arrays.require_equal(
            t, select(t, is_single, wanted, each), wanted, "cannot broadcast a size of {} to {}"
        )

    def element(position: Sequence[Value]) -> Value:
        pairs = zip(single, position[-len(own) :], strict=True)
        return cells.load(t, value, [select(t, is_single, integer(0), each) for is_single, each in pairs])

    return element


def _direction(t: Tape, target: Value, sources: Sequence[Value]) -> Value:
    """Whether to go backwards, as `a[1:] = a[:-1]` must."""
    backwards: Value = FALSE
    forwards: Value = FALSE
    for source in filter(lambda each: _may_overlap(t, target, each), sources):
        start, other = (t.value(int64, "llvm.ptrtoint", arrays.address(t, each)) for each in (target, source))
        hazards = t.program.call(t, library.hazards, target, source, binary(t, "-", other, start))
        assert isinstance(hazards, Aggregate)
        backwards = select(t, backwards, TRUE, hazards.items[0])
        forwards = select(t, forwards, TRUE, hazards.items[1])
    if backwards is not FALSE:
        message = "ValueError: the target overlaps its source in a way that needs a copy; use a local array"
        t.assert_(unary(t, "not", select(t, backwards, forwards, FALSE)), message)
    return backwards


def _may_overlap(t: Tape, target: Value, source: Value) -> bool:
    if source is target or not (isinstance(source.ty, Memref) and source.ty.ndim):
        return False
    # Taking an array's address would keep it out of registers, or on the heap until its thread ends.
    first, second = arrays.base(target), arrays.base(source)
    origins = {t.program.origins.get(first), t.program.origins.get(second)}
    if "constant" in origins:
        return False
    if first is second or not origins & {"local", "heap"}:
        return True
    return None in origins and ("heap" in origins or (source.ty.local and arrays.type_of(target).local))
