"""The lowering of each function that the compiler knows, by the function's value rather than its name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias, TypeVar

from kopt.cuda.compiler.values import Value

#: Takes the tape, and then the call's arguments.
Lowering: TypeAlias = Callable[..., Value]
_L = TypeVar("_L", bound=Lowering)

FUNCTIONS: dict[object, Lowering] = {}
#: By the class of the receiver's type, and the name. The receiver is the first argument.
METHODS: dict[tuple[type, str], Lowering] = {}


def lowers(*functions: object) -> Callable[[_L], _L]:
    def register(lowering: _L) -> _L:
        FUNCTIONS.update(dict.fromkeys(functions, lowering))
        return lowering

    return register


def lowers_each(owner: object, names: str) -> Callable[[_L], _L]:
    """Registers one lowering for several of a module's functions. It takes the name before the tape."""

    def register(lowering: _L) -> _L:
        FUNCTIONS.update({getattr(owner, name): partial(lowering, name) for name in names.split()})
        return lowering

    return register
