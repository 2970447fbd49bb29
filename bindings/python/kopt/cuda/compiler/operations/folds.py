"""Sums, extremes and the like of an array's elements, which one thread computes alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from kopt import types
from kopt.cuda.compiler.model.kinds import Memref
from kopt.cuda.compiler.model.registry import FUNCTIONS, METHODS, lowers_each
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import FALSE, TRUE, Aggregate, Value, integer
from kopt.cuda.compiler.operations import arrays, cells, library
from kopt.cuda.compiler.operations.casts import cast, truth
from kopt.cuda.compiler.operations.operators import binary, compare, extremum


def fold(t: Tape, array: Value, start: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combines `start` with each element in turn, in the type that the first step gives."""
    key = object()
    with t.into([]):
        ty = combine(start, t.unset(arrays.type_of(array).dtype)).ty
    t.set(key, ty, cast(t, start, ty))

    def step(position: list[Value]) -> None:
        t.set(key, ty, combine(t.get(key, ty), cells.load(t, array, position)))

    arrays.each_index(t, arrays.shape(t, array), step)
    return t.get(key, ty)


def extreme(which: str, t: Tape, array: Value, keeps_nan: bool = True) -> Value:
    first = cells.load(t, _filled(t, which, array), [integer(0)] * arrays.type_of(array).ndim)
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


def _moment(name: str, t: Tape, array: Value) -> Value:
    arrays.type_of(array, f"'{name}'")
    moments = t.program.call(t, library.moments, array, TRUE if name.startswith("nan") else FALSE)
    assert isinstance(moments, Aggregate)
    mean, variance = moments.items
    return (
        mean
        if name == "nanmean"
        else variance
        if name.endswith("var")
        else t.real(variance.ty, "math.sqrt", variance)
    )


@lowers_each(np, "count_nonzero nansum nanprod")
def _in_python(name: str, t: Tape, a: Value) -> Value:
    arrays.type_of(a, f"'{name}'")
    return t.program.call(t, getattr(library, name), a)


@lowers_each(np, "nanmin nanmax")
def _extreme_number(name: str, t: Tape, a: Value) -> Value:
    return extreme(name[3:], t, a, keeps_nan=False)


lowers_each(np, "nanmean nanvar nanstd")(_moment)

_FOLDS: dict[str, Callable[..., Value]] = {
    "sum": partial(_accumulate, "+"),
    "prod": partial(_accumulate, "*"),
    "all": partial(_quantify, "&"),
    "any": partial(_quantify, "|"),
    "mean": _mean,
    "var": partial(_moment, "var"),
    "std": partial(_moment, "std"),
    "min": lambda t, array: extreme("min", t, array),
    "max": lambda t, array: extreme("max", t, array),
    "argmin": partial(_position, "min"),
    "argmax": partial(_position, "max"),
}
FUNCTIONS.update({getattr(np, name): lowering for name, lowering in _FOLDS.items()})
FUNCTIONS.update({np.amin: _FOLDS["min"], np.amax: _FOLDS["max"]})
METHODS.update({(Memref, name): lowering for name, lowering in _FOLDS.items()})
