"""The types of the host's values, and signatures in each of their spellings."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from kopt import types
from kopt.types import Signature, Type


def typeof(value: Any) -> Type:
    """The type that a kernel sees `value` as. An array has NumPy's attributes or the CUDA array interface."""
    match value:
        case np.generic():
            return types.from_dtype(value.dtype)
        case bool():
            return types.boolean
        case enum.Enum():
            return typeof(value.value)
        case int():
            if not types.int64.minval <= value <= types.uint64.maxval:
                raise TypeError(f"an integer of {value.bit_length()} bits does not fit 64 bits")
            return types.int64 if value <= types.int64.maxval else types.uint64
        case float():
            return types.float64
        case complex():
            return types.complex128
        case None:
            return types.none
        case tuple():
            return types.Tuple(map(typeof, value), getattr(value, "_fields", ()))
        case np.ndarray():
            return array_type(value.dtype, value.shape, value.strides)
    if (interface := getattr(value, "__cuda_array_interface__", None)) is not None:
        return array_type(interface["typestr"], interface["shape"], interface.get("strides"))
    if all(hasattr(value, name) for name in ("dtype", "shape", "strides")):
        return array_type(value.dtype, value.shape, value.strides)
    raise TypeError(
        f"a {type(value).__name__} is not supported; kernels take numbers, arrays and tuples of them"
    )


def array_type(dtype: Any, shape: Sequence[int], strides: Sequence[int] | None) -> types.Array:
    """The type of an array whose strides are in bytes, or `None` for row-major order."""
    element = types.from_dtype(dtype)
    if strides is None or 0 in shape or _is_dense(shape[::-1], strides[::-1], element.numpy.itemsize):
        return types.Array(element, len(shape), "C")
    return types.Array(element, len(shape), "F" if _is_dense(shape, strides, element.numpy.itemsize) else "A")


def parse_signature(sig: Any) -> Signature:
    """Reads `"void(float32[:])"`, `void(float32[:])` or `(float32[:],)`, in these types or in Numba's."""
    if isinstance(sig, str):
        try:
            sig = eval(sig, {"__builtins__": {}, "bool": types.boolean, **vars(types)})
        except (NameError, SyntaxError) as error:
            raise TypeError(f"{sig!r} is not a signature: {error}") from None
    if hasattr(sig, "return_type") and hasattr(sig, "args"):
        return Signature(sig.return_type, sig.args)
    if isinstance(sig, tuple | list):
        return Signature(None, sig)
    raise TypeError(f"{sig!r} is not a signature; write one as 'void(float32[:])' or (float32[:],)")


def _is_dense(shape: Sequence[int], strides: Sequence[int], expected: int) -> bool:
    for size, stride in zip(shape, strides, strict=True):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True
