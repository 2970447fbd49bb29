"""Sums, extremes and the like of an array's elements, which one thread computes alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from kopt import types
from kopt.cuda.compiler import arrays, library
from kopt.cuda.compiler.casts import cast, truth
from kopt.cuda.compiler.operators import binary, compare, extremum
from kopt.cuda.compiler.registry import FUNCTIONS, METHODS
from kopt.cuda.compiler.tape import Tape
from kopt.cuda.compiler.values import FALSE, TRUE, Memref, Value, integer


def fold(t: Tape, array: Value, start: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combines `start` with each element in turn, in the type that the first step gives."""
    key = object()
    with t.into([]):
        ty = combine(start, t.unset(arrays.type_of(array).dtype)).ty
    t.set(key, ty, cast(t, start, ty))

    def step(position: list[Value]) -> None:
        t.set(key, ty, combine(t.get(key, ty), arrays.load(t, array, position)))

    arrays.each_index(t, arrays.shape(t, array), step)
    return t.get(key, ty)


def extreme(which: str, t: Tape, array: Value, keeps_nan: bool = True) -> Value:
    first = arrays.load(t, _filled(t, which, array), [integer(0)] * arrays.type_of(array).ndim)
    if keeps_nan and isinstance(first.ty, types.Float):
        return fold(t, array, first, partial(t.real, first.ty, f"arith.{which}imumf"))
    return fold(t, array, first, partial(extremum, t, which))


def _accumulate(symbol: str, t: Tape, array: Value) -> Value:
    start = cast(t, integer(int(symbol == "*")), arrays.type_of(array).dtype)
    return fold(t, array, start, partial(binary, t, symbol))


def _quantify(symbol: str, t: Tape, array: Value) -> Value:
    return fold(t, array, TRUE if symbol == "&" else FALSE, lambda a, b: binary(t, symbol, a, truth(t, b)))


def _mean(t: Tape, array: Value) -> Value:
    return binary(t, "/", _accumulate("+", t, array), arrays.product(t, arrays.shape(t, array)))


def _position(which: str, t: Tape, array: Value) -> Value:
    elements = arrays.flat(t, _filled(t, f"arg{which}", array))
    return t.program.call(t, library.position_of_extreme, elements, TRUE if which == "max" else FALSE)


def _filled(t: Tape, name: str, array: Value) -> Value:
    size = arrays.product(t, arrays.shape(t, array))
    if size.low <= 0:
        t.assert_(compare(t, "!=", size, integer(0)), f"ValueError: an empty array has no {name}")
    return array


_FOLDS: dict[str, Callable[..., Value]] = {
    "sum": partial(_accumulate, "+"),
    "prod": partial(_accumulate, "*"),
    "all": partial(_quantify, "&"),
    "any": partial(_quantify, "|"),
    "mean": _mean,
    "min": lambda t, array: extreme("min", t, array),
    "max": lambda t, array: extreme("max", t, array),
    "argmin": partial(_position, "min"),
    "argmax": partial(_position, "max"),
}
FUNCTIONS.update({getattr(np, name): lowering for name, lowering in _FOLDS.items()})
METHODS.update({(Memref, name): lowering for name, lowering in _FOLDS.items()})
