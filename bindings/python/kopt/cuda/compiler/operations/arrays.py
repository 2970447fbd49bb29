"""Arrays: their sizes, views of them in another shape or type, and loops over their elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, is_integral
from kopt.cuda.compiler.model.tape import Block, Tape
from kopt.cuda.compiler.model.values import Aggregate, Constant, Dynamic, Ref, Value, integer, one_or_more
from kopt.cuda.compiler.operations.casts import cast, from_index, select, to_index
from kopt.cuda.compiler.operations.operators import binary, compare
from kopt.types import Opaque, Type, int64

# More than any address space holds, and little enough that sums of sizes evidently do not overflow.
_LARGEST = 1 << 56


def type_of(array: Value, what: str = "this") -> Memref:
    if not isinstance(array.ty, Memref):
        raise Refusal(f"{what} takes an array, not {array.ty}")
    return array.ty


def require_mutable(array: Value) -> None:
    if isinstance(array.ty, Memref) and not array.ty.mutable:
        raise Refusal("this array is read-only, as is any that is a global or in constant memory")


def as_dtype(value: Value) -> Type:
    """The element type that a type, a NumPy dtype, or anything that makes one stands for."""
    if not isinstance(value.ty, Opaque):
        raise Refusal(f"a dtype must be a type such as float32, not a value of type {value.ty}")
    named = value.ty.value
    try:
        return types.as_type(named) if types.is_type(named) else types.from_dtype(named)
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None


def table(t: Tape, contents: np.ndarray[Any, Any]) -> Value:
    """A copy of one of the host's arrays, in constant memory."""
    ty = Memref(types.from_dtype(contents.dtype), "C", contents.shape, None, readonly=True)
    (ref,) = t.produce(1, lambda b: [b.table(ty.spelling, contents.tobytes("C"))])
    t.program.origins[ref] = "constant"
    return Dynamic(ty, ref)


def size(t: Tape, array: Value, axis: int) -> Value:
    if (static := type_of(array).shape[axis]) is not None:
        return integer(static)
    return from_index(t, t.op(f"memref.dim {axis}", array), int64, 0, _LARGEST)


def shape(t: Tape, array: Value) -> list[Value]:
    return [size(t, array, axis) for axis in range(type_of(array).ndim)]


def strides(t: Tape, array: Value) -> list[Value]:
    """In words."""
    return [
        from_index(t, t.op(f"memref.stride {axis}", array), int64, -_LARGEST, _LARGEST)
        if step is None
        else integer(step)
        for axis, step in enumerate(type_of(array).steps())
    ]


def product(t: Tape, factors: Sequence[Value]) -> Value:
    return reduce(lambda a, b: binary(t, "*", a, b), factors) if factors else integer(1)


def item_size(dtype: Type) -> int:
    if not dtype.storage:
        raise Refusal(f"{dtype} has no size; use a number's type")
    return dtype.storage.size


def address(t: Tape, array: Value) -> Value:
    """A pointer to the first element."""
    ty = type_of(array, "'from_buffer'")
    zeros = [t.constant(0, "index")] * (ty.ndim + len(ty.inner))
    return t.value(types.CPointer(ty.dtype), "kernel.address_of", array, *zeros)


def base(array: Value) -> Ref:
    """The array that this one is known to be a view of, or else itself."""
    assert isinstance(array, Dynamic)
    return array.base or array.ref


def view_of(array: Value, view: Dynamic) -> Dynamic:
    view.base = base(array)
    return view


def restride(t: Tape, array: Value, layout: str, sizes: Sequence[Value], steps: Sequence[Value]) -> Value:
    """A view that starts at the same element."""
    return view_of(array, shaped(t, array, type_of(array), layout, sizes, steps))


def shaped(
    t: Tape, start: Value | Ref, like: Memref, layout: str, sizes: Sequence[Value], steps: Sequence[Value]
) -> Dynamic:
    ty = like.view(layout, [1 if isinstance(step, Constant) and step.low == 1 else None for step in steps])
    numbers = *sizes, *map(integer, ty.inner), *steps, *[integer(1) for _ in ty.inner]
    return t.value(ty, "memref.reinterpret_cast", start, *[to_index(t, number) for number in numbers])


def dense_steps(t: Tape, ty: Memref, sizes: Sequence[Value]) -> list[Value]:
    """The strides of an array of this shape in row-major order."""
    return [product(t, [*sizes[axis + 1 :], *map(integer, ty.inner)]) for axis in range(len(sizes))]


def transpose(t: Tape, array: Value, *axes: Value) -> Value:
    ty = type_of(array)
    order = [axis.low if isinstance(axis, Constant) else -1 for each in axes for axis in one_or_more(each)]
    if axes and sorted(order) != list(range(ty.ndim)):
        raise Refusal(f"'transpose' takes each axis from 0 to {ty.ndim - 1} once, as a constant")
    if ty.ndim < 2:
        return array
    order, sizes, steps = order or list(range(ty.ndim))[::-1], shape(t, array), strides(t, array)
    layout = "A" if axes else {"C": "F", "F": "C", "A": "A"}[ty.layout]
    return restride(t, array, layout, [sizes[axis] for axis in order], [steps[axis] for axis in order])


def reshape(t: Tape, array: Value, *new: Value) -> Value:
    if type_of(array).layout != "C":
        raise Refusal(f"only an array in row-major order can change shape, not {array.ty}")
    sizes = [size for each in new for size in one_or_more(each)]
    if not all(is_integral(size.ty) for size in sizes):
        raise Refusal("a shape is made of integers")
    sizes, total = [cast(t, size, int64) for size in sizes], product(t, shape(t, array))
    for axis, size in enumerate(sizes):
        if size.low <= -1 <= size.high:
            rest = binary(t, "//", total, product(t, sizes[:axis] + sizes[axis + 1 :]))
            sizes[axis] = select(t, compare(t, "==", size, integer(-1)), rest, size)
    for size in sizes:
        if size.low < 0:
            t.assert_(
                compare(t, ">=", size, integer(0)), "ValueError: only one size can be negative, and only -1"
            )
    require_equal(t, total, product(t, sizes), "cannot reshape {} elements into {}")
    return restride(t, array, "C", sizes, dense_steps(t, type_of(array), sizes))


def flatten(t: Tape, array: Value) -> Value:
    ty = type_of(array)
    if ty.ndim == 1:
        return array
    if ty.layout != "C":
        raise Refusal(f"only an array in row-major order can be flattened, not {ty}")
    return restride(t, array, "C", [product(t, shape(t, array))], [integer(ty.element.length or 1)])


def flat(t: Tape, array: Value) -> Value:
    """The elements in row-major order, to loop over or to subscript. They are a view if one can hold them."""
    ty = type_of(array)
    return flatten(t, array) if ty.layout == "C" or ty.ndim == 1 else Aggregate([array], "flat")


def unravel(t: Tape, position: Value, sizes: Sequence[Value]) -> list[Value]:
    """The indices of the element at a position in row-major order."""
    indices: list[Value] = []
    for size in sizes[:0:-1]:
        indices.insert(0, binary(t, "%", position, size))
        position = binary(t, "//", position, size)
    return [position, *indices] if sizes else []


def require_equal(t: Tape, first: Value, second: Value, message: str) -> None:
    """Fails now, or else at run time, unless two sizes are equal. They fill the message's two `{}`."""
    equal = compare(t, "==", first, second)
    if not isinstance(equal, Constant):
        t.assert_(equal, f"ValueError: {message}", to_index(t, first), to_index(t, second))
    elif not equal.value:
        raise Refusal(message.format(first.low, second.low))


def each_index(t: Tape, sizes: Sequence[Value], visit: Callable[[list[Value]], object]) -> None:
    """Records loops over every index of a shape, around what `visit` records."""
    if not sizes:
        visit([])
        return
    body: Block = []
    counter = Dynamic(int64, t.for_(integer(0), sizes[0], integer(1), body), (0, _LARGEST))
    with t.into(body):
        each_index(t, sizes[1:], lambda rest: visit([counter, *rest]))
