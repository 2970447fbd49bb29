"""What each function does in device code, and what each family of types does that is its own.

A function is known by its value rather than its name, and a type by its class or a base of that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from typing import TypeAlias, TypeVar

from kopt.cuda.compiler.model.values import Value
from kopt.types import Array, Scalar, Text, Time, Type

#: Takes the tape, and then the call's arguments.
Lowering: TypeAlias = Callable[..., Value]
_L = TypeVar("_L", bound=Lowering)

FUNCTIONS: dict[object, Lowering] = {}
#: By the class of the receiver's type, and the name. The receiver is the first argument.
METHODS: dict[tuple[type, str], Lowering] = {}
ATTRIBUTES: dict[tuple[type, str], Lowering] = {}

#: One that gives `None` leaves the matter to the next. Numbers and tuples need none.
Hooks: TypeAlias = dict[type, Callable[..., "Value | None"]]
#: Each takes the tape, an operator's symbol (or `bool`, `len`, `abs`, `min` or `max`), and the operands.
OPERATORS: Hooks = {}
#: Each takes the tape, a value and a type, either of which is of its family.
CASTS: Hooks = {}
#: Each takes the tape, a value and the name of a field, for a family whose attributes depend on the type.
FIELDS: Hooks = {}
_H = TypeVar("_H", bound=Callable[..., "Value | None"])


@cache
def load_rare() -> None:
    """Registers what few kernels use, and so need not delay a first launch."""
    for name in ("operations.strings", "operations.times", "namespace.tiles", "namespace.ufuncs"):
        import_module(f"kopt.cuda.compiler.{name}")


def hook(hooks: Hooks, *families: type) -> Callable[[_H], _H]:
    def register(function: _H) -> _H:
        hooks.update(dict.fromkeys(families, function))
        return function

    return register


def ask(hooks: Hooks, given: Iterable[Type], *arguments: object) -> Value | None:
    """The first answer from the hook of one of the types."""
    for ty in given:
        if isinstance(ty, Scalar):
            continue
        if isinstance(ty, (Text, Time)) or (hooks is OPERATORS and isinstance(ty, Array)):
            load_rare()
        for family in type(ty).__mro__:
            if family in hooks and (answer := hooks[family](*arguments)):
                return answer
    return None


def member(table: dict[tuple[type, str], Lowering], ty: Type, name: str) -> Lowering | None:
    return next((table[family, name] for family in type(ty).__mro__ if (family, name) in table), None)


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
