"""Loads and stores of an array's elements, each of which is one of MLIR's or a run of words."""

from __future__ import annotations

from collections.abc import Sequence

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Reference, mlir
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Aggregate, Constant, Dynamic, Ref, Value, integer
from kopt.cuda.compiler.operations import arrays
from kopt.cuda.compiler.operations.casts import cast, complex_parts, to_index, truth, unwrap
from kopt.types import Type

# A record of more words is copied in a loop.
_MAX_UNROLLED = 16


def load(t: Tape, array: Value, position: Sequence[Value | Ref]) -> Value:
    """A record is not read, but referred to."""
    ty, indices = arrays.type_of(array), _indices(t, position)
    if not ty.inner:
        return t.value(ty.dtype, "memref.load", array, *indices)
    if not isinstance(ty.dtype, types.Record):
        return load_words(t, array, indices, 0, ty.dtype)
    if indices:
        view = t.value(ty.view("C", ()), f"memref.subview {'at ' * ty.ndim}all", array, *indices)
        array = arrays.view_of(array, view)
    return Aggregate.like(Reference(array.ty), [array])


def store(t: Tape, array: Value, position: Sequence[Value | Ref], value: Value) -> None:
    ty, indices = arrays.type_of(array), _indices(t, position)
    if not ty.inner:
        t.apply("memref.store", cast(t, value, ty.dtype), array, *indices)
    else:
        store_words(t, array, indices, 0, ty.dtype, unwrap(t, value))


def only(t: Tape, array: Value) -> Value:
    """The element of an array that has just one."""
    size = arrays.product(t, arrays.shape(t, array))
    arrays.require_equal(t, size, integer(1), "the array has {} elements, and 'item' takes {}")
    return load(t, array, [integer(0)] * arrays.type_of(array).ndim)


def load_words(t: Tape, array: Value, indices: Sequence[Ref], offset: int, ty: Type) -> Value:
    """The value that starts `offset` bytes into an element."""
    if parts := _parts(ty):
        values = [load_words(t, array, indices, offset + at, part) for at, part in parts]
        return Aggregate.like(ty, values) if ty.parts else t.value(ty, "complex.create", *values)
    word, size, _ = arrays.type_of(array).element
    bits: Value | None = None
    whole = _unsigned(ty)
    for at in range(0, arrays.item_size(ty), size):
        index = t.constant((offset + at) // size, "index")
        piece = cast(t, t.value(word, "memref.load", array, *indices, index), whole)
        if bits:
            piece = t.value(
                whole, "arith.ori", bits, t.value(whole, "arith.shli", piece, Constant(whole, 8 * at))
            )
        bits = piece
    assert bits
    return truth(t, bits) if ty == types.boolean else same_bits(t, bits, ty)


def store_words(t: Tape, array: Value, indices: Sequence[Ref], offset: int, ty: Type, value: Value) -> None:
    if isinstance(ty, types.Record):
        return _store_record(t, array, indices, offset, ty, value)
    value = cast(t, value, ty)
    if parts := _parts(ty):
        values = value.items if isinstance(value, Aggregate) else complex_parts(t, value)
        for (at, part), each in zip(parts, values, strict=True):
            store_words(t, array, indices, offset + at, part, each)
        return
    (word, size, _), whole = arrays.type_of(array).element, _unsigned(ty)
    bits = cast(t, value, whole) if ty == types.boolean else same_bits(t, value, whole)
    for at in range(0, arrays.item_size(ty), size):
        piece = t.value(whole, "arith.shrui", bits, Constant(whole, 8 * at)) if at else bits
        t.apply(
            "memref.store", cast(t, piece, word), array, *indices, t.constant((offset + at) // size, "index")
        )


def same_bits(t: Tape, value: Value, ty: Type) -> Value:
    """A number as another type of its size."""
    return Dynamic(ty, t.ref(value)) if mlir(ty) == mlir(value.ty) else t.value(ty, "arith.bitcast", value)


def _store_record(
    t: Tape, array: Value, indices: Sequence[Ref], offset: int, ty: types.Record, value: Value
) -> None:
    """Copies every byte, as a store of a C struct does."""
    if not (isinstance(value, Aggregate) and isinstance(value.ty, Reference) and value.ty.record == ty):
        raise Refusal(f"cannot convert {value.ty} to {ty}")
    (source,) = value.items
    own, theirs = arrays.type_of(array).element, arrays.type_of(source).element
    if own.word == theirs.word and not offset and ty.size > _MAX_UNROLLED * own.word_size:

        def copy(at: list[Value]) -> None:
            index = to_index(t, *at)
            t.apply("memref.store", t.value(own.word, "memref.load", source, index), array, *indices, index)

        return arrays.each_index(t, [integer(ty.size // own.word_size)], copy)
    wider, size, _ = max(own, theirs, key=lambda each: each.word_size)
    for at in range(0, ty.size, size):
        store_words(t, array, indices, offset + at, wider, load_words(t, source, [], at, wider))


def _parts(ty: Type) -> list[tuple[int, Type]]:
    """The numbers that a string or a complex number is stored as, each with its offset."""
    parts = (ty.underlying_float,) * 2 if isinstance(ty, types.Complex) else ty.parts or ()
    return [(position * arrays.item_size(part), part) for position, part in enumerate(parts)]


def _unsigned(ty: Type) -> Type:
    return types.as_type(types.from_dtype(f"u{arrays.item_size(ty)}"))


def _indices(t: Tape, position: Sequence[Value | Ref]) -> list[Ref]:
    return [each if isinstance(each, Ref) else to_index(t, each) for each in position]
