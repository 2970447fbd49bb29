"""Arrays that `kopt.Array` can hold only as bytes: those of records, times and strings, and packed fields.

    3 records of 9 bytes    is held as    uint8 with shape (3, 9) and strides (9, 1)
    their field at byte 1   is held as    uint8 with shape (3, 8) and strides (9, 1)

The functions here take an array of either kind, and give a plain one wherever that can describe the result.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt import types
from kopt._numpy import conform
from kopt.cuda.elements import described, element_type, host_bytes, invalid, is_encoded
from kopt.types import Type


class ByteArray(kopt.Array):
    """The methods of `kopt.Array` for elements of any dtype, with any strides."""

    _bytes: kopt.Array
    _dtype: np.dtype[Any]
    _element: Type

    @classmethod
    def _over(cls, data: kopt.Array, dtype: np.dtype[Any], element: Type | None = None) -> Self:
        array = kopt.Array.__new__(cls, data, _is_encoded=True)
        array._bytes, array._dtype, array._element = data, dtype, element or element_type(dtype)
        return array

    def _with(self, data: kopt.Array) -> ByteArray:
        return ByteArray._over(data, self._dtype, self._element)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._bytes.shape[:-1]

    @property
    def strides(self) -> tuple[int, ...]:
        return self._bytes.strides[:-1]

    @property
    def ndim(self) -> int:
        return self._bytes.ndim - 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def layout(self) -> Literal["C", "F", "A"]:
        if self._bytes.layout == "C":
            return "C"
        return "F" if ByteArray.transpose(self)._bytes.layout == "C" else "A"

    def to_numpy(self) -> NDArray[Any]:
        if self.layout == "F":
            rows: ByteArray = ByteArray.transpose(self)
            return rows.to_numpy().T
        return np.ascontiguousarray(self._bytes.to_numpy()).view(self.dtype)[..., 0]

    def write(self, values: Any) -> None:
        self._bytes.write(host_bytes(conform(values, self.shape, self.dtype)))

    def read_only(self) -> ByteArray:
        return self._with(self._bytes.read_only())

    def reshape(self, shape: Any) -> kopt.Array:
        if self.layout != "C":
            raise invalid(
                "only a contiguous array can be reshaped, "
                f"and this one has shape {self.shape} and strides of {self.strides} bytes"
            )
        sizes = np.broadcast_to(0, self.shape).reshape(shape).shape
        return self._with(self._bytes.reshape((*sizes, self.dtype.itemsize)))

    def transpose(self, axes: Sequence[int] | None = None) -> Any:
        if axes is None:
            axes = range(self.ndim)[::-1]
        else:
            np.broadcast_to(0, self.shape).transpose(axes)  # NumPy refuses what is no order of the axes.
        return self._with(self._bytes.transpose([*(axis % self.ndim for axis in axes), self.ndim]))

    def view(self, dtype: Any) -> kopt.Array:
        return view(self, dtype)

    def tensor_map(self, tile: Sequence[int], *, swizzle: int = 0, fills_nan: bool = False) -> NoReturn:
        raise invalid(f"a tensor map needs an aligned array of numbers, not this one of {self.dtype}")

    def __getitem__(self, key: Any, /) -> Any:
        if isinstance(key, str):
            return _field(self, key)
        keys = key if isinstance(key, tuple) else (key,)
        if sum(each is not None and each is not ... for each in keys) > self.ndim:
            raise IndexError(f"too many indices for an array of rank {self.ndim}")
        return self._with(self._bytes[(*keys, slice(None))])

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<kopt.Array {self.dtype}{list(self.shape)} on {repr(self._bytes).rpartition(' on ')[2]}"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise invalid("NumPy can read this array only as a copy")
        return np.asarray(self.to_numpy(), dtype)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        raise AttributeError("NumPy can read this array only as a copy")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "strides": None if self.layout == "C" else self.strides}
        return self._bytes.__cuda_array_interface__ | layout | described(self.dtype)

    def __dlpack__(self, **keywords: Any) -> NoReturn:
        raise BufferError(f"DLPack cannot describe an array of {self.dtype} with strides {self.strides}")

    @functools.cached_property
    def _words(self) -> kopt.Array | None:
        """The array that a kernel gets, as `Type.storage` says; `None` if it is not aligned for that."""
        storage = self._element.storage
        assert storage
        if not is_aligned(self._placement, self.shape, self.strides, self._element):
            return None
        shape, strides = list(self.shape), [stride // storage.word_size for stride in self.strides]
        if storage.length is not None:
            shape, strides = [*shape, storage.length], [*strides, 1]
        word = "int64" if isinstance(storage.word, types.Time) else storage.word.name
        return self._bytes._view_at(word, 0, shape, strides)


def zeros(
    device: kopt.Device, shape: Any, dtype: Any, order: Literal["C", "F"] = "C", **keywords: Any
) -> kopt.Array:
    """As `kopt.Array.zeros`, for any dtype."""
    if not is_encoded(dtype):
        return kopt.Array.zeros(device, shape, dtype, order=order, **keywords)
    if order not in ("C", "F"):
        raise invalid(f"an order is 'C' or 'F', not {order!r}")
    dtype, sizes = np.dtype(dtype), np.atleast_1d(shape).tolist()
    element = element_type(dtype)
    sizes = sizes[::-1] if order == "F" else sizes
    data = kopt.Array.zeros(device, [*sizes, dtype.itemsize], "uint8", **keywords)
    array = ByteArray._over(data, dtype, element)
    return array.transpose() if order == "F" else array


def bytes_of(array: kopt.Array) -> kopt.Array:
    """A plain view with the bytes of each element along one more axis."""
    if isinstance(array, ByteArray):
        return array._bytes
    return kopt.Array.__getitem__(array, (..., None)).view("uint8")


def view(array: kopt.Array, dtype: Any) -> kopt.Array:
    """The same bytes as another dtype. If that has another size, so has the last axis."""
    if isinstance(dtype, str) and not is_encoded(dtype):
        dtype = array._view_at(dtype, 0, [0], [1]).dtype  # This finds the narrow floats too.
    dtype, shape, strides = np.dtype(dtype), list(array.shape), list(array.strides)
    old, new = array.dtype.itemsize, dtype.itemsize
    if old != new:
        if not shape or not new or (shape[-1] > 1 and strides[-1] != old) or shape[-1] * old % new:
            raise invalid(
                f"an array of {array.dtype} with shape {array.shape} and strides of {array.strides} bytes "
                f"has no contiguous rows of whole {dtype}"
            )
        shape[-1], strides[-1] = shape[-1] * old // new, new
    return _within(array, dtype, 0, shape, strides)


def is_aligned(address: int, shape: Sequence[int], strides: Sequence[int], element: Type) -> bool:
    """Whether a kernel can take elements that lie so: at their alignment, and whole words apart."""
    assert element.storage
    alignment = types.alignment(element)
    step = max(alignment, element.storage.word_size)
    are_whole = all(size < 2 or stride % step == 0 for size, stride in zip(shape, strides, strict=True))
    return 0 in shape or (address % alignment == 0 and are_whole)


def _field(array: ByteArray, name: str) -> kopt.Array:
    """One field of each record. The axes of a field that is an array come last."""
    fields: Mapping[str, Any] = array.dtype.fields or {}
    if name not in fields:
        names = ", ".join(array.dtype.names or ()) or "none"
        raise KeyError(f"the array's elements have no field {name!r}; they have {names}")
    dtype, offset = fields[name][:2]
    inner = [dtype.base.itemsize * math.prod(dtype.shape[axis + 1 :]) for axis in range(dtype.ndim)]
    return _within(array, dtype.base, offset, [*array.shape, *dtype.shape], [*array.strides, *inner])


def _within(
    array: kopt.Array, dtype: np.dtype[Any], offset: int, shape: Sequence[int], strides: Sequence[int]
) -> kopt.Array:
    """A view whose offset and strides count bytes."""
    data = bytes_of(array)._view_at("uint8", offset, [*shape, dtype.itemsize], [*strides, 1])
    result = ByteArray._over(data, dtype)
    return result if is_encoded(dtype) or result._words is None else result._words
