"""A device function that is compiled alone, for other code to call."""

from __future__ import annotations

from collections.abc import Sequence

from kopt import build, types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.functions import Compiled, check_abi
from kopt.cuda.compiler.model.kinds import as_public
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import NONE, Aggregate, Constant, Dynamic, Ref, Value, integer
from kopt.cuda.compiler.operations import arrays, cells, indexing, views
from kopt.cuda.compiler.operations.casts import branch
from kopt.cuda.compiler.operations.operators import binary
from kopt.cuda.compiler.walk.program import Instance, Locating, Program, receive
from kopt.types import Type, int64, voidptr

# Numba's status for an optional result that is `None`.
_RETURNED_NONE = Constant(types.int32, -2)


def export(
    program: Program, args: Sequence[Type], declared: Type | None, abi: str, name: str | None
) -> Compiled:
    check_abi(abi)
    program.abi = abi
    source, t = program.entry, Tape(program, program.entry, program.options)
    pointer = Dynamic(voidptr, Ref())
    with Locating(t):
        given, parameters = receive(t, [*map(_as_passed, args)])
        arguments = [_received(t, value, ty) for value, ty in zip(given, args, strict=True)]
        result = program.call_source(t, source, arguments, {}, result=declared)
        if abi == "numba":
            parameters.insert(0, ("result", pointer.ty, pointer.ref))
            _deliver(t, pointer, result)
        elif isinstance(result.ty, types.Optional):
            raise Refusal("a function with C's ABI cannot return a value that may be None; declare its type")
        elif any(part.parts for part in result.ty.parts or ()):
            raise Refusal("a function with C's ABI returns a tuple as a struct, which holds only numbers")
        returned = NONE if abi == "numba" else result
        _require_numbers(returned.ty)
        t.result = returned.ty
        t.return_(returned)
    wrapper = Instance(name or source.name, {}, parameters, returned.ty)
    wrapper.tape = t

    def play(b: build.Builder) -> None:
        with b.function(wrapper.name, wrapper.spelled([]), t.results(), export=True) as (_, arguments):
            wrapper.play(b, arguments)

    return Compiled(program.build(play), wrapper.name, as_public(result.ty), tuple(program.links))


def _as_passed(ty: Type) -> Type:
    """Numba passes an array as its owner, parent, size, item size, data, shape and strides."""
    if isinstance(ty, types.Array):
        return types.Tuple([voidptr, voidptr, int64, int64, voidptr, *[types.UniTuple(int64, ty.ndim)] * 2])
    if isinstance(ty, types.Tuple):
        return ty.with_parts([*map(_as_passed, ty.types)])
    return voidptr if isinstance(ty, types.Record) else ty


def _received(t: Tape, value: Value, ty: Type) -> Value:
    if isinstance(ty, types.Record):
        return cells.load(t, views.at_pointer(t, value, ty, "C", []), [])
    if not isinstance(value, Aggregate) or not isinstance(ty, types.Array | types.Tuple):
        return value
    if isinstance(ty, types.Tuple):
        return Aggregate.like(ty, [_received(t, *pair) for pair in zip(value.items, ty.types, strict=True)])
    data, shape, strides = value.items[4:]
    assert isinstance(shape, Aggregate) and isinstance(strides, Aggregate) and ty.dtype.storage
    steps = [binary(t, "//", each, integer(ty.dtype.storage.word_size)) for each in strides.items]
    return views.at_pointer(t, data, ty.dtype, ty.layout, shape.items, steps if ty.layout == "A" else None)


def _deliver(t: Tape, pointer: Value, result: Value) -> None:
    if isinstance(result, Aggregate) and isinstance(result.ty, types.Optional):
        is_there, result = result.items
        branch(t, is_there, lambda: None, lambda: t.fail(t.ref(_RETURNED_NONE)))
    _require_numbers(result.ty)
    _store(t, pointer, result, 0)


def _store(t: Tape, pointer: Value, value: Value, at: int) -> int:
    """Stores a result `at` bytes past a pointer, as C lays out a struct, and gives where it ends."""
    alignment = max((types.alignment(leaf) for _, leaf in value.ty.leaves() if leaf.storage), default=8)
    at += -at % alignment
    if isinstance(value, Aggregate):
        for item in value.items:
            at = _store(t, pointer, item, at)
        return at + -at % alignment
    if value.ty == types.none:
        return at
    indexing.pointee(
        t, indexing.offset(t, pointer, value.ty, integer(at)) if at else pointer, value.ty
    ).store(value)
    return at + (arrays.item_size(value.ty) if value.ty.storage else 8)


def _require_numbers(ty: Type) -> None:
    if any(isinstance(leaf, types.Array) for _, leaf in ty.leaves()):
        raise Refusal(f"a function that is compiled alone returns numbers, tuples of them or None, not {ty}")
