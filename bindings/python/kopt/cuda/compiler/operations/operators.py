"""Arithmetic and comparisons. Integers carry their bounds along, which saves tests for signs and zeros."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import is_integral, is_signed
from kopt.cuda.compiler.model.registry import OPERATORS, ask
from kopt.cuda.compiler.model.rules import overloads, refuse, resolve, unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    FALSE,
    TRUE,
    Aggregate,
    Constant,
    Value,
    as_tuple,
    constant_integer,
    forbid_strings,
    is_member,
    may_be_none,
    unmixed,
)
from kopt.cuda.compiler.operations import conditions, library
from kopt.cuda.compiler.operations.casts import cast, in_type, note_widening, select, truth
from kopt.types import Type, boolean, float64, int64, uint64

_INTEGERS, _REALS, _COMPLEX = "i8 i8, i8 u8, u8 i8, u8 u8", "f4 f4, f8 f8", "c8 c8, c16 c16"
_OVERLOADS = {
    symbol: overloads(text)
    for symbols, text in {
        "+ - * /": f"{_INTEGERS}, {_REALS}, {_COMPLEX}",
        "// %": f"{_INTEGERS}, {_REALS}",
        "**": f"{_INTEGERS}, f4 i4, f4 i8, f4 u8, f8 i4, f8 i8, f8 u8, {_REALS}, {_COMPLEX}",
        "& | ^": f"b1 b1, {_INTEGERS}",
        "<< >>": _INTEGERS,
        "< <= > >=": _REALS,
        "== !=": f"{_REALS}, {_COMPLEX}",
    }.items()
    for symbol in symbols.split()
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_RESULTS: dict[tuple[str, str, str], Type] = {}
_HALF_PARTNERS = (types.float16, boolean, types.int8)
_MAX_REPEATED = 1024

# Each symbol's meaning on the host, and its ops for signed integers, unsigned ones and floats.
_OPS: dict[str, tuple[Callable[[Any, Any], Any], str, str, str]] = {
    "+": (operator.add, "addi", "addi", "add"),
    "-": (operator.sub, "subi", "subi", "sub"),
    "*": (operator.mul, "muli", "muli", "mul"),
    "/": (operator.truediv, "", "", "div"),
    "//": (operator.floordiv, "floordivsi", "divui", ""),
    "%": (operator.mod, "remsi", "remui", ""),
    "&": (operator.and_, "andi", "andi", ""),
    "|": (operator.or_, "ori", "ori", ""),
    "^": (operator.xor, "xori", "xori", ""),
    "<<": (operator.lshift, "shli", "shli", ""),
    ">>": (operator.rshift, "shrsi", "shrui", ""),
    "<": (operator.lt, "slt", "ult", "olt"),
    "<=": (operator.le, "sle", "ule", "ole"),
    ">": (operator.gt, "sgt", "ugt", "ogt"),
    ">=": (operator.ge, "sge", "uge", "oge"),
    "==": (operator.eq, "eq", "eq", "oeq"),
    "!=": (operator.ne, "ne", "ne", "une"),
}


def binary(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    if symbol == "+" and (left := as_tuple(a)) is not None and (right := as_tuple(b)) is not None:
        return Aggregate(left + right)
    if symbol == "*" and (as_tuple(a) is None) != (as_tuple(b) is None):
        return _repeated(b, a) if as_tuple(a) is None else _repeated(a, b)
    if result := ask(OPERATORS, (a.ty, b.ty), t, symbol, a, b):
        return result
    ty = _result(symbol, a, b)
    if symbol == "**" and is_integral(b.ty) and not isinstance(ty, types.Complex):
        return _integer_power(t, cast(t, a, ty), b)
    if symbol in ("/", "//", "%") and t.options.debug:
        t.assert_(truth(t, b), "ZeroDivisionError: division by zero")
    compute = partial(_integer if is_integral(ty) else _real, t, symbol)
    if symbol in ("+", "-", "*", "/"):
        result = in_type(t, ty, compute, a, b)
    else:
        note_widening(t, ty, a, b)
        result = compute(cast(t, a, ty), cast(t, b, ty))
    if a.literal and b.literal and isinstance(result, Constant):
        return Constant(ty, result.value, t.place)
    return result


def in_place(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """`a += b` and the like, which change an array and make anything else anew."""
    is_array = isinstance(a.ty, types.Array)
    return (is_array and ask(OPERATORS, (a.ty,), t, f"in place {symbol}", a, b)) or binary(t, symbol, a, b)


def unary(t: Tape, symbol: str, a: Value) -> Value:
    ty = a.ty
    if symbol != "not" and (own := ask(OPERATORS, (ty,), t, symbol, a)):
        return own
    if symbol == "not" or (symbol == "~" and ty == boolean):
        opposite = _integer(t, "^", truth(t, a), TRUE)
        if not isinstance(opposite, Constant):
            opposite.facts = {True: a.facts[False], False: a.facts[True]}
        return opposite
    if is_integral(ty):
        ty = int64 if is_signed(ty) or ty == boolean else uint64
    elif symbol == "~" or not isinstance(ty, types.Number):
        raise refuse(f"'{symbol}'", a)
    x = cast(t, a, ty)
    if symbol == "+":
        return x
    if is_integral(ty):
        result = _integer(t, "-", cast(t, Constant(int64, -(symbol == "~")), ty), x)
        if a.ty != boolean and not a.literal:  # It wraps at the operand's width, and only then widens.
            result = cast(t, cast(t, result, a.ty), ty)
    elif isinstance(x, Constant):
        result = Constant(ty, -x.value)
    else:
        result = t.real(ty, "arith.negf" if isinstance(ty, types.Float) else "complex.neg", x)
    return Constant(ty, result.value, t.place) if a.literal and isinstance(result, Constant) else result


def compare(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    fold, signed, unsigned, ordered = _OPS[symbol]
    a, b = unmixed(a), unmixed(b)
    if symbol in ("==", "!=") and (may_be_none(a) or may_be_none(b)):
        equal = _equal_optionals(t, a, b)
        return equal if symbol == "==" else unary(t, "not", equal)
    if symbol in ("==", "!=") and (is_member(a) or is_member(b)):
        if is_member(a) and is_member(b) and types.unify(a.ty, b.ty):
            return compare(t, symbol, a.items[0], b.items[0])
        return FALSE if symbol == "==" else TRUE
    if (left := as_tuple(a)) is not None and (right := as_tuple(b)) is not None:
        return _compare_tuples(t, symbol, left, right)
    if symbol in ("==", "!=") and all(isinstance(getattr(each, "value", 0), str | bytes) for each in (a, b)):
        return TRUE if fold(a.ty, b.ty) else FALSE
    if own := ask(OPERATORS, (a.ty, b.ty), t, symbol, a, b):
        return own
    if not (is_integral(a.ty) and is_integral(b.ty)):
        ty = _result(symbol, a, b)
        a, b = cast(t, a, ty), cast(t, b, ty)
    if isinstance(a, Constant) and isinstance(b, Constant):
        return TRUE if fold(a.value, b.value) else FALSE
    if isinstance(a.ty, types.Complex):
        return t.value(boolean, "complex.eq" if symbol == "==" else "complex.neq", a, b)
    if isinstance(a.ty, types.Float):
        return t.value(boolean, f"arith.cmpf {ordered}", a, b)
    ty = _holding(a, b)
    result: Value = t.value(
        boolean, f"arith.cmpi {signed if is_signed(ty) else unsigned}", cast(t, a, ty), cast(t, b, ty)
    )
    # No type holds both a negative number and every uint64, so the sign is tested apart.
    for value, sides in ((a, (-1, 0)), (b, (0, -1))):
        if ty == uint64 and value.low < 0:
            result = select(t, is_negative(t, value), TRUE if fold(*sides) else FALSE, result)
    if not isinstance(result, Constant):
        result.facts = conditions.of_comparison(symbol, a, b)
    return result


def is_negative(t: Tape, value: Value) -> Value:
    if value.low >= 0 or value.high < 0:
        return FALSE if value.low >= 0 else TRUE
    return t.value(boolean, "arith.cmpi slt", value, Constant(value.ty, 0))


def extremum(t: Tape, which: str, *values: Value) -> Value:
    """The `min` or the `max`, which ignores a NaN."""
    pick = min if which == "min" else max

    def pair(a: Value, b: Value) -> Value:
        if own := ask(OPERATORS, (a.ty, b.ty), t, which, a, b):
            return own
        if not all(is_integral(each.ty) or isinstance(each.ty, types.Float) for each in (a, b)):
            raise refuse(f"'{which}'", *values)
        ty = unify_all(f"the {which}", [a.ty, b.ty])
        if isinstance(ty, types.Float):
            return in_type(t, ty, lambda x, y: t.real(x.ty, f"arith.{which}numf", x, y), a, b)
        a, b = cast(t, a, ty), cast(t, b, ty)
        if a.high <= b.low or b.high <= a.low:
            return a if (a.high <= b.low) == (which == "min") else b
        bounds = pick(a.low, b.low), pick(a.high, b.high)
        return t.value(ty, f"arith.{which}{'si' if is_signed(ty) else 'ui'}", a, b, bounds=bounds)

    return reduce(pair, values)


def _result(symbol: str, a: Value, b: Value) -> Type:
    """The type that an operator works in."""
    if (key := (symbol, a.ty.name, b.ty.name)) not in _RESULTS:
        _RESULTS[key] = _resolve(symbol, a, b)
    return _RESULTS[key]


def _resolve(symbol: str, a: Value, b: Value) -> Type:
    forbid_strings(a, b)
    has_half_form = symbol in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")
    if has_half_form and types.float16 in (a.ty, b.ty) and a.ty in _HALF_PARTNERS and b.ty in _HALF_PARTNERS:
        return types.float16
    if symbol in ("&", "|", "^", "<<", ">>") and not (is_integral(a.ty) and is_integral(b.ty)):
        raise refuse(f"'{symbol}'", a, b)
    first, second = resolve(f"'{symbol}'", _OVERLOADS[symbol], (a, b))
    if not isinstance(first, types.Integer) or symbol in ("<<", ">>"):
        return first
    return float64 if symbol == "/" else first if first == second else int64


def _holding(a: Value, b: Value) -> Type:
    """The type to compare two integers in."""
    for ty in (a.ty, b.ty, types.int32, int64):
        if (
            isinstance(ty, types.Integer)
            and ty.minval <= min(a.low, b.low)
            and max(a.high, b.high) <= ty.maxval
        ):
            return ty
    return uint64


def _integer(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """An operator on two integers of its result's type."""
    ty, (fold, signed, unsigned, _) = a.ty, _OPS[symbol]
    if symbol in ("//", "%") and b.low <= 0 <= b.high:
        # As in Numba, a divisor of 0 gives 0.
        nonzero, zero = truth(t, b), Constant(ty, 0)
        return select(t, nonzero, _divide(t, symbol, a, select(t, nonzero, b, Constant(ty, 1))), zero)
    if symbol in ("<<", ">>") and (b.low < 0 or b.high > 63):
        return _long_shift(t, symbol, a, b)
    if isinstance(a, Constant) and isinstance(b, Constant):
        number = fold(a.value, b.value)
        return (TRUE if number else FALSE) if ty == boolean else cast(t, Constant(uint64, number % 2**64), ty)
    if symbol in ("//", "%"):
        return _divide(t, symbol, a, b)
    bounds = None
    if symbol in ("+", "-", "*", "<<", ">>"):
        corners = [fold(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        bounds = min(corners), max(corners)
    elif symbol == "&" and max(a.low, b.low) >= 0:
        bounds = 0, min(each.high for each in (a, b) if each.low >= 0)
    elif min(a.low, b.low) >= 0:
        bounds = 0, (1 << max(a.high, b.high).bit_length()) - 1
    return t.value(ty, f"arith.{signed if is_signed(ty) else unsigned}", a, b, bounds=bounds)


def _divide(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """Floored division, or its remainder, by a divisor that is not 0."""
    ty, (_, signed, unsigned, _) = a.ty, _OPS[symbol]
    bounds = None
    if b.low >= 0:
        least = max(b.low, 1)
        bounds = (0, b.high - 1) if symbol == "%" else (min(a.low // least, 0), max(a.high // least, 0))
    if a.low >= 0 and b.low >= 0:
        return t.value(ty, f"arith.{unsigned}", a, b, bounds=bounds)
    if symbol == "//":
        return t.value(ty, f"arith.{signed}", a, b, bounds=bounds)
    rest = t.value(ty, f"arith.{signed}", a, b)
    if b.low >= 0:
        wrong_sign = is_negative(t, rest)
    else:
        wrong_sign = select(t, truth(t, rest), is_negative(t, t.value(ty, "arith.xori", rest, b)), FALSE)
    return t.value(ty, "arith.select", wrong_sign, t.value(ty, "arith.addi", rest, b), rest, bounds=bounds)


def _long_shift(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """A shift that may be by 64 or more, which moves every bit out."""
    amount, most = cast(t, b, uint64), Constant(uint64, 63)
    if symbol == ">>" and is_signed(a.ty):
        return _integer(t, symbol, a, cast(t, extremum(t, "min", amount, most), a.ty))
    shifted = _integer(t, symbol, a, cast(t, _integer(t, "&", amount, most), a.ty))
    return select(t, compare(t, "<=", amount, most), shifted, Constant(a.ty, 0))


def _real(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """An operator on two floats, or two complex numbers, of its result's type."""
    ty, is_complex = a.ty, isinstance(a.ty, types.Complex)
    if symbol == "**":
        return t.real(ty, "complex.pow" if is_complex else "math.powf", a, b)
    if symbol in ("//", "%"):
        return t.program.call(t, library.floor_divide if symbol == "//" else library.modulo, a, b)
    fold, _, _, name = _OPS[symbol]
    if isinstance(a, Constant) and isinstance(b, Constant) and ty == float64 and b.value:
        return Constant(ty, fold(a.value, b.value))
    return t.real(ty, f"complex.{name}" if is_complex else f"arith.{name}f", a, b)


def _integer_power(t: Tape, base: Value, exponent: Value) -> Value:
    """A power by squaring, in the base's type."""
    is_float = isinstance(base.ty, types.Float)
    if (
        not isinstance(exponent, Constant)
        or abs(exponent.low) > 1 << 16
        or (exponent.low < 0 and not is_float)
    ):
        return t.program.call(t, library.float_power if is_float else library.integer_power, base, exponent)
    multiply, one = _real if is_float else _integer, cast(t, TRUE, base.ty)
    result, rest = one, abs(exponent.low)
    while rest:
        if rest & 1:
            result = base if result is one else multiply(t, "*", result, base)
        if rest := rest >> 1:
            base = multiply(t, "*", base, base)
    return _real(t, "/", one, result) if exponent.low < 0 else result


def _repeated(sequence: Value, times: Value) -> Value:
    items, count = as_tuple(sequence) or (), constant_integer(times, "what multiplies a tuple")
    if len(items) * count > _MAX_REPEATED:
        raise Refusal(f"'*' makes a tuple of at most {_MAX_REPEATED} items; use cuda.local.array")
    return Aggregate(items * count if items and count > 0 else ())


def _equal_optionals(t: Tape, a: Value, b: Value) -> Value:
    """`None` equals only itself."""
    (has_a, a), (has_b, b) = _presence(a), _presence(b)
    equal = FALSE if types.none in (a.ty, b.ty) else select(t, has_b, compare(t, "==", a, b), FALSE)
    return select(t, has_a, equal, unary(t, "not", has_b))


def _presence(value: Value) -> tuple[Value, ...]:
    """Whether a value is other than `None`, and what it is then."""
    if not may_be_none(value):
        return TRUE, value
    return value.items if isinstance(value, Aggregate) else (FALSE, value)


def _compare_tuples(t: Tape, symbol: str, left: tuple[Value, ...], right: tuple[Value, ...]) -> Value:
    """The first items that differ decide; if none do, the lengths."""
    result: Value = TRUE if _OPS[symbol][0](len(left), len(right)) else FALSE
    for a, b in reversed(list(zip(left, right, strict=False))):
        result = select(t, compare(t, "==", a, b), result, compare(t, symbol, a, b))
    return result
