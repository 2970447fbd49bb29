"""The device namespace for moving and multiplying tiles: cache hints, asynchronous copies and matrices."""

from __future__ import annotations

from kopt import types
from kopt.cuda import intrinsics as cuda
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import is_integral
from kopt.cuda.compiler.model.registry import lowers, lowers_each
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    NONE,
    Aggregate,
    Ref,
    Value,
    constant_integer,
    one_or_more,
)
from kopt.cuda.compiler.operations import arrays, indexing, views
from kopt.cuda.compiler.operations.casts import cast
from kopt.types import bfloat16, float16, float32, float64, int8, int32, uint8

_HINTS = {
    "ca": "all",
    "wb": "all",
    "cg": "global",
    "cs": "streaming",
    "lu": "last_use",
    "cv": "volatile",
    "wt": "write_through",
}
#: The types of the sums that each type of factor can have.
_SUMS: dict[types.Type, tuple[types.Type, ...]] = {
    float16: (float16, float32),
    bfloat16: (float32,),
    float32: (float32,),
    float64: (float64,),
    int8: (int32,),
    uint8: (int32,),
}


class Fragment(types.Vector):
    """A lane's part of its warp's matrix of 16 by 16, which is the a, b or c of a @ b + c."""

    def __init__(self, role: str, dtype: types.Type) -> None:
        allowed = {ty for sums in _SUMS.values() for ty in sums} if role == "c" else set(_SUMS)
        if dtype not in allowed:
            names = ", ".join(sorted(map(str, allowed)))
            raise Refusal(f"matrix {role} holds one of {names}, not {dtype}")
        assert isinstance(dtype, types.Scalar | types.NarrowFloat)
        types.Type.__init__(self, f"matrix {role} of {dtype}")
        self.role, self.dtype, self.count = role, dtype, 16 * 16 // 32  # type: ignore[assignment]
        self.spelling = f"vector<{self.count}x{dtype.spelling}>"


def _element(t: Tape, name: str, array: Value, index: Value) -> tuple[types.Type, list[Value | Ref]]:
    """The type of an array's elements, and the operands that name one."""
    if isinstance(array.ty, types.CPointer) and is_integral(index.ty):
        pointer = indexing.advance(t, array, array.ty.dtype, index)
        array, index = views.at_pointer(t, pointer, array.ty.dtype, "C", []), Aggregate([])
    ty = arrays.type_of(array, f"cuda.{name}")
    if ty.inner:
        raise Refusal(f"cuda.{name} takes an array of numbers or vectors, not of {ty.dtype}")
    return ty.dtype, [array, *indexing.cell(t, array, one_or_more(index))]


@lowers_each(cuda, "ldca ldcg ldcs ldlu ldcv")
def _hinted_load(name: str, t: Tape, array: Value, i: Value) -> Value:
    dtype, element = _element(t, name, array, i)
    return t.value(dtype, f"kernel.hinted_load {_HINTS[name[2:]]}", *element)


@lowers_each(cuda, "stwb stcg stcs stwt")
def _hinted_store(name: str, t: Tape, array: Value, i: Value, value: Value) -> Value:
    dtype, element = _element(t, name, array, i)
    arrays.require_mutable(array)
    t.apply(f"kernel.hinted_store {_HINTS[name[2:]]}", cast(t, value, dtype), *element)
    return NONE


@lowers(cuda.pipeline.memcpy_async)
def _memcpy_async(
    t: Tape, target: Value, at: Value, source: Value, start: Value, count: Value = NONE
) -> Value:
    (wanted, to), (given, origin) = (
        _element(t, "pipeline.memcpy_async", *place) for place in ((target, at), (source, start))
    )
    if wanted != given:
        raise Refusal(f"cuda.pipeline.memcpy_async cannot copy {given} to an array of {wanted}")
    arrays.require_mutable(target)
    elements = 1 if count.ty == types.none else constant_integer(count, "the count of a copy")
    t.apply(f"kernel.async_copy count={elements}", *origin, *to)
    return NONE


@lowers(cuda.pipeline.commit)
def _commit(t: Tape) -> Value:
    t.apply("kernel.async_commit")
    return NONE


@lowers(cuda.pipeline.wait_prior)
def _wait_prior(t: Tape, pending: Value) -> Value:
    t.apply(f"kernel.async_wait pending={constant_integer(pending, 'the number of pending groups')}")
    return NONE


@lowers_each(cuda.matrix, "load_a load_b load_c")
def _load(name: str, t: Tape, array: Value, corner: Value) -> Value:
    dtype, element = _element(t, f"matrix.{name}", array, corner)
    return t.value(Fragment(name[-1], dtype), f"kernel.matrix_load {name[-1]}", *element)


@lowers(cuda.matrix.fill)
def _fill(t: Tape, value: Value) -> Value:
    return t.value(Fragment("c", value.ty), "vector.broadcast", value)


@lowers(cuda.matrix.multiply)
def _multiply(t: Tape, a: Value, b: Value, c: Value) -> Value:
    match a.ty, b.ty, c.ty:
        case Fragment(role="a", dtype=left), Fragment(role="b", dtype=right), Fragment(role="c", dtype=total):
            if _SUMS[left] == _SUMS[right] and total in _SUMS[left]:
                signs = f"unsigned_a={left == uint8} unsigned_b={right == uint8}".lower()
                return t.value(c.ty, f"kernel.matrix_multiply {signs}", a, b, c)
    raise refuse("cuda.matrix.multiply", a, b, c)


@lowers(cuda.matrix.store)
def _store(t: Tape, array: Value, corner: Value, c: Value) -> Value:
    dtype, element = _element(t, "matrix.store", array, corner)
    arrays.require_mutable(array)
    if c.ty != Fragment("c", dtype):
        raise refuse("cuda.matrix.store", array, corner, c)
    t.apply("kernel.matrix_store", c, *element)
    return NONE
