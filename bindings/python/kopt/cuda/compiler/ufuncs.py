"""NumPy's ufuncs, on numbers, or over arrays with an array for the result."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from kopt import types
from kopt.cuda.compiler import arrays, copies, library, maths
from kopt.cuda.compiler.builtin import absolute, conjugate
from kopt.cuda.compiler.casts import cast, complex_parts, truth
from kopt.cuda.compiler.operators import extremum, unary
from kopt.cuda.compiler.registry import FUNCTIONS, lowers_each
from kopt.cuda.compiler.rules import refuse
from kopt.cuda.compiler.source import Refusal
from kopt.cuda.compiler.tape import Tape
from kopt.cuda.compiler.values import Aggregate, Constant, Memref, Value, is_integral
from kopt.types import Type

_MATH = "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh exp log log2 log10 sqrt"
_REAL_MATH = "exp2 expm1 log1p cbrt fabs floor ceil trunc"
# fmt: off
_OPERATORS = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "floor_divide": operator.floordiv, "remainder": operator.mod, "power": operator.pow,
    "greater": operator.gt, "greater_equal": operator.ge, "less": operator.lt, "less_equal": operator.le,
    "equal": operator.eq, "not_equal": operator.ne, "invert": operator.invert, "negative": operator.neg,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor,
    "left_shift": operator.lshift, "right_shift": operator.rshift,
}
# fmt: on
_OTHERS = """arctan2 hypot copysign deg2rad radians rad2deg degrees isnan isinf isfinite absolute conjugate
    maximum minimum fmax fmin logical_and logical_or logical_xor logical_not"""


@lowers_each(np, " ".join([_MATH, _REAL_MATH, *_OPERATORS, _OTHERS]))
def _ufunc(name: str, t: Tape, *arguments: Value, out: Value | None = None) -> Value:
    count = getattr(np, name).nin
    if out is None and len(arguments) == count + 1:
        arguments, out = arguments[:-1], arguments[-1]
    if len(arguments) != count:
        raise refuse(f"'{name}'", *arguments)
    if out is None:
        if any(isinstance(each.ty, Memref) for each in arguments):
            raise Refusal(f"device code cannot allocate the result of '{name}'; pass an array for it")
        return _on_numbers(t, name, arguments)
    arrays.type_of(out, f"the output of '{name}'")
    copies.assign(t, out, arguments, lambda *numbers: _on_numbers(t, name, numbers))
    return out


def _on_numbers(t: Tape, name: str, arguments: Sequence[Value]) -> Value:
    *inputs, output = _loop(name, arguments)
    return cast(
        t, _compute(t, name, *[cast(t, each, ty) for each, ty in zip(arguments, inputs, strict=True)]), output
    )


def _loop(name: str, arguments: Sequence[Value]) -> list[Type]:
    """The ufunc's first loop that fits. As in Numba, an integer fits any float beside a float."""
    dtypes = [each.ty.numpy for each in arguments if isinstance(each.ty, types.Scalar)]
    is_mixed = any(dtype.kind in "fc" for dtype in dtypes)
    for loop in getattr(np, name).types if len(dtypes) == len(arguments) else ():
        codes = loop.replace("->", "")
        if set(codes) <= set("?bBhHiIlLqQfdFD") and all(
            np.can_cast(dtype, code) or (is_mixed and dtype.kind in "iu" and code in "fdFD")
            for dtype, code in zip(dtypes, codes, strict=False)
        ):
            return [types.from_dtype(code) for code in codes]
    raise refuse(f"'{name}'", *arguments)


def _compute(t: Tape, name: str, *operands: Value) -> Value:
    x, is_complex = operands[0], isinstance(operands[0].ty, types.Complex)
    if is_complex and name.startswith(("greater", "less")):
        operands = tuple(Aggregate(complex_parts(t, each)) for each in operands)
    if name in _OPERATORS:
        return FUNCTIONS[_OPERATORS[name]](t, *operands)
    match name:
        case "arctan2" | "hypot" | "copysign":
            return maths.function_of_two(name.replace("arc", "a"), t, *operands)
        case "deg2rad" | "radians" | "rad2deg" | "degrees":
            return maths.rescale("radians" if name in ("deg2rad", "radians") else "degrees", t, x)
        case "isnan" | "isinf" | "isfinite":
            return (maths.classify_complex if is_complex else maths.classify)(name, t, x)
        case "absolute":
            return absolute(t, x)
        case "conjugate":
            return conjugate(t, x)
        case "logical_not":
            return unary(t, "not", x)
        case "logical_and" | "logical_or" | "logical_xor":
            return FUNCTIONS[_OPERATORS[name.replace("logical", "bitwise")]](
                t, *[truth(t, each) for each in operands]
            )
        case "maximum" | "minimum" | "fmax" | "fmin" if is_complex:
            return t.program.call(
                t,
                library.complex_extremum,
                *operands,
                *[Constant(types.boolean, flag) for flag in ("max" in name, name[0] == "f")],
            )
        case "maximum" | "minimum" if isinstance(x.ty, types.Float):
            return t.real(x.ty, f"arith.{name}f", *operands)
        case "maximum" | "minimum" | "fmax" | "fmin":
            return extremum(t, "max" if "max" in name else "min", *operands)
    if is_integral(x.ty):
        return x
    return (maths.complex_function if is_complex else maths.function)(name.replace("arc", "a"), t, x)
