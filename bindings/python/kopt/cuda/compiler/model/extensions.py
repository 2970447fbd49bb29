"""What users have added to the language, through `kopt.cuda.extending` or through an installed Numba.

Numba's registries and types are known by their attributes, and are only looked at if it has been imported.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from kopt import types
from kopt.cuda.compiler.model.kinds import as_public
from kopt.cuda.compiler.model.values import Constant, Value
from kopt.cuda.compiler.reader.frozen import freeze
from kopt.types import Type

# From the most specific.
_TARGETS = ("cuda", "gpu", "generic")
_BUILT_IN = ("numpy", "builtins", "math", "cmath", "_operator")
_REGISTRIES = ("numba.cuda.typing.templates", "numba.core.typing.templates")


class Overload(NamedTuple):
    """`choose` takes the arguments' types, and gives a function for them or `None`."""

    choose: Callable[..., Any]
    target: str = "generic"
    prefers_literals: bool = False
    is_numbas: bool = False
    #: For a method or an attribute: the type or the class of types that has it.
    owner: Any = None
    is_method: bool = False


class UserIntrinsic:
    """What `@intrinsic` gives."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        raise RuntimeError(
            f"'{self.function.__name__}' can be called only from a kernel or a device function"
        )


#: By the function's `id`, each with that function, which keeps the `id` its own.
FUNCTIONS: defaultdict[int, list[tuple[object, Overload]]] = defaultdict(list)
MEMBERS: defaultdict[str, list[Overload]] = defaultdict(list)


def overloads_of(function: object) -> list[Overload]:
    found = [each for _, each in FUNCTIONS.get(id(function), ())]
    for registry in _numbas_registries():
        for template in (
            it for key, ty in registry.globals if key is function for it in getattr(ty, "templates", ())
        ):
            # Numba's own for Python and NumPy rest on its internals.
            if not (_is_numbas(template) and _module_of(function) in _BUILT_IN):
                found += _adopt(template)
    return _by_target(found)


def members_named(name: str) -> list[Overload]:
    found = [*MEMBERS.get(name, ())]
    for registry in _numbas_registries():
        for template in registry.attributes:
            if getattr(template, "_attr", None) == name and not _is_numbas(template):
                found += _adopt(template, owner=template.key, is_method=template.is_method)
    return _by_target(found)


def is_owned(overload: Overload, value: Value) -> bool:
    owner = overload.owner
    if not isinstance(owner, type):
        return types.as_type(owner) == as_public(value.ty)
    return isinstance(as_public(value.ty) if issubclass(owner, Type) else numba_type(value.ty), owner)


def spellings(overload: Overload) -> Sequence[Callable[[Value], Any]]:
    """Ways to give it a value's type, to be tried in order. They are in the types that its code names."""
    named = freeze(overload.choose).values() if isinstance(overload.choose, FunctionType) else ()
    homes = {_home_of_types(each) for each in named} - {None}
    is_numbas = homes == {"numba"} if len(homes) == 1 else overload.is_numbas
    own: list[Callable[..., Any]] = [lambda value: as_public(value.ty), _literal]
    both = [lambda value, spell=spell: numba_type(spell(value)) for spell in own] if is_numbas else own
    return both[::-1] if overload.prefers_literals else both


def numba_type(ty: Type) -> Any:
    numba = sys.modules["numba"]
    theirs = numba.core.types
    match as_public(ty):
        case types.Literal() as literal:
            return theirs.literal(literal.literal_value)
        case types.Array() as array:
            return theirs.Array(numba_type(array.dtype), array.ndim, array.layout, readonly=not array.mutable)
        case types.Tuple() as items:
            return theirs.Tuple([*map(numba_type, items.types)])
        case types.Optional() as optional:
            return theirs.Optional(numba_type(optional.type))
        case types.CPointer() as pointer:
            return theirs.voidptr if pointer == types.voidptr else theirs.CPointer(numba_type(pointer.dtype))
        case types.Scalar() | types.NoneType() as plain:
            return getattr(theirs, plain.name.replace("bool", "boolean"))
        case types.Record() | types.Time() | types.Text() as stored:
            return numba.from_dtype(stored.numpy)
        case types.Opaque(value=Type() as dtype):
            return theirs.NumberClass(numba_type(dtype))
        case types.Opaque(value=host):
            return numba.typeof(host) if isinstance(host, str | type) else theirs.pyobject
    return theirs.pyobject


def _literal(value: Value) -> Type:
    if isinstance(value, Constant) and isinstance(value.value, str):
        return types.StringLiteral(value.value)
    return (
        types.IntegerLiteral(value.low)
        if isinstance(value, Constant) and value.ty == types.int64
        else as_public(value.ty)
    )


def _home_of_types(named: object) -> str | None:
    """Whose types this is one of, or a class or a module of."""
    if named is types or isinstance(named, Type) or (isinstance(named, type) and issubclass(named, Type)):
        return "kopt"
    is_theirs = isinstance(named, ModuleType) or hasattr(named, "is_precise")
    return "numba" if is_theirs and _module_of(named) == "numba" and "numba.core" in sys.modules else None


def _numbas_registries() -> Iterator[Any]:
    return filter(None, (getattr(sys.modules.get(name), "builtin_registry", None) for name in _REGISTRIES))


def _adopt(template: Any, **more: Any) -> list[Overload]:
    if not hasattr(template, "_overload_func"):
        return []
    target = getattr(template, "metadata", {}).get("target", "generic")
    return [
        Overload(template._overload_func, target, getattr(template, "prefer_literal", False), True, **more)
    ]


def _is_numbas(template: Any) -> bool:
    return _module_of(getattr(template, "_overload_func", template)) == "numba"


def _module_of(named: object) -> str:
    name = named.__name__ if isinstance(named, ModuleType) else getattr(named, "__module__", None) or "numpy"
    return str(name).partition(".")[0]


def _by_target(overloads: list[Overload]) -> list[Overload]:
    return [each for target in _TARGETS for each in overloads if each.target == target]
