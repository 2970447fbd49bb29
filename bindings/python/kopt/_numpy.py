"""What the extension asks of NumPy. It is imported on first use, since NumPy takes long to import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kopt._data import Diagnostic, InvalidError


def conform(values: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values` in that shape and type, refusing a cast to a narrower kind of number."""
    try:
        if type(values) is int and dtype.kind in "iu":
            values = np.array(values, dtype)
        return np.broadcast_to(np.asarray(values).astype(dtype, casting="same_kind", copy=False), shape)
    except (OverflowError, TypeError, ValueError) as error:
        message = f"cannot write these values to an array of {dtype} with shape {shape}: {error}"
        raise InvalidError([Diagnostic("error", None, message)]) from None
