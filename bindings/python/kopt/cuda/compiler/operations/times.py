"""`datetime64` and `timedelta64`, with NumPy's units and its NaT, which acts as a NaN does."""

from __future__ import annotations

import math

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import is_integral
from kopt.cuda.compiler.model.registry import CASTS, OPERATORS, hook, lowers_each
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import FALSE, TRUE, Constant, Dynamic, Value, integer, time_constant
from kopt.cuda.compiler.operations import library
from kopt.cuda.compiler.operations.casts import cast, select, truth
from kopt.cuda.compiler.operations.operators import COMPARISONS, binary, compare, extremum, unary
from kopt.types import NPDatetime, NPTimedelta, Time, Type, float64, int64

_NAT = integer(library.NAT)
_UFUNCS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
}
_MONTHS = {"Y": 12, "M": 1}
_ATTOSECONDS = {unit: 1000**power for power, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}
_ATTOSECONDS |= {
    unit: 10**18 * seconds for unit, seconds in {"m": 60, "h": 3600, "D": 86400, "W": 604800}.items()
}


def is_nat(t: Tape, time: Value) -> Value:
    if not isinstance(time.ty, Time):
        raise refuse("'isnat'", time)
    return compare(t, "==", _count(time), _NAT)


@lowers_each(np, "datetime64 timedelta64")
def _make(name: str, t: Tape, *arguments: Value) -> Value:
    """From a count and a unit, or from constants such as "NaT"."""
    known = [each.value for each in arguments if isinstance(each, Constant) and not isinstance(each.ty, Time)]
    try:
        if len(known) == len(arguments):
            return time_constant(getattr(np, name)(*known))
        if len(known) == len(arguments) - 1 and (known or is_integral(arguments[0].ty)):
            return cast(t, arguments[0], types.from_dtype(name + "".join(f"[{unit}]" for unit in known)))
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None
    raise refuse(f"'{name}'", *arguments)


@hook(CASTS, Time)
def _convert(t: Tape, value: Value, ty: Type) -> Value | None:
    source = value.ty
    if isinstance(source, Time) and isinstance(ty, types.Scalar):
        return cast(t, _count(value), ty)
    if is_integral(source):
        return _as(cast(t, value, int64), ty)
    if not (isinstance(source, Time) and isinstance(ty, type(source))):
        return None
    return _as(select(t, is_nat(t, value), _NAT, _rescale(t, _count(value), source, ty)), ty)


@hook(OPERATORS, Time)
def _operate(t: Tape, symbol: str, *operands: Value) -> Value | None:
    if len(operands) == 1:
        return _unary(t, symbol, *operands)
    if not all(isinstance(each.ty, Time | types.Scalar) for each in operands):
        return None
    *inputs, result = _signature(symbol, *operands)
    a, b = (cast(t, each, ty) for each, ty in zip(operands, inputs, strict=True))
    x, y = (_count(each) if isinstance(each.ty, Time) else each for each in (a, b))
    missing = [is_nat(t, each) if isinstance(each.ty, Time) else FALSE for each in (a, b)]
    is_missing = binary(t, "|", *missing)
    x = select(t, missing[0], cast(t, FALSE, x.ty), x)
    if symbol in COMPARISONS:
        return select(t, is_missing, TRUE if symbol == "!=" else FALSE, compare(t, symbol, x, y))
    if symbol in ("min", "max"):
        return _as(select(t, is_missing, _NAT, extremum(t, symbol, x, y)), result)
    if result == float64:
        return select(t, is_missing, Constant(float64, np.nan), binary(t, "/", x, y))
    if result == int64:
        return select(t, is_missing, integer(0), binary(t, "//", x, y))
    if float64 in inputs:
        count = t.program.call(t, library.whole_time, binary(t, symbol.replace("//", "/"), x, y))
    elif symbol in ("/", "//"):
        count = t.program.call(t, library.divide_time, x, y)
    else:
        count = binary(t, symbol, x, y)
        count = select(t, truth(t, y), count, _NAT) if symbol == "%" else count
    return _as(select(t, is_missing, _NAT, count), result)


def _unary(t: Tape, symbol: str, a: Value) -> Value | None:
    count = _count(a)
    if symbol == "bool":
        return truth(t, count)
    if not isinstance(a.ty, NPTimedelta) or symbol not in ("+", "-", "abs"):
        return None
    return _as(t.value(int64, "math.absi", count) if symbol == "abs" else unary(t, symbol, count), a.ty)


def _signature(symbol: str, a: Value, b: Value) -> list[Type]:
    """The types of the operands and of the result, which are NumPy's."""
    dtypes = [each.ty.numpy for each in (a, b) if isinstance(each.ty, Time | types.Scalar)]
    ufunc = (
        np.less if symbol in COMPARISONS else np.maximum if symbol in ("min", "max") else _UFUNCS.get(symbol)
    )
    try:
        if ufunc:
            return [*map(types.from_dtype, ufunc.resolve_dtypes((dtypes[0], dtypes[1], None)))]
    except (TypeError, OverflowError):
        pass
    raise refuse(f"'{symbol}'", a, b)


def _rescale(t: Tape, count: Value, source: Time, ty: Time) -> Value:
    """A finer unit rounds down. A date goes between months and days by the calendar."""
    if not source.unit:
        return count
    if not ty.unit:
        raise Refusal(f"cannot convert {source} to {ty}")
    (old, was_months), (new, is_months) = _size(source), _size(ty)
    if was_months == is_months:
        return _scale(t, count, old, new)
    if not isinstance(source, NPDatetime):
        raise Refusal(f"cannot convert {source} to {ty}, since months differ in length")
    day = _ATTOSECONDS["D"]
    if was_months:
        return _scale(t, t.program.call(t, library.first_day, _scale(t, count, old, 1)), day, new)
    return _scale(t, t.program.call(t, library.month_of, _scale(t, count, old, day)), 1, new)


def _size(ty: Time) -> tuple[int, bool]:
    """A unit in attoseconds or in months, and whether it is the latter."""
    unit, count = np.datetime_data(ty.numpy)
    return count * (_MONTHS | _ATTOSECONDS)[unit], unit in _MONTHS


def _scale(t: Tape, count: Value, old: int, new: int) -> Value:
    old, new = old // math.gcd(old, new), new // math.gcd(old, new)
    if max(old, new) > int64.maxval:
        raise Refusal("these units of time are too far apart for 64 bits")
    return binary(t, "//", binary(t, "*", count, integer(old)), integer(new))


def _count(time: Value) -> Value:
    return _as(time, int64)


def _as(value: Value, ty: Type) -> Value:
    assert isinstance(value, Constant | Dynamic)
    return Constant(ty, value.value) if isinstance(value, Constant) else Dynamic(ty, value.ref)
