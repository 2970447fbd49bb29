"""A kernel pickles by value, with its code and its callees'. Importable modules and classes go by name."""

from __future__ import annotations

import functools
import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeAlias, cast

import cloudpickle

from kopt.cuda.compiler import Jitted
from kopt.cuda.compiler.model import extensions
from kopt.cuda.compiler.model.extensions import Overload
from kopt.cuda.devicearray import is_cuda_array

#: A function, one of its free names, and what that stood for when the kernel was compiled.
_Binding: TypeAlias = tuple[Callable[..., Any], str, Any]
#: An overload, after the function or the name of the attribute that it is for.
_Registration: TypeAlias = tuple[object, Overload]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes every function that a kernel reaches into the one pickle, since they may call each other."""

    def __init__(self, file: io.BytesIO, name: str, bindings: Sequence[_Binding]) -> None:
        super().__init__(file)
        self.name, self.bindings = name, bindings
        #: The overloads that the code so far may use, and that are yet to be written.
        self.pending: list[_Registration] = []
        self.seen: set[tuple[int | str, object]] = set()

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, type) and is_cuda_array(obj):
            # The other process would get a copy, and what the kernel wrote to it would be lost.
            message = f"cannot pickle '{self.name}', since a global that it uses holds a device array"
            raise pickle.PicklingError(f"{message}; pass that as an argument")
        if isinstance(obj, Jitted):
            function, declared, settings, is_device, frozen, *rest = cast(Any, obj).__getstate__()
            # The first compilation's values come last, and so count.
            fixed = {name: value for owner, name, value in reversed(self.bindings) if owner is function}
            state = _copy(function), declared, settings, is_device, fixed | (frozen or {}), *rest
            return object.__new__, (type(obj),), state
        reduced = super().reducer_override(obj)
        if isinstance(obj, FunctionType):
            self._note(obj, extensions.overloads_of(obj))
            for name in () if reduced is NotImplemented else _names(obj.__code__):
                self._note(name, extensions.members_named(name))
        return reduced

    def _note(self, target: object, overloads: list[Overload]) -> None:
        for overload in overloads:
            if (key := (target if isinstance(target, str) else id(target), overload.choose)) not in self.seen:
                self.seen.add(key)
                self.pending.append((target, overload))


def dumps(kernel: Any, bindings: Sequence[_Binding]) -> bytes:
    """The kernel, then each overload that it may use, and then `None`."""
    pickler = _Pickler(file := io.BytesIO(), kernel.__name__, bindings)
    pickler.dump(kernel)
    while pickler.pending:
        pickler.dump(pickler.pending.pop(0))
    pickler.dump(None)
    return file.getvalue()


@functools.lru_cache(maxsize=64)
def loads(data: bytes) -> Any:
    """A worker gets the kernel anew with each task, and should compile it once."""
    unpickler = pickle.Unpickler(io.BytesIO(data))
    kernel = unpickler.load()
    for target, overload in iter(unpickler.load, None):
        is_member = isinstance(target, str)
        known = extensions.members_named(target) if is_member else extensions.overloads_of(target)
        if any(_is_same(overload, other) for other in known):
            continue
        if is_member:
            extensions.MEMBERS[target].append(overload)
        else:
            extensions.FUNCTIONS[id(target)].append((target, overload))
    return kernel


def _is_same(first: Overload, second: Overload) -> bool:
    codes = [getattr(each.choose, "__code__", each.choose) for each in (first, second)]
    return codes[0] == codes[1] and first[1:] == second[1:]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _copy(function: FunctionType) -> FunctionType:
    """A function that no module holds, which therefore cannot be pickled by name."""
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
