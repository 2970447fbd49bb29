"""Assignments to every element of an array, from numbers and from arrays that may overlap it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kopt.cuda.compiler import arrays, library
from kopt.cuda.compiler.casts import cast, select, to_index
from kopt.cuda.compiler.operators import binary, compare, unary
from kopt.cuda.compiler.source import Refusal
from kopt.cuda.compiler.tape import Tape
from kopt.cuda.compiler.values import FALSE, NONE, TRUE, Aggregate, Memref, Value, as_tuple, integer
from kopt.types import int64


def fill(t: Tape, array: Value, source: Value) -> Value:
    items = as_tuple(source)
    if items is None or arrays.type_of(array).ndim != 1:
        assign(t, array, [source], lambda element: element)
        return NONE
    arrays.require_mutable(array)
    arrays.require_equal(
        t, integer(len(items)), arrays.size(t, array, 0), "cannot assign {} values to {} elements"
    )
    for at, item in enumerate(items):
        _store(t, array, [integer(at)], item)
    return NONE


def assign(t: Tape, target: Value, sources: Sequence[Value], compute: Callable[..., Value]) -> None:
    """Sets each element to a function of the sources' elements, as they were before the first is set."""
    arrays.require_mutable(target)
    sizes = arrays.shape(t, target)
    inputs, backwards = [_broadcast(t, each, sizes) for each in sources], _direction(t, target, sources)

    def visit(position: list[Value]) -> None:
        if backwards is not FALSE:
            position = [
                select(t, backwards, binary(t, "-", binary(t, "-", size, at), integer(1)), at)
                for size, at in zip(sizes, position, strict=True)
            ]
        _store(t, target, position, compute(*[each(position) for each in inputs]))

    arrays.each_index(t, sizes, visit)


def _store(t: Tape, array: Value, position: Sequence[Value], value: Value) -> None:
    indices = [to_index(t, at) for at in position]
    t.apply("memref.store", cast(t, value, arrays.type_of(array).dtype), array, *indices)


def _broadcast(t: Tape, value: Value, sizes: Sequence[Value]) -> Callable[[Sequence[Value]], Value]:
    """Stretches an array or a number to a shape, as NumPy does, and gives the element at each index."""
    if not isinstance(value.ty, Memref):
        return lambda _: value
    if not (own := arrays.shape(t, value)):
        return _broadcast(t, arrays.load(t, value, []), sizes)
    if len(own) > len(sizes):
        raise Refusal(f"cannot broadcast {len(own)} dimensions to {len(sizes)}")
    single = [compare(t, "==", each, integer(1)) for each in own]
    for each, is_single, wanted in zip(own, single, sizes[-len(own) :], strict=True):
        arrays.require_equal(
            t, select(t, is_single, wanted, each), wanted, "cannot broadcast a size of {} to {}"
        )

    def element(position: Sequence[Value]) -> Value:
        pairs = zip(single, position[-len(own) :], strict=True)
        return arrays.load(t, value, [select(t, is_single, integer(0), each) for is_single, each in pairs])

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
    if source is target or not (isinstance(source.ty, Memref) and source.ty.ndim and source.ty.mutable):
        return False
    # Taking a local array's address would keep it out of registers.
    first, second = arrays.base(target), arrays.base(source)
    if first in t.program.local_arrays:
        return second is first or (source.ty.local and second not in t.program.local_arrays)
    return second not in t.program.local_arrays or arrays.type_of(target).local
