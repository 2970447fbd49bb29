"""The types of a launch's arguments, and which declared signature takes them."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

import kopt
from kopt import types
from kopt.cuda.arguments import typeof
from kopt.types import Type

Arguments: TypeAlias = tuple[Type, ...]


def type_of(obj: object) -> Type:
    """The type that a launch gives one argument. What it would refuse is a `kopt.InvalidError`."""
    try:
        return typeof(obj)
    except kopt.InvalidError as error:
        message = error.diagnostics[0].message.removeprefix("argument 0: ")
        raise kopt.InvalidError([kopt.Diagnostic("error", None, message)]) from None


def nearest(name: str, declared: Collection[Arguments], given: Arguments) -> Arguments:
    """The signature that a call in device code would take too, or else one with wider strings and times."""
    from kopt.cuda.compiler.errors import Refusal
    from kopt.cuda.compiler.model.rules import choose_signature

    try:
        return choose_signature(name, declared, given)
    except Refusal as refusal:
        narrowed = [_narrowed(each, given) for each in declared]
        with contextlib.suppress(Refusal):
            if narrowed.count(best := choose_signature(name, narrowed, given)) == 1:
                return list(declared)[narrowed.index(best)]
        raise TypeError(str(refusal)) from None


def _narrowed(declared: Arguments, given: Arguments) -> Arguments:
    """The declared types, with the given one for each string that is longer, or time whose unit is finer."""

    def narrow(target: Type, source: Type) -> Type:
        if isinstance(target, types.Tuple) and isinstance(source, types.Tuple):
            return target.with_parts(_narrowed(target.types, source.types))
        if isinstance(target, types.Text | types.Time) and isinstance(source, type(target)):
            return source if np.can_cast(source.numpy, target.numpy) else target
        return target

    return tuple(map(narrow, declared, given)) if len(declared) == len(given) else declared
