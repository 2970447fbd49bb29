"""A kernel pickles by value, with its source and all that it names, so a worker needs none of its files."""

from __future__ import annotations

import functools
import io
import pickle
from typing import Any

import cloudpickle

from kopt.cuda.dispatcher import Dispatcher


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes every function that a kernel reaches into the one pickle, since they may call each other."""

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, Dispatcher):
            return object.__new__, (Dispatcher,), obj.__getstate__()
        return super().reducer_override(obj)


def dumps(dispatcher: Dispatcher) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(dispatcher)
    return file.getvalue()


@functools.lru_cache(maxsize=64)
def loads(data: bytes) -> Any:
    """A worker gets the kernel anew with each task, and should compile it once."""
    return pickle.loads(data)
