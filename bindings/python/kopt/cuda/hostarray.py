"""NumPy arrays in memory that the driver has allocated: pinned, mapped or managed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt import _native
from kopt.cuda.bytearrays import bytes_of, zeros
from kopt.cuda.devices import get_current_device
from kopt.cuda.elements import as_dtype, host_bytes
from kopt.cuda.streams import AnyStream

__all__ = [
    "managed_array",
    "mapped_array",
    "mapped_array_like",
    "pinned",
    "pinned_array",
    "pinned_array_like",
]

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Order: TypeAlias = Literal["C", "F"]
Strides: TypeAlias = Sequence[int] | None


class MappedNDArray(np.ndarray[Any, Any]):
    """A NumPy array that kernels use in place. What NumPy computes from one is in ordinary memory."""

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if (owner := _owner(self)) is None or not owner.device.is_gpu:
            raise AttributeError("a GPU cannot reach this array")
        return {**self.__array_interface__, "version": 3, "stream": None}

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: AnyStream = 0) -> NDArray[Any]:
        """Waits for the device, and copies into `ary`, or a new array."""
        self._wait()
        ary = np.empty_like(self, subok=False) if ary is None else ary
        np.copyto(ary, self, casting="no")
        return ary

    def copy_to_device(self, ary: Any, stream: AnyStream = 0) -> None:
        """Waits for the device, and overwrites this array."""
        self._wait()
        np.copyto(self, np.asarray(ary), casting="no")

    def _wait(self) -> None:
        if (owner := _owner(self)) is not None:
            owner.device.synchronize()


def pinned_array(
    shape: Shape, dtype: Any = np.float64, strides: Strides = None, order: Order = "C"
) -> NDArray[Any]:
    """Zeros in locked memory, which a copy on a stream does not wait for."""
    return _in_place(allocate(shape, dtype, strides, order, "pinned"))


def mapped_array(
    shape: Shape,
    dtype: Any = np.float64,
    strides: Strides = None,
    order: Order = "C",
    stream: AnyStream = 0,
    portable: bool = False,
    wc: bool = False,
) -> NDArray[Any]:
    """Zeros in locked memory, which kernels reach over the bus."""
    return pinned_array(shape, dtype, strides, order).view(MappedNDArray)


def managed_array(
    shape: Shape,
    dtype: Any = np.float64,
    strides: Strides = None,
    order: Order = "C",
    stream: AnyStream = 0,
    attach_global: bool = True,
) -> NDArray[Any]:
    """Zeros that move to whichever of the host and the GPU touches them."""
    return _in_place(allocate(shape, dtype, strides, order, "managed")).view(MappedNDArray)


def pinned_array_like(ary: Any) -> NDArray[Any]:
    return pinned_array(ary.shape, ary.dtype, **layout_like(ary))


def mapped_array_like(
    ary: Any, stream: AnyStream = 0, portable: bool = False, wc: bool = False
) -> NDArray[Any]:
    return mapped_array(ary.shape, ary.dtype, **layout_like(ary))


@contextlib.contextmanager
def pinned(*arrays: NDArray[Any]) -> Iterator[None]:
    """Locks the arrays in memory, so that a copy on a stream does not wait. Leaving the block does."""
    device = get_current_device()._native
    with contextlib.ExitStack() as pins:
        for array in arrays:
            pins.callback(_native.Pin(device, kopt.Array(host_bytes(array))).close)
        yield


def allocate(
    shape: Shape,
    dtype: Any,
    strides: Strides,
    order: Order,
    memory: Literal["device", "pinned", "managed"],
    stream: kopt.Stream | None = None,
) -> kopt.Array:
    """Zeros on the current device. `strides` may lay the axes out in any order, without gaps."""
    device = get_current_device()._native
    if strides is None:
        return zeros(device, shape, as_dtype(dtype), order=order, memory=memory, stream=stream)
    sizes = np.atleast_1d(np.asarray(shape))
    if len(strides) == len(sizes):
        axes = np.argsort(np.negative(strides), kind="stable")
        array = zeros(device, sizes[axes].tolist(), as_dtype(dtype), memory=memory, stream=stream)
        array = array.transpose(np.argsort(axes).tolist())
        if not array.size or all((sizes == 1) | np.equal(array.strides, strides)):
            return array
    raise ValueError(f"strides {strides} do not fill an array of shape {shape}; slice a larger array")


def order_of(ary: Any) -> Order:
    return "F" if (ary.layout == "F" if isinstance(ary, kopt.Array) else ary.flags.fnc) else "C"


def layout_like(ary: Any) -> dict[str, Any]:
    """The `order` or the `strides` of an array without gaps whose axes are nested as this one's are."""
    is_contiguous = ary.layout != "A" if isinstance(ary, kopt.Array) else ary.flags.forc
    if is_contiguous or 0 in ary.strides:
        return {"order": order_of(ary)}
    strides, step = [0] * ary.ndim, ary.dtype.itemsize
    for axis in sorted(range(ary.ndim), key=lambda axis: (abs(ary.strides[axis]), -axis)):
        strides[axis] = step
        step *= ary.shape[axis]
    return {"strides": strides}


def _in_place(array: kopt.Array) -> NDArray[Any]:
    """NumPy's view of it. The array interface cannot name every dtype, so this goes by its bytes."""
    return np.asarray(bytes_of(array)).view(array.dtype)[..., 0]


def _owner(array: object) -> kopt.Array | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, kopt.Array) else None
