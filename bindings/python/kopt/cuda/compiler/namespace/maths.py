"""The `math` and `cmath` modules, and libdevice."""

from __future__ import annotations

import cmath
import math

from kopt import types
from kopt.cuda.compiler.model.kinds import Memref, is_integral
from kopt.cuda.compiler.model.registry import lowers, lowers_each
from kopt.cuda.compiler.model.rules import overloads, resolve
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import FALSE, TRUE, Aggregate, Constant, Value, integer
from kopt.cuda.compiler.namespace.builtin import absolute
from kopt.cuda.compiler.operations import arrays, cells, library, narrow
from kopt.cuda.compiler.operations.casts import cast, coerce, complex_parts, note_widening, select
from kopt.cuda.compiler.operations.operators import binary
from kopt.types import Type, boolean, float32, float64

_UNARY, _FLOATS, _COMPLEX = overloads("i8, u8, f4, f8"), overloads("f4, f8"), overloads("c8, c16")
_BINARY = {
    "atan2": overloads("i8 i8, u8 u8, f4 f4, f8 f8"),
    "hypot": overloads("i8 i8, u8 u8, f4 f4, f8 f8"),
    "pow": overloads("f4 f4, f8 f8, f4 i4, f8 i4"),
    "ldexp": overloads("f4 i4, f8 i4"),
}
_PAIRS, _COMPLEX_PAIRS = overloads("f4 f4, f8 f8"), overloads("c8 c8, c16 c16")
_KEEP_HALVES = (
    "ceil",
    "cos",
    "exp",
    "exp2",
    "fabs",
    "floor",
    "log",
    "log10",
    "log2",
    "sin",
    "sqrt",
    "tanh",
    "trunc",
)
_IN_COMPLEX_DIALECT = ("cos", "exp", "expm1", "log", "log1p", "sin", "sqrt", "tan", "tanh")
_OPS = {"fabs": "math.absf", "pow": "math.powf", "fmod": "arith.remf"}


@lowers_each(
    math,
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log10 log1p log2 "
    "sin sinh sqrt tan tanh trunc",
)
def function(name: str, t: Tape, x: Value) -> Value:
    if isinstance(x.ty, types.NarrowFloat):
        return narrow.as_float32(t, lambda wide: function(name, t, wide), x)
    if not (x.ty == types.float16 and name in _KEEP_HALVES):
        x = _as_float(t, name, x)
    return t.real(x.ty, _OPS.get(name, f"math.{name}"), x)


@lowers(math.log)
def _log(t: Tape, x: Value, base: Value | None = None) -> Value:
    return binary(t, "/", _log(t, x), _log(t, base)) if base else function("log", t, x)


@lowers_each(math, "gamma lgamma")
def _gamma(name: str, t: Tape, x: Value) -> Value:
    return _by_width(t, "tgamma" if name == "gamma" else name, _as_float(t, name, x))


@lowers_each(math, "degrees radians")
def rescale(name: str, t: Tape, x: Value) -> Value:
    x = _as_float(t, name, x)
    return binary(t, "*", x, cast(t, Constant(float64, getattr(math, name)(1)), x.ty))


@lowers_each(math, "isnan isinf isfinite")
def classify(name: str, t: Tape, x: Value) -> Value:
    if is_integral(x.ty):
        return TRUE if name == "isfinite" else FALSE
    return t.value(boolean, f"math.{name}", _as_float(t, name, x))


@lowers_each(math, "atan2 copysign fmod hypot ldexp nextafter pow remainder")
def function_of_two(name: str, t: Tape, x: Value, y: Value) -> Value:
    first, second = resolve(f"'{name}'", _BINARY.get(name, _PAIRS), [x, y])
    if is_integral(first):
        first = second = float64
    note_widening(t, first, x, y)
    x, y = cast(t, x, first), cast(t, y, second)
    if name in ("atan2", "copysign", "fmod", "pow") and first == second:
        return t.real(first, _OPS.get(name, f"math.{name}"), x, y)
    return _by_width(t, "powi" if name == "pow" else name, x, y)


@lowers(math.frexp)
def _frexp(t: Tape, x: Value) -> Value:
    return _by_width(t, "frexp", *coerce(t, "'frexp'", _FLOATS, [x]))


@lowers(math.modf)
def _modf(t: Tape, x: Value) -> Value:
    return _by_width(t, "modf", cast(t, x, float32 if x.ty == float32 else float64))


@lowers_each(cmath, "exp sqrt sin cos tan tanh sinh cosh asin acos atan asinh acosh atanh")
def complex_function(name: str, t: Tape, z: Value) -> Value:
    (z,) = coerce(t, f"'{name}'", _COMPLEX, [z])
    if name in _IN_COMPLEX_DIALECT:
        return t.real(z.ty, f"complex.{name}", z)
    return t.value(z.ty, f"kernel.cmath {name}", z)


@lowers(cmath.log10)
def _complex_log10(t: Tape, z: Value) -> Value:
    return complex_function("log10", t, *coerce(t, "'log10'", overloads("c16"), [z]))


@lowers(cmath.log)
def _complex_log(t: Tape, z: Value, base: Value | None = None) -> Value:
    if base is None:
        return complex_function("log", t, z)
    z, base = coerce(t, "'log'", _COMPLEX_PAIRS, [z, base])
    # A part of the quotient may cancel, which shows the rounding of the logarithms.
    working = z.ty if t.options.fastmath else types.complex128
    return cast(t, binary(t, "/", *[_complex_log(t, cast(t, each, working)) for each in (z, base)]), z.ty)


@lowers_each(cmath, "isnan isinf isfinite")
def classify_complex(name: str, t: Tape, z: Value) -> Value:
    real, imag = (
        classify(name, t, part) for part in complex_parts(t, *coerce(t, f"'{name}'", _COMPLEX, [z]))
    )
    return select(t, real, imag, FALSE) if name == "isfinite" else select(t, real, TRUE, imag)


@lowers(cmath.phase)
def _phase(t: Tape, z: Value) -> Value:
    real, imag = complex_parts(t, *coerce(t, "'phase'", _COMPLEX, [z]))
    return function_of_two("atan2", t, imag, real)


@lowers(cmath.polar)
def _polar(t: Tape, z: Value) -> Value:
    return Aggregate([absolute(t, *coerce(t, "'polar'", _COMPLEX, [z])), _phase(t, z)])


@lowers(cmath.rect)
def _rect(t: Tape, r: Value, phi: Value) -> Value:
    return t.program.call(t, library.rect, *coerce(t, "'rect'", _PAIRS, [r, phi]))


def call_libdevice(t: Tape, name: str, *given: Value) -> Value:
    """Calls `__nv_{name}`. What it gives through pointers follows its result, in a tuple."""
    from kopt.cuda.libdevice import _SIGNATURES

    inputs, result, outputs = _SIGNATURES[name]
    arguments = coerce(t, f"'{name}'", [inputs], given)
    slots = [scratch(t, ty) for ty in outputs]
    value = t.call_import(f"__nv_{name}", result, *arguments, *[arrays.address(t, slot) for slot in slots])
    if not slots:
        return value
    return Aggregate([value] * (result != types.none) + [cells.load(t, slot, [integer(0)]) for slot in slots])


def scratch(t: Tape, ty: Type) -> Value:
    """Room for one value that a function gives through a pointer."""
    slot = t.value(Memref(ty, "C", (1,), None), "kernel.local_array")
    # The simulator's checker does not see what a function writes.
    t.apply("memref.store", t.unset(ty), slot, t.constant(0, "index"))
    return slot


def _as_float(t: Tape, name: str, x: Value) -> Value:
    (ty,) = resolve(f"'{name}'", _UNARY, [x])
    return cast(t, x, float64 if is_integral(ty) else ty)


def _by_width(t: Tape, name: str, *arguments: Value) -> Value:
    return call_libdevice(t, f"{name}f" if arguments[0].ty == float32 else name, *arguments)
