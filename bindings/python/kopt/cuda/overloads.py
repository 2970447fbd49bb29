"""The types of a launch's arguments, and which declared signature takes them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

import kopt
from kopt import types
from kopt.types import Type

Arguments: TypeAlias = tuple[Type, ...]

# One conversion that may lose something costs more than any number that cannot.
_EXACT, _SAFE, _LOSSY, _OTHER_KIND = 0, 1, 1e3, 1e6
_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def as_type(given: kopt.ArgumentType) -> Type:
    """A read-only array has the type of any other, since a launch refuses a kernel that may write to it."""
    match given:
        case kopt.NumberType():
            return _scalar(given.dtype)
        case kopt.ArrayType():
            return types.Array(_scalar(given.dtype), given.ndim, given.layout)
        case tuple():
            return types.Tuple(map(as_type, given), getattr(given, "_fields", ()))
    return types.none


def nearest(name: str, declared: Iterable[Arguments], given: Arguments) -> Arguments:
    """The first of the signatures that needs the least conversion."""
    costs = {wanted: _total(given, wanted) for wanted in declared}
    best = min(costs, key=costs.__getitem__)
    if costs[best] == math.inf:
        wanted = " or ".join(str(types.Signature(None, each)) for each in costs)
        raise TypeError(f"'{name}' takes {wanted}, not {types.Signature(None, given)}")
    return best


def _scalar(dtype: str) -> Type:
    if dtype == "bfloat16":
        raise TypeError("bfloat16 is not supported in Python kernels; pass float16 or float32")
    return types.from_dtype(dtype)


def _conversion(old: np.dtype[Any], new: np.dtype[Any]) -> float:
    """A number keeps its kind or takes a wider one, except that 0 and 1 serve as booleans."""
    steps = _KINDS[new.kind] - _KINDS[old.kind]
    if steps < 0 and _KINDS[old.kind] > _KINDS["i"]:
        return math.inf
    loss = _SAFE if np.can_cast(old, new) else _LOSSY
    return _OTHER_KIND * abs(steps) + loss + abs(new.itemsize - old.itemsize)


def _total(given: Sequence[Type], wanted: Sequence[Type]) -> float:
    return sum(map(_cost, given, wanted)) if len(given) == len(wanted) else math.inf


def _cost(given: Type, wanted: Type) -> float:
    if given == wanted:
        return _EXACT
    match given, wanted:
        case types.Scalar(), types.Scalar():
            return _conversion(given.numpy, wanted.numpy)
        case types.Array() as old, types.Array() as new if (old.dtype, old.ndim) == (new.dtype, new.ndim):
            return _EXACT if old.layout == new.layout else _SAFE if new.layout == "A" else math.inf
        case types.Tuple() as old, types.Tuple() as new:
            return _total(old.types, new.types)
        case types.Array() as array, types.CPointer() as pointer if pointer.dtype in (
            array.dtype,
            types.void,
        ):
            return _LOSSY
        case types.Integer(), types.CPointer():
            return _LOSSY
    return math.inf
