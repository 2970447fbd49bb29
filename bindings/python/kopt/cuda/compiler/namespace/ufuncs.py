"""NumPy's ufuncs, on numbers or on arrays, and the operators on arrays that stand for them."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from kopt import types
from kopt.cuda.compiler.model.kinds import Memref, is_integral
from kopt.cuda.compiler.model.registry import FUNCTIONS, OPERATORS, hook, lowers, lowers_each
from kopt.cuda.compiler.model.rules import refuse, unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Aggregate, Constant, Value
from kopt.cuda.compiler.namespace import allocation, maths
from kopt.cuda.compiler.namespace.builtin import absolute, conjugate
from kopt.cuda.compiler.operations import arrays, copies, library, narrow, times
from kopt.cuda.compiler.operations.casts import cast, choose, complex_parts, truth
from kopt.cuda.compiler.operations.operators import extremum, unary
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
    "left_shift": operator.lshift, "right_shift": operator.rshift, "positive": operator.pos,
}
_SYMBOLS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "remainder",
    "**": "power", ">": "greater", ">=": "greater_equal", "<": "less", "<=": "less_equal", "==": "equal",
    "!=": "not_equal", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "left_shift",
    ">>": "right_shift",
}
_UNARY_SYMBOLS = {"+": "positive", "-": "negative", "~": "invert", "abs": "absolute"}
# fmt: on
_OTHERS = """arctan2 hypot copysign deg2rad radians rad2deg degrees isnan isinf isfinite absolute conjugate
    maximum minimum fmax fmin logical_and logical_or logical_xor logical_not isnat"""


@lowers_each(np, " ".join([_MATH, _REAL_MATH, *_OPERATORS, _OTHERS]))
def _ufunc(name: str, t: Tape, *arguments: Value, out: Value | None = None) -> Value:
    count = getattr(np, name).nin
    if out is None and len(arguments) == count + 1:
        arguments, out = arguments[:-1], arguments[-1]
    if len(arguments) != count:
        raise refuse(f"'{name}'", *arguments)
    if out is None:
        if any(isinstance(each.ty, Memref) for each in arguments):
            return allocation.mapped(t, arguments, lambda *numbers: _on_numbers(t, name, numbers))
        return _on_numbers(t, name, arguments)
    arrays.type_of(out, f"the output of '{name}'")
    copies.assign(t, out, arguments, lambda *numbers: _on_numbers(t, name, numbers))
    return out


@hook(OPERATORS, Memref)
def _operate(t: Tape, symbol: str, *operands: Value) -> Value | None:
    plain = symbol.removeprefix("in place ")
    name = (_SYMBOLS if len(operands) == 2 else _UNARY_SYMBOLS).get(plain)
    return _ufunc(name, t, *operands, out=None if plain == symbol else operands[0]) if name else None


@lowers(np.where)
def _where(t: Tape, condition: Value, x: Value, y: Value) -> Value:
    def pick(test: Value, yes: Value, no: Value) -> Value:
        ty = unify_all("the result of 'where'", [yes.ty, no.ty])
        return choose(t, truth(t, test), lambda: cast(t, yes, ty), lambda: cast(t, no, ty))

    operands = condition, x, y
    return (
        allocation.mapped(t, operands, pick)
        if any(isinstance(it.ty, Memref) for it in operands)
        else pick(*operands)
    )


def _on_numbers(t: Tape, name: str, arguments: Sequence[Value]) -> Value:
    given = [each.ty for each in arguments]
    if any(isinstance(ty, types.NarrowFloat) for ty in given):
        return narrow.as_float32(t, lambda *wide: _on_numbers(t, name, wide), *arguments)
    if name == "isnat":
        return times.is_nat(t, *arguments)
    is_operator = name in _OPERATORS or name in ("absolute", "maximum", "minimum")
    if is_operator and any(isinstance(ty, types.Time | types.Text) for ty in given):
        return _compute(t, name, *arguments)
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
