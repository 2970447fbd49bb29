"""A device array's `gpu_data`: its memory, without a shape or a dtype."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

import kopt
from kopt.cuda.bytearrays import _within


class MemoryPointer:
    """The address of an array's first element. It keeps the memory alive, and equals others to that place."""

    def __init__(self, array: kopt.Array) -> None:
        self._array = array

    @property
    def device_pointer(self) -> int:
        return self._array.address

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.device_pointer)

    @property
    def size(self) -> int:
        """The bytes from the array's lowest element to the end of its highest."""
        array = self._array
        reach = sum((size - 1) * abs(step) for size, step in zip(array.shape, array.strides, strict=True))
        return reach + array.dtype.itemsize if array.size else 0

    def _view(self, shape: Sequence[int], strides: Sequence[int], dtype: np.dtype[Any]) -> kopt.Array:
        """One that would leave the allocation is refused."""
        return _within(self._array, dtype, 0, shape, strides)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MemoryPointer) and self._place() == other._place()

    def __hash__(self) -> int:
        return hash(self._place())

    def _place(self) -> tuple[kopt.Device, int]:
        return self._array.device, self._array._placement
