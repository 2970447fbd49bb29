"""What the extension asks of NumPy. It is imported on first use, since NumPy takes long to import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kopt._data import Diagnostic, InvalidError


def conform(values: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values` in that shape and type, refusing a narrower kind of number, or an integer out of range."""
    try:
        if isinstance(values, np.ndarray) and hasattr(values, "mask"):
            raise TypeError("they are masked; fill them first")
        values = np.asarray(values)
        if values.dtype.kind in "iu" and dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
            np.array([int(values.min(initial=0)), int(values.max(initial=0))], dtype)  # NumPy checks these.
            values = values.astype(dtype)
        values = values.astype(dtype, casting="same_kind", copy=not has_whole_strides(values))
        return np.broadcast_to(values, shape)
    except (OverflowError, TypeError, ValueError) as error:
        message = f"cannot write these values to an array of {dtype} with shape {shape}: {error}"
        raise InvalidError([Diagnostic("error", None, message)]) from None


def has_whole_strides(array: NDArray[Any]) -> bool:
    """Whether kopt can describe it. A field of a structured array may step by a part of an element."""
    return array.flags.forc or not any(stride % array.itemsize for stride in array.strides)
