"""A kernel pickles by value, with its source and its callees'. Importable modules and classes go by name."""

from __future__ import annotations

import functools
import io
import pickle
from types import FunctionType
from typing import Any

import cloudpickle

from kopt.cuda.dispatcher import Dispatcher


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes every function that a kernel reaches into the one pickle, since they may call each other."""

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, Dispatcher):
            function, *rest = obj.__getstate__()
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
    # The other attributes of a wrapper may be those of a kernel, with its loaded code.
    vars(copy).update((name, value) for name, value in vars(function).items() if name == "_kopt_lines")
    return copy
