"""The types of a launch's arguments, and which declared signature takes them."""

from __future__ import annotations

from collections.abc import Collection
from typing import TypeAlias

import kopt
from kopt import types
from kopt.cuda.compiler.source import Refusal
from kopt.types import Type

Arguments: TypeAlias = tuple[Type, ...]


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


def nearest(name: str, declared: Collection[Arguments], given: Arguments) -> Arguments:
    """The signature that a call in device code would take too."""
    from kopt.cuda.compiler.rules import choose_signature

    try:
        return choose_signature(name, declared, given)
    except Refusal as refusal:
        raise TypeError(str(refusal)) from None


def _scalar(dtype: str) -> Type:
    if dtype == "bfloat16":
        raise TypeError("bfloat16 is not supported in Python kernels; pass float16 or float32")
    return types.from_dtype(dtype)
