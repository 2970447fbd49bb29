"""Device arrays, and the functions that Numba keeps beside them."""

from __future__ import annotations

from typing import Any

import numpy as np

from kopt.cuda import omissions
from kopt.cuda.devicearray import DeviceNDArray as DeviceNDArray
from kopt.cuda.devicearray import DeviceRecord as DeviceRecord
from kopt.cuda.devicearray import device_array_like, is_cuda_array, to_device
from kopt.cuda.hostarray import MappedNDArray as MappedNDArray
from kopt.cuda.streams import AnyStream

DeviceNDArrayBase = DeviceNDArray
ManagedNDArray = MappedNDArray
from_array_like = device_array_like


def from_record_like(rec: Any, stream: AnyStream = 0) -> DeviceRecord:
    return DeviceRecord(rec.dtype, stream)


def auto_device(obj: Any, stream: AnyStream = 0, copy: bool = True) -> tuple[DeviceNDArray, bool]:
    """What `to_device` gives, and whether that is in new memory."""
    return to_device(obj, stream, copy), isinstance(obj, np.ndarray) or not is_cuda_array(obj)


def array_core(ary: Any) -> Any:
    """The view without the axes that only repeat an element, as those of a broadcast do."""
    repeats = [stride == 0 for stride in ary.strides]
    return ary[tuple(0 if each else slice(None) for each in repeats)] if any(repeats) and ary.size else ary


def is_contiguous(ary: Any) -> bool:
    """Whether it is in row-major order, but for such axes."""
    return bool(array_core(ary).flags["C_CONTIGUOUS"])


def is_cuda_ndarray(obj: object) -> bool:
    """Whether it is one of this interface's own arrays on a device."""
    return isinstance(obj, DeviceNDArray | MappedNDArray)


def __getattr__(name: str) -> Any:
    raise omissions.missing(f"module {__name__!r}", name)
