"""NumPy's functions that make arrays. The dialect puts each in local memory, or else on the heap."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, as_public, is_integral
from kopt.cuda.compiler.model.registry import METHODS, lowers, lowers_each
from kopt.cuda.compiler.model.rules import refuse, unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    NONE,
    Aggregate,
    Constant,
    Dynamic,
    Value,
    as_sequence,
    integer,
    one_or_more,
    opaque,
)
from kopt.cuda.compiler.operations import arrays, cells, copies, ranges
from kopt.cuda.compiler.operations.casts import cast, to_index
from kopt.cuda.compiler.operations.operators import binary, compare, extremum
from kopt.types import Type, float64, int64


def allocate(t: Tape, dtype: Type, sizes: Sequence[Value]) -> Value:
    if not all(is_integral(size.ty) for size in sizes):
        raise Refusal("a shape is made of integers")
    for size in sizes:
        if size.low < 0:
            t.assert_(compare(t, ">=", size, integer(0)), "ValueError: negative dimensions are not allowed")
    shape = tuple(size.low if isinstance(size, Constant) and size.low >= 0 else None for size in sizes)
    unknown = [to_index(t, size) for size, known in zip(sizes, shape, strict=True) if known is None]
    array = t.value(Memref(dtype, "C", shape, None), "memref.alloc", *unknown)
    t.program.origins[array.ref] = "heap"
    return array


def mapped(t: Tape, operands: Sequence[Value], compute: Callable[..., Value]) -> Value:
    """A new array with a function of the operands' elements."""
    with t.into([]):
        first = [
            cells.load(t, it, [integer(0)] * it.ty.ndim) if isinstance(it.ty, Memref) else it
            for it in operands
        ]
        dtype = as_public(compute(*first).ty)
    result = allocate(t, dtype, copies.broadcast_shape(t, operands))
    copies.assign(t, result, operands, compute, is_fresh=True)
    return result


@lowers_each(np, "empty zeros ones")
def _uniform(name: str, t: Tape, shape: Value, dtype: Value = NONE) -> Value:
    array = allocate(t, _dtype(dtype, float64), as_sequence(shape) or one_or_more(shape))
    if name == "zeros" and (ty := arrays.type_of(array)).inner:
        words = Dynamic(Memref(ty.element.word, "C", (*ty.shape, *ty.inner), None), t.ref(array))
        copies.fill(t, words, integer(0))
    elif name != "empty":
        copies.fill(t, array, integer(int(name == "ones")))
    return array


@lowers_each(np, "empty_like zeros_like ones_like")
def _uniform_like(name: str, t: Tape, a: Value, dtype: Value = NONE) -> Value:
    element = opaque(_dtype(dtype, arrays.type_of(a, f"'{name}'").dtype))
    return _uniform(name.removesuffix("_like"), t, Aggregate(arrays.shape(t, a)), element)


@lowers(np.full)
def _full(t: Tape, shape: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    array = _uniform("empty", t, shape, opaque(_dtype(dtype, as_public(fill_value.ty))))
    copies.fill(t, array, fill_value)
    return array


@lowers(np.full_like)
def _full_like(t: Tape, a: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    element = opaque(_dtype(dtype, arrays.type_of(a, "'full_like'").dtype))
    return _full(t, Aggregate(arrays.shape(t, a)), fill_value, element)


@lowers(np.copy)
def _copy(t: Tape, a: Value) -> Value:
    arrays.type_of(a, "'copy'")
    return mapped(t, [a], lambda element: element)


def _astype(t: Tape, array: Value, dtype: Value) -> Value:
    return mapped(t, [array], lambda element: cast(t, element, arrays.as_dtype(dtype)))


@lowers(np.array)
def _array(t: Tape, object: Value, dtype: Value = NONE) -> Value:
    if isinstance(object.ty, Memref):
        return _copy(t, object) if dtype.ty == types.none else _astype(t, object, dtype)
    shape, items = list[int](), [object]
    while items and (rows := [row for each in items if (row := as_sequence(each)) is not None]):
        if len(rows) < len(items) or len({*map(len, rows)}) > 1:
            raise Refusal("the rows of an array must be of one length")
        shape, items = [*shape, len(rows[0])], [item for row in rows for item in row]
    element = _dtype(dtype, unify_all("an element", [each.ty for each in items] or [float64]))
    array = allocate(t, element, [*map(integer, shape)])
    for position, item in zip(np.ndindex(*shape), items, strict=True):
        cells.store(t, array, [*map(integer, position)], item)
    return array


@lowers(np.arange)
def _arange(t: Tape, *bounds: Value, dtype: Value = NONE) -> Value:
    if not 1 <= len(bounds) <= 3:
        raise refuse("'arange'", *bounds)
    ty = unify_all("an element", [int64, *[each.ty for each in bounds]])
    padded = (integer(0), *bounds, integer(1)) if len(bounds) == 1 else (*bounds, integer(1))[:3]
    start, stop, step = (cast(t, each, ty) for each in padded)
    t.assert_(compare(t, "!=", step, integer(0)), "ZeroDivisionError: the step of 'arange' is 0")
    if ty == int64:
        count = ranges.count(t, start, stop, step)
    else:
        steps = t.value(float64, "math.ceil", binary(t, "/", binary(t, "-", stop, start), step))
        count = extremum(t, "max", cast(t, steps, int64), integer(0))
    array = allocate(t, _dtype(dtype, ty), [count])
    arrays.each_index(
        t, [count], lambda at: cells.store(t, array, at, binary(t, "+", start, binary(t, "*", at[0], step)))
    )
    return array


def _dtype(given: Value, otherwise: Type) -> Type:
    return otherwise if given.ty == types.none else arrays.as_dtype(given)


METHODS.update(
    {
        (Memref, "copy"): _copy,
        (Memref, "astype"): _astype,
        (Memref, "flatten"): lambda t, array: arrays.flatten(t, _copy(t, array)),
    }
)
