"""A kernel pickles by value, with its code and its callees'. Importable modules and classes go by name."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
from types import FunctionType
from typing import Any

import cloudpickle

from kopt.cuda.compiler import TypingError, freeze
from kopt.cuda.devicearray import is_cuda_array
from kopt.cuda.dispatcher import Dispatcher


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes every function that a kernel reaches into the one pickle, since they may call each other."""

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, Dispatcher):
            function, *rest = obj.__getstate__()
            # A function that cannot be compiled says so when it is launched.
            with contextlib.suppress(TypingError):
                _refuse_device_arrays(function, obj._frozen or freeze(function))
            return object.__new__, (Dispatcher,), (_copy(function), *rest)
        return super().reducer_override(obj)


def dumps(dispatcher: Dispatcher) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(dispatcher)
    return file.getvalue()


@functools.lru_cache(maxsize=64)
def loads(data: bytes) -> Any:
    """A worker gets the kernel anew with each task, and should compile it once."""
    return pickle.loads(data)


def _refuse_device_arrays(function: FunctionType, named: dict[str, Any]) -> None:
    """The other process would get a copy, and what the kernel wrote to it would be lost."""
    for name, value in named.items():
        if any(map(is_cuda_array, value if isinstance(value, tuple) else (value,))):
            raise pickle.PicklingError(
                f"cannot pickle '{function.__name__}', since its global '{name}' holds a device array; "
                "pass that as an argument"
            )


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
