"""Copies between arrays of any layouts."""

from __future__ import annotations

from typing import Any

import numpy as np

from kopt import _native
from kopt._numpy import has_whole_strides
from kopt.cuda.streams import AnyStream, explicit


def copy(source: Any, target: Any, stream: AnyStream) -> None:
    """The ends have one dtype, the source broadcasts to the target, and one end may be a NumPy array.

    A copy to or from the host waits, unless it has a stream and the host's memory is pinned.
    """
    if isinstance(source, np.ndarray):
        source = np.asarray(source) if has_whole_strides(source) else np.array(source)
    if not isinstance(target, np.ndarray):
        _native.copy(source, target, explicit(stream))
    elif has_whole_strides(target):
        _native.copy(source, np.asarray(target), explicit(stream))
    else:
        _native.copy(source, whole := np.empty_like(target, subok=False), explicit(stream))
        target[...] = whole
