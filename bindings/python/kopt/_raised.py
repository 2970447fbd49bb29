"""Gives a fault the class of the exception that the kernel raised.

A frontend reports `raise KeyError("lost")` as a failed assertion with the message `KeyError: lost`, so only
the name of the class comes back. It means the builtin of that name, or else each loaded class with it.
"""

import builtins
import functools
from typing import Any, TypeVar, cast

_E = TypeVar("_E", bound=Exception)

_ASSERTION = "assertion failed: "


def instance(fault: type[_E], message: str) -> _E | None:
    """One of both `fault` and the class that the message names, which is not initialised yet."""
    if not message.startswith(_ASSERTION):
        return None
    name = message.removeprefix(_ASSERTION).partition(":")[0]
    # A loop would take these for its end, and the fault would be lost.
    raised = [kind for kind in _named(name) if not issubclass(kind, StopIteration | StopAsyncIteration)]
    if not raised:
        return None
    try:
        both = _combined(cast(Any, fault), *raised)
        # The program's own `__new__` may take other arguments, so the nearest builtin makes the object.
        made: _E = next(kind for kind in _bases(both) if kind.__module__ == "builtins").__new__(both)
    except TypeError:
        return None  # One of the classes cannot be combined with others.
    return made


def _named(name: str) -> list[Any]:
    builtin = getattr(builtins, name, None)
    if isinstance(builtin, type) and issubclass(builtin, Exception):
        return [builtin]
    kinds: list[type] = [Exception]
    for kind in kinds:
        kinds += type.__subclasses__(kind)
    found = {kind: None for kind in kinds if kind.__name__ == name}
    return [
        kind for kind in found if not any(other is not kind and issubclass(other, kind) for other in found)
    ]


@functools.lru_cache(maxsize=64)
def _combined(fault: Any, *raised: Any) -> type:
    return type(fault.__name__, (fault, *raised), {"__module__": fault.__module__})


def _bases(kind: Any) -> list[Any]:
    """The chain of classes that decide how its instances are laid out."""
    return [kind, *_bases(kind.__base__)] if kind else []
