"""Arrays on a device, with the methods of Numba's."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt.cuda import bytearrays, copies, elements, streams
from kopt.cuda.bytearrays import ByteArray
from kopt.cuda.devices import get_current_device
from kopt.cuda.elements import NUMBERS
from kopt.cuda.hostarray import Order, Shape, Strides, allocate, layout_like, order_of, pinned
from kopt.cuda.omissions import LeftOut
from kopt.cuda.pointers import MemoryPointer
from kopt.cuda.streams import AnyStream

__all__ = [
    "DeviceNDArray",
    "as_cuda_array",
    "device_array",
    "device_array_like",
    "from_cuda_array_interface",
    "is_cuda_array",
    "mapped",
    "to_device",
]


class DeviceNDArray(kopt.Array):
    """An array on a device. Views share its memory and its `stream`, which copies use by default."""

    stream: AnyStream = 0
    get_ipc_handle = LeftOut("sharing memory between processes")

    def __new__(
        cls,
        shape: Shape,
        strides: Shape,
        dtype: Any,
        stream: AnyStream = 0,
        gpu_data: MemoryPointer | None = None,
    ) -> Self:
        """A view of another array's `gpu_data`; or else new zeros, whose strides leave no gaps."""
        sizes, steps = (np.atleast_1d(np.asarray(each)).tolist() for each in (shape, strides))
        if gpu_data is None:
            return cast(Self, device_array(sizes, dtype, steps, stream=stream))
        if not isinstance(gpu_data, MemoryPointer):
            raise TypeError(
                "gpu_data is another device array's; for other memory, use from_cuda_array_interface"
            )
        return cast(Self, _bound(gpu_data._view(sizes, steps, np.dtype(elements.as_dtype(dtype))), stream))

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: AnyStream = 0) -> NDArray[Any]:
        """Copies into `ary`, or a new array. It waits, unless there is a stream and `ary` is pinned."""
        if ary is None:
            ary = np.empty(self.shape, self.dtype, "F" if self.layout == "F" else "C")
        if not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host fills a NumPy array, not a {type(ary).__name__}")
        copies.copy(self, _shaped_as(self, ary), stream or self.stream)
        return ary

    def copy_to_device(self, ary: Any, stream: AnyStream = 0) -> None:
        """Overwrites this array with one of the host or of a device."""
        copies.copy(_shaped_as(self, _as_array(ary)), self, stream or self.stream)

    def bind(self, stream: AnyStream = 0) -> DeviceNDArray:
        """The same array with another stream."""
        return _bound(self, stream)

    def __getitem__(self, key: Any, /) -> Any:
        """A view, also of a field by its name. For one element it is the value, or a `DeviceRecord`."""
        view = super().__getitem__(key)
        if view.ndim:
            return _bound(view, self.stream)
        if isinstance(view, ByteArray) and view.dtype.names:
            return _bound(view, self.stream, DeviceRecord)
        return view.to_numpy()[()]

    def __setitem__(self, key: Any, value: Any, /) -> None:
        """Writes a value or an array, which is converted and broadcast as by NumPy."""
        view = super().__getitem__(key)
        # A tuple may be one record.
        source = _as_array(value, view.dtype if view.dtype.names else None)
        if source.dtype != view.dtype:
            source = np.asarray(source if isinstance(source, kopt.Array) else value, view.dtype)
        while source.ndim > view.ndim and len(source) == 1:
            source = source.squeeze(0)
        if np.broadcast_shapes(source.shape, view.shape) != view.shape:
            raise ValueError(f"cannot write an array of shape {source.shape} to one of shape {view.shape}")
        copies.copy(source, view, self.stream)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def reshape(self, *shape: Any, order: Order = "C") -> DeviceNDArray:
        """A view in another shape, of an array that is contiguous in that order."""
        sizes = np.atleast_1d(shape[0] if len(shape) == 1 else shape).tolist()
        if order not in ("C", "F"):
            raise ValueError(f"an order is 'C' or 'F', not {order!r}")
        if order == "F":
            return _bound(super().transpose().reshape(sizes[::-1]).transpose(), self.stream)
        return _bound(self if tuple(sizes) == self.shape else super().reshape(sizes), self.stream)

    def ravel(self, order: Literal["C", "F", "A"] = "C", stream: AnyStream = 0) -> DeviceNDArray:
        """A view along one axis. The order `A` is that in which the array is contiguous."""
        order = order_of(self) if order == "A" else order
        return self.reshape(self.size, order=order).bind(stream or self.stream)

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: AnyStream = 0) -> DeviceNDArray:
        np.broadcast_to(0, self.shape).squeeze(axis)  # NumPy refuses an axis that cannot go.
        gone = range(self.ndim) if axis is None else np.atleast_1d(axis) % max(self.ndim, 1)
        key = tuple(0 if size == 1 and at in gone else slice(None) for at, size in enumerate(self.shape))
        return _bound(super().__getitem__(key), stream or self.stream)

    def transpose(self, axes: Sequence[int] | None = None) -> DeviceNDArray:
        """A row-major copy, as in Numba; or if no axis moves, the array itself."""
        view = super().transpose(axes)
        if (view.shape, view.strides) == (self.shape, self.strides):
            return self
        result = _bound(bytearrays.zeros(self.device, view.shape, view.dtype), self.stream)
        copies.copy(view, result, self.stream)
        return result

    T = property(transpose)

    def view(self, dtype: Any) -> DeviceNDArray:
        if elements.is_encoded(dtype := elements.as_dtype(dtype)):
            return _bound(bytearrays.view(self, dtype), self.stream)
        return _bound(super().view(dtype), self.stream)

    def split(self, section: int, stream: AnyStream = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` rows each, and of the rest."""
        if section < 1:
            raise ValueError(f"cannot split an array into sections of {section} rows")
        return (self[at : at + section].bind(stream or self.stream) for at in range(0, len(self), section))

    def is_c_contiguous(self) -> bool:
        return self.layout == "C"

    def is_f_contiguous(self) -> bool:
        return super().transpose().layout == "C"

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    @property
    def alloc_size(self) -> int:
        return self.nbytes

    @property
    def gpu_data(self) -> MemoryPointer:
        return MemoryPointer(self)

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.address)

    @property
    def _numba_type_(self) -> Any:
        """What `numba.typeof` gives for it."""
        numba: Any = sys.modules.get("numba")
        if not hasattr(numba, "from_dtype"):
            raise AttributeError("Numba is not imported; cuda.typeof gives kopt's type")
        element = numba.from_dtype(self.dtype)
        return (
            element if isinstance(self, DeviceRecord) else numba.types.Array(element, self.ndim, self.layout)
        )

    @property
    def __array_interface__(self) -> dict[str, Any]:
        raise AttributeError("NumPy gets a copy, from the simulator as from a GPU")

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.to_numpy(),)


class DeviceByteArray(DeviceNDArray, ByteArray):
    """A device array of records, times or strings, or of a field that is not aligned."""


class DeviceRecord(DeviceByteArray):
    """One record on a device, which a kernel takes by reference. A new one holds zeros."""

    def __new__(cls, dtype: Any, stream: AnyStream = 0) -> Self:
        array = allocate((), dtype, None, "C", "device", streams.explicit(stream))
        if not isinstance(array, ByteArray) or not array.dtype.names:
            raise TypeError(f"a record has a structured dtype, not {array.dtype}")
        return cast(Self, _bound(array, stream, cls))

    def copy_to_host(self, ary: Any = None, stream: AnyStream = 0) -> Any:
        """Copies into a record of NumPy's, or a new one."""
        copy = super().copy_to_host(elements.host_record(ary) if isinstance(ary, np.void) else ary, stream)
        return copy[()] if ary is None else ary

    def bind(self, stream: AnyStream = 0) -> DeviceNDArray:
        return _bound(self, stream, DeviceRecord)

    def __getitem__(self, key: Any, /) -> Any:
        """A field, by its name or its position."""
        return super().__getitem__(self._named(key))

    def __setitem__(self, key: Any, value: Any, /) -> None:
        super().__setitem__(self._named(key), value)

    def __iter__(self) -> Iterator[Any]:
        return (self[name] for name in self.dtype.names or ())

    def __bool__(self) -> bool:
        return bool(self.copy_to_host())

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (_bound(self, 0), ())

    def _named(self, key: Any) -> Any:
        return (self.dtype.names or ())[key] if isinstance(key, int | np.integer) else key


def to_device(
    obj: Any, stream: AnyStream = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    """A copy of the host's array or sequence, in `to` or in a new array. A device's array is not copied."""
    if to is None and isinstance(obj, np.void):
        to = DeviceRecord(obj.dtype, stream)
    elif to is None:
        if isinstance(obj := _as_array(obj), DeviceNDArray):
            return obj
        to = device_array(obj.shape, obj.dtype, order=order_of(obj), stream=stream)
    if copy:
        to.copy_to_device(obj, stream)
    return to


def device_array(
    shape: Shape, dtype: Any = np.float64, strides: Strides = None, order: Order = "C", stream: AnyStream = 0
) -> DeviceNDArray:
    """A new array of zeros."""
    # The general way would take longer than the allocation itself.
    if strides is None and stream == 0 and (number := NUMBERS.get(id(dtype))) is not None:
        zeros = kopt.Array.zeros(get_current_device()._native, shape, number, order=order)
        return kopt.Array.__new__(DeviceNDArray, zeros)
    return _bound(allocate(shape, dtype, strides, order, "device", streams.explicit(stream)), stream)


def device_array_like(ary: Any, stream: AnyStream = 0) -> DeviceNDArray:
    ary = as_cuda_array(ary) if is_cuda_array(ary) else ary
    return device_array(ary.shape, ary.dtype, stream=stream, **layout_like(ary))


@contextlib.contextmanager
def mapped(*arrays: NDArray[Any], stream: AnyStream = 0) -> Iterator[Any]:
    """Gives a device array over the memory of one of the host's, or a list for several, inside the block."""
    with pinned(*arrays):
        views = [_bound(_over_pinned(array), stream) for array in arrays]
        yield views[0] if len(views) == 1 else views


def is_cuda_array(obj: object) -> bool:
    return isinstance(obj, kopt.Array) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: object, sync: bool = True) -> DeviceNDArray:
    """Another library's array without a copy. With `sync`, its uses follow that library's work so far."""
    if isinstance(obj, DeviceNDArray):
        return obj
    if not is_cuda_array(obj):
        raise TypeError(f"a {type(obj).__name__} is not an array on a device; to_device copies one there")
    if isinstance(obj, kopt.Array):
        return _bound(obj, 0)
    device = get_current_device()._native
    try:
        return kopt.Array.__new__(DeviceNDArray, obj, device, sync=sync)
    except kopt.InvalidError:
        # Its elements may be of a kind, or at strides, that only their bytes can describe.
        interface = cast(Any, obj).__cuda_array_interface__
        dtype = elements.interface_dtype(interface, obj)
        element = elements.element_type(dtype)
        data = elements.reinterpreted(interface, obj, np.dtype(np.uint8), dtype.itemsize)
        if not elements.is_encoded(dtype) and _has_whole_strides(interface, dtype):
            raise
    return DeviceByteArray._over(kopt.Array(data, device, sync=sync), dtype, element)


def from_cuda_array_interface(desc: dict[str, Any], owner: object = None, sync: bool = True) -> DeviceNDArray:
    """The array that `desc` describes, which keeps `owner` alive."""
    dtype = elements.interface_dtype(desc, owner)
    return as_cuda_array(SimpleNamespace(__cuda_array_interface__=desc, owner=owner, dtype=dtype), sync)


def _over_pinned(array: NDArray[Any]) -> kopt.Array:
    """A GPU reaches pinned memory at the address that the host has for it."""
    if get_current_device()._native.is_gpu:
        return from_cuda_array_interface({**array.__array_interface__, "version": 3, "stream": None}, array)
    if elements.is_encoded(array.dtype):
        return ByteArray._over(kopt.Array(elements.host_bytes(array)), array.dtype)
    return kopt.Array(array)


def _has_whole_strides(interface: dict[str, Any], dtype: np.dtype[Any]) -> bool:
    return not any(stride % dtype.itemsize for stride in interface.get("strides") or ())


def _as_array(obj: Any, dtype: np.dtype[Any] | None = None) -> Any:
    """A device's array, or else NumPy's."""
    if elements.is_masked(obj):
        raise TypeError("a masked array cannot be copied to a device; fill it first")
    if is_cuda_array(obj) and not isinstance(obj, np.ndarray):
        return as_cuda_array(obj)
    return np.asarray(obj, dtype)


def _bound(
    array: kopt.Array, stream: AnyStream, kind: type[DeviceByteArray] = DeviceByteArray
) -> DeviceNDArray:
    """`kind` is the class for an array that is held as bytes."""
    if isinstance(array, ByteArray):
        bound: DeviceNDArray = kind._over(array._bytes, array.dtype, array._element)
    else:
        bound = kopt.Array.__new__(DeviceNDArray, array)
    if stream:
        bound.stream = streams.resolve(stream, array.device)
    return bound


def _shaped_as(own: DeviceNDArray, other: Any) -> Any:
    """A view of the other end of a copy, whose shape may differ in axes of size 1."""
    if own.dtype != other.dtype:
        raise TypeError(f"cannot copy between arrays of {own.dtype} and {other.dtype}")
    if own.shape == other.shape:
        return other
    if own.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"cannot copy between arrays of shapes {own.shape} and {other.shape}")
    return other.squeeze()[(*(None if size == 1 else slice(None) for size in own.shape), ...)]
