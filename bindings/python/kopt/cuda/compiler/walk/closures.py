"""Functions that are defined in others, as values.

Such a value is the function's source, its defaults, and the variables that it captures. Those are read only
when it is called or leaves the function that made it, and then become arguments. They include those that the
functions among them capture in turn, so that functions can call each other.
"""

from __future__ import annotations

from collections.abc import Callable

from kopt.cuda.compiler.model.values import NONE, Aggregate, Constant, Value, kind_of, opaque
from kopt.cuda.compiler.reader.source import Source
from kopt.types import Opaque


def make(source: Source, defaults: Value, keyword_defaults: dict[str, Value]) -> Value:
    assert isinstance(defaults, Aggregate)
    named = dict(zip(source.positional[::-1], defaults.items[::-1], strict=False)) | keyword_defaults
    return Aggregate([opaque(source), _named(named), NONE], "function")


def parts(function: Aggregate) -> tuple[Source, dict[str, Value], dict[str, Value]]:
    """The source, the defaults, and the captured variables by their keys in the function's scope."""
    source, defaults, captured = function.items
    assert isinstance(source.ty, Opaque)
    return source.ty.value, _by_name(defaults), _by_name(captured)


def key(scope_of: Source | None, user: Source, name: str) -> str:
    """The key, in a function's scope, of the variable that `user` knows by this name."""
    owner = user.owner(name)
    assert owner
    return name if owner is scope_of else f"{name} of {owner.depth}"


def bind(current: Source, value: Value, variable: Callable[[str], Value | None]) -> Value:
    """Gives each function in the value the variables that it captures, as they are now."""
    if not isinstance(value, Aggregate) or not any(
        isinstance(each, Aggregate | Constant) for each in value.items
    ):
        return value
    if value.kind != "function":
        items = tuple(bind(current, item, variable) for item in value.items)
        return value if items == value.items else Aggregate.like(value.ty, items)
    source = parts(value)[0]
    # One that has been away and come back would miss what has been assigned since.
    if value.items[2] is not NONE and source.parent is not current:
        return value
    captured: dict[str, Value] = {}
    for user in (users := [source]):
        for name in filter(user.owner, user.code.co_freevars):
            own = key(None, user, name)
            if own not in captured and (found := variable(key(current, user, name))) is not None:
                captured[own] = found
                users += unbound(found)
    return Aggregate([*value.items[:2], _named(captured)], "function")


def unbound(value: Value) -> list[Source]:
    if not isinstance(value, Aggregate):
        return []
    if kind_of(value) == "function":
        return [parts(value)[0]] * (value.items[2] is NONE)
    return [source for item in value.items for source in unbound(item)]


def _named(values: dict[str, Value]) -> Value:
    return Aggregate(values.values(), fields=tuple(values))


def _by_name(values: Value) -> dict[str, Value]:
    return dict(zip(values.fields, values.items, strict=True)) if isinstance(values, Aggregate) else {}
