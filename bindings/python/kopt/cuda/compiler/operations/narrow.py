"""bfloat16 and the floats of 8 bits. Two of one type give that type; beside any other, one is a float32."""

from __future__ import annotations

from collections.abc import Callable

from kopt import types
from kopt.cuda.compiler.model.registry import CASTS, OPERATORS, hook
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Value
from kopt.cuda.compiler.operations.casts import cast, truth
from kopt.cuda.compiler.operations.operators import COMPARISONS, binary, compare, extremum, unary
from kopt.types import NarrowFloat, Type, bfloat16, float32

_NATIVE = {"+": "hadd", "-": "hsub", "*": "hmul", "/": "hdiv"}


def as_float32(t: Tape, compute: Callable[..., Value], *operands: Value) -> Value:
    """Computes with float32 in place of each narrow float. If all are alike, a float is rounded to that."""
    result = compute(*[cast(t, it, float32) if isinstance(it.ty, NarrowFloat) else it for it in operands])
    is_narrow = result.ty == float32 and len({each.ty for each in operands}) == 1
    return cast(t, result, operands[0].ty) if is_narrow else result


@hook(OPERATORS, NarrowFloat)
def _operate(t: Tape, symbol: str, *operands: Value) -> Value | None:
    if symbol == "len" or not all(isinstance(each.ty, NarrowFloat | types.Scalar) for each in operands):
        return None
    if symbol == "bool":
        return truth(t, cast(t, operands[0], float32))
    if symbol in _NATIVE and [each.ty for each in operands] == [bfloat16] * 2:
        return t.value(bfloat16, f"kernel.{_NATIVE[symbol]}", *operands)
    if symbol == "abs":
        return as_float32(t, lambda wide: t.value(float32, "math.absf", wide), *operands)
    of_two = compare if symbol in COMPARISONS else extremum if symbol in ("min", "max") else binary
    operator: Callable[..., Value] = unary if len(operands) == 1 else of_two
    return as_float32(t, lambda *wide: operator(t, symbol, *wide), *operands)


@hook(CASTS, NarrowFloat)
def _convert(t: Tape, value: Value, ty: Type) -> Value | None:
    source = value.ty
    if isinstance(source, NarrowFloat) and isinstance(ty, NarrowFloat | types.Scalar):
        return cast(t, t.value(float32, f"arith.extf {_format(source)}", value), ty)
    if not (isinstance(ty, NarrowFloat) and isinstance(source, types.Scalar)) or isinstance(
        source, types.Complex
    ):
        return None
    if ty == bfloat16 and isinstance(source, types.Integer) and source.bitwidth == 64:
        return t.value(ty, "arith.sitofp" if source.signed else "arith.uitofp", value)
    exact = float32 if source.bitwidth <= 16 or source == float32 else types.float64
    return t.value(ty, f"arith.truncf {_format(ty)}", cast(t, value, exact))


def _format(ty: NarrowFloat) -> str:
    return ty.mlir_name if ty.bitwidth == 8 else ""
