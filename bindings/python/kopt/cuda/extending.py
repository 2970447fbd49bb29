"""Adds functions, methods and attributes to the language of kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from kopt.cuda.compiler.model.extensions import FUNCTIONS, MEMBERS, Overload, UserIntrinsic

__all__ = ["intrinsic", "overload", "overload_attribute", "overload_method", "register_jitable"]

_F = TypeVar("_F", bound=Callable[..., Any])
_ON_LLVMLITE = (
    "lower_",
    "type_callable",
    "typeof_impl",
    "register_model",
    "models",
    "make_attribute",
    "core_",
)


def overload(func: object, *_: Any, **options: Any) -> Callable[[_F], _F]:
    """Gives `func` a meaning in kernels.

    The decorated function takes the arguments' types, and returns a function for them, or `None` to leave
    them to another overload. Of Numba's options, `target` and `prefer_literal` count.
    """

    def register(choose: _F) -> _F:
        FUNCTIONS[id(func)].append((func, _overload(choose, options)))
        return choose

    return register


def overload_method(typ: Any, attr: str, **options: Any) -> Callable[[_F], _F]:
    """The same for a method of a type, or of a class of types. The receiver is the first argument."""
    return _member(typ, attr, options, is_method=True)


def overload_attribute(typ: Any, attr: str, **options: Any) -> Callable[[_F], _F]:
    """The same for an attribute."""
    return _member(typ, attr, options, is_method=False)


def register_jitable(function: Any = None, /, **options: Any) -> Any:
    """Lets kernels call a plain function, which stays one on the host."""
    if function is None:
        return functools.partial(register_jitable, **options)
    overload(function, **options)(lambda *_, **__: function)
    return function


def intrinsic(function: Callable[..., Any]) -> Any:
    """Makes a function whose code is written with `kopt.build`.

    The decorated function takes the arguments' types. It returns `None` to refuse them, or else a signature
    and a function that takes the builder and the arguments, and returns the result. A tuple is its items.
    """
    return functools.update_wrapper(UserIntrinsic(function), function)


def _member(owner: Any, name: str, options: dict[str, Any], is_method: bool) -> Callable[[_F], _F]:
    def register(choose: _F) -> _F:
        MEMBERS[name].append(_overload(choose, options)._replace(owner=owner, is_method=is_method))
        return choose

    return register


def _overload(choose: Callable[..., Any], options: dict[str, Any]) -> Overload:
    return Overload(choose, options.get("target", "generic"), options.get("prefer_literal", False))


def __getattr__(name: str) -> Any:
    why = ", since that rests on llvmlite, which kopt does not use" * name.startswith(_ON_LLVMLITE)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{why}")
