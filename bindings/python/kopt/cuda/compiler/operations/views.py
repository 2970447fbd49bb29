"""Views of an array's bytes as another type: `view`, `real` and `imag`, and the fields of records."""

from __future__ import annotations

from collections.abc import Sequence

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Dynamic, Value, integer
from kopt.cuda.compiler.operations import arrays
from kopt.cuda.compiler.operations.operators import binary, compare
from kopt.types import Type, int64


def member(t: Tape, array: Value, dtype: Type, offset: int, shape: Sequence[int] = ()) -> Value:
    """The `dtype` that lies `offset` bytes into each element, or with a `shape`, the array of them there."""
    ty = arrays.type_of(array)
    start = ty.holding(dtype, None if _is_aligned(ty, dtype, offset) else _in_words(dtype, ty.element))
    own = [*map(integer, shape)]
    steps = [*_steps(t, array, start), *arrays.dense_steps(t, start, own)]
    return _view(t, array, offset, start, "A" if ty.ndim else "C", [*arrays.shape(t, array), *own], steps)


def part(name: str, t: Tape, array: Value) -> Value:
    """`real` or `imag`."""
    ty = arrays.type_of(array)
    if isinstance(ty.dtype, types.Complex):
        real = ty.dtype.underlying_float
        return member(t, array, real, arrays.item_size(real) * (name == "imag"))
    if not isinstance(ty.dtype, types.Scalar):
        raise Refusal(f"an array of {ty.dtype} has no '{name}'")
    if name == "real":
        return array
    zero = arrays.table(t, ty.dtype.numpy.type(0).reshape(1))
    return arrays.shaped(t, zero, arrays.type_of(zero), "A", arrays.shape(t, array), [integer(0)] * ty.ndim)


def retyped(t: Tape, array: Value, dtype: Value) -> Value:
    """`view`. Elements of another size change the length of the last axis."""
    ty, element = arrays.type_of(array), arrays.as_dtype(dtype)
    old, new = ty.element.size, arrays.item_size(element)
    if element.spelling == ty.dtype.spelling and not ty.inner and isinstance(array, Dynamic):
        same = Memref(element, ty.layout, ty.shape, ty.strides, not ty.mutable, ty.local)
        return arrays.view_of(array, Dynamic(same, array.ref))
    start, sizes = ty.holding(element), arrays.shape(t, array)
    steps = _steps(t, array, start, checked=ty.ndim - (old != new))
    if old != new:
        if not ty.ndim:
            raise Refusal("a view of an array of no dimensions must keep its element's size")
        is_dense = compare(t, "==", arrays.strides(t, array)[-1], integer(ty.element.length or 1))
        is_dense = binary(t, "|", is_dense, compare(t, "<=", sizes[-1], integer(1)))
        t.assert_(
            is_dense, "ValueError: to change the size of its elements, the last axis must be contiguous"
        )
        # Dynamic shared memory has any size, and a view takes what fits.
        is_exact = t.program.origins.get(arrays.base(array)) != "dynamic shared"
        sizes[-1] = _quotient(t, binary(t, "*", sizes[-1], integer(old)), new, is_exact, "the last axis")
        steps[-1] = integer(start.element.length or 1)
    if not _is_aligned(ty, element, 0):
        address = t.value(int64, "llvm.ptrtoint", arrays.address(t, array))
        _quotient(t, address, types.alignment(element), True, "the array's address")
    return _view(t, array, 0, start, ty.layout if old == new or ty.layout == "C" else "A", sizes, steps)


def at_pointer(
    t: Tape,
    pointer: Value,
    dtype: Type,
    layout: str,
    sizes: Sequence[Value],
    steps: Sequence[Value] | None = None,
) -> Value:
    """The array that starts at an address. It is dense unless it has `steps`."""
    ty, order = Memref(dtype, "C", (), None), -1 if layout == "F" else 1
    start = t.op("kernel.array_at", pointer, result=Memref(ty.element.word, "C", (), None).spelling)
    return arrays.shaped(
        t, start, ty, layout, sizes, steps or arrays.dense_steps(t, ty, sizes[::order])[::order]
    )


def _view(
    t: Tape, array: Value, offset: int, start: Memref, layout: str, sizes: list[Value], steps: list[Value]
) -> Value:
    word = start.holding(start.element.word).spelling
    first = t.op("kernel.reinterpret", array, t.constant(offset, "index"), result=word)
    return arrays.view_of(array, arrays.shaped(t, first, start, layout, sizes, steps))


def _steps(t: Tape, array: Value, start: Memref, checked: int = 0) -> list[Value]:
    """The array's strides in the words of another. So many of the first may not be whole numbers of those."""
    old, new = arrays.type_of(array).element.word_size, start.element.word_size
    if old % new == 0:
        return [binary(t, "*", step, integer(old // new)) for step in arrays.strides(t, array)]
    distances = [binary(t, "*", step, integer(old)) for step in arrays.strides(t, array)]
    return [_quotient(t, each, new, axis < checked, "a stride") for axis, each in enumerate(distances)]


def _quotient(t: Tape, size: Value, unit: int, is_exact: bool, what: str) -> Value:
    if is_exact and unit > 1:
        fits = compare(t, "==", binary(t, "%", size, integer(unit)), integer(0))
        t.assert_(fits, f"ValueError: this view needs {what} to be a multiple of {unit} bytes")
    return binary(t, "//", size, integer(unit))


def _is_aligned(ty: Memref, dtype: Type, offset: int) -> bool:
    """Whether a `dtype` there can be an element of MLIR's, whose strides count whole ones."""
    has = types.alignment(ty.dtype) if ty.element == ty.dtype.storage else ty.element.word_size
    assert dtype.storage
    needs = types.alignment(dtype)
    return not (has % needs or offset % needs or (ty.ndim and ty.element.size % dtype.storage.word_size))


def _in_words(dtype: Type, outer: types.Storage) -> types.Storage:
    return outer._replace(length=arrays.item_size(dtype) // outer.word_size)
