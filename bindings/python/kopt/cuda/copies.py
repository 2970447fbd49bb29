"""Copies between arrays of any layouts."""

from __future__ import annotations

from typing import Any

import numpy as np

import kopt
from kopt import _native
from kopt._numpy import has_whole_strides
from kopt.cuda.bytearrays import ByteArray, bytes_of
from kopt.cuda.elements import host_bytes
from kopt.cuda.streams import AnyStream, explicit


def copy(source: Any, target: Any, stream: AnyStream) -> None:
    """The ends have one dtype, the source broadcasts to the target, and one end may be a NumPy array.

    A copy to or from the host waits, unless it has a stream and the host's memory is pinned.
    """
    if isinstance(source, ByteArray) or isinstance(target, ByteArray):
        return _copy_bytes(source, target, stream)
    if isinstance(source, np.ndarray):
        source = np.asarray(source) if has_whole_strides(source) else np.array(source)
    if not isinstance(target, np.ndarray):
        _native.copy(source, target, explicit(stream))
    elif has_whole_strides(target):
        _native.copy(source, np.asarray(target), explicit(stream))
    else:
        _native.copy(source, whole := np.empty_like(target, subok=False), explicit(stream))
        target[...] = whole


def _copy_bytes(source: Any, target: Any, stream: AnyStream) -> None:
    whole = np.empty_like(target, subok=False) if _has_other_fields(target) else target
    ends = [bytes_of(end) if isinstance(end, kopt.Array) else host_bytes(end) for end in (source, whole)]
    _native.copy(ends[0], ends[1], explicit(stream))
    if whole is not target:
        target[...] = whole


def _has_other_fields(array: object) -> bool:
    """Whether it may be a view such as `a[["x", "z"]]`, whose padding holds the fields that it leaves out."""
    if not isinstance(array, np.ndarray) or array.dtype.names is None:
        return False
    base = array.base
    while isinstance(base, np.ndarray):
        if base.dtype.names is not None and base.dtype != array.dtype:
            return True
        base = base.base
    return _has_gaps(array.dtype)


def _has_gaps(dtype: np.dtype[Any]) -> bool:
    """Whether a record has more padding than its alignment asks for."""
    fields = [(name, dtype[name]) for name in dtype.names or ()]
    return all(dtype != np.dtype(fields, align=align) for align in (False, True))
