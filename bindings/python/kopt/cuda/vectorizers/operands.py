"""The inputs and outputs of a call: what the caller passed, and what stands for it on the device."""

from __future__ import annotations

import functools
from typing import Any, cast

import numpy as np

from kopt.cuda import elements
from kopt.cuda.bytearrays import ByteArray
from kopt.cuda.devicearray import DeviceNDArray, _as_array, device_array, to_device
from kopt.cuda.streams import AnyStream
from kopt.cuda.vectorizers import loops, matching
from kopt.cuda.vectorizers.layouts import Shape
from kopt.types import Array, Type


def read_input(position: int, obj: Any) -> Any:
    """A device array, or else NumPy's."""
    array = _as_array(obj)
    if array.dtype.kind == "O":
        raise TypeError(f"input {position} must be a number or an array of numbers, not {obj!r:.60}")
    return array


def read_output(position: int, obj: Any) -> Any:
    array = _as_array(obj)
    is_device = isinstance(array, DeviceNDArray)
    if not is_device and not isinstance(obj, np.ndarray):
        raise TypeError(f"output {position} must be an array, not {type(obj).__name__}")
    if array.is_read_only if is_device else not array.flags.writeable:
        raise ValueError(f"output {position} is read-only")
    return array


@functools.cache
def dtype_of(parameter: Type) -> np.dtype[Any]:
    """The dtype of a parameter, or of its elements."""
    element = parameter.dtype if isinstance(parameter, Array) else parameter
    if isinstance(dtype := elements.as_dtype(element), Type):
        raise TypeError(f"a vectorized function cannot take or return {parameter}")
    return cast(np.dtype[Any], np.dtype(dtype))


def place_input(position: int, array: Any, parameter: Type, outputs: list[Any], stream: AnyStream) -> Any:
    """A scalar of the parameter's type, or a device array that the parameter can take a part of."""
    dtype, is_core = dtype_of(parameter), isinstance(parameter, Array)
    if isinstance(array, DeviceNDArray):
        # The kernel converts a number as it reads it.
        is_converted = not is_core and array.dtype.kind in "biufc" and dtype.kind in "biufc"
        is_usable = (is_converted and _is_aligned(array)) or _fits(array, parameter)
        is_read_first = not is_core and not dtype.names
        if is_usable and not any(_is_overwritten(array, output, is_read_first) for output in outputs):
            return array
        return _copied(array, dtype, stream)
    if not array.ndim:
        scalar = matching.as_scalar(position, array, dtype)
        return to_device(np.asarray(scalar), stream) if is_core or dtype.names else scalar
    # What NumPy has broadcast is sent once. A core is needed at its full size.
    outer = array.ndim - (parameter.ndim if isinstance(parameter, Array) else 0)
    once = array[tuple(slice(None if stride else 1) for stride in array.strides[:outer])]
    return to_device(np.asarray(once, dtype, "C" if needs_rows(parameter) else "K"), stream)


def place_output(
    position: int, array: Any, shape: Shape, parameter: Type, stream: AnyStream
) -> DeviceNDArray:
    """The array for the kernel to write to. A function that gets a part of it may also read what it holds."""
    dtype = dtype_of(parameter)
    if array is not None and not np.can_cast(dtype, array.dtype, "same_kind"):
        raise TypeError(f"output {position} has dtype {array.dtype}, which cannot hold results of {dtype}")
    if isinstance(array, DeviceNDArray) and _fits(array, parameter):
        return array
    if array is None or not isinstance(parameter, Array) or (array.dtype.kind == "c" and dtype.kind != "c"):
        return device_array(shape, dtype, stream=stream)
    if isinstance(array, DeviceNDArray):
        return _copied(array, dtype, stream)
    return to_device(np.asarray(array, dtype, "C"), stream)


def deliver(placed: DeviceNDArray, array: Any, stream: AnyStream) -> None:
    """Brings the results to the caller's array, unless the kernel wrote them there."""
    if placed is array:
        return
    if isinstance(array, DeviceNDArray) and _is_aligned(array):
        loops.assign(array, placed, stream)
    elif isinstance(array, DeviceNDArray):
        array.copy_to_device(_copied(placed, array.dtype, stream), stream)
    elif array.dtype == placed.dtype:
        placed.copy_to_host(array, stream)
    else:
        array[...] = placed.copy_to_host(stream=stream)


def needs_rows(parameter: Type) -> bool:
    return isinstance(parameter, Array) and parameter.layout == "C"


def _fits(array: DeviceNDArray, parameter: Type) -> bool:
    has_layout = array.layout == "C" or not needs_rows(parameter)
    return array.dtype == dtype_of(parameter) and has_layout and _is_aligned(array)


def _is_aligned(array: DeviceNDArray) -> bool:
    """A field of packed records may not be."""
    return not isinstance(array, ByteArray) or array._words is not None


def _copied(array: DeviceNDArray, dtype: np.dtype[Any], stream: AnyStream) -> DeviceNDArray:
    copy = device_array(array.shape, dtype, stream=stream)
    if array.dtype == dtype:
        copy.copy_to_device(array, stream)
    else:
        loops.assign(copy, array if _is_aligned(array) else _copied(array, array.dtype, stream), stream)
    return copy


def _is_overwritten(array: DeviceNDArray, output: Any, is_read_first: bool) -> bool:
    """Whether an input may be written before it is read.

    In the very same view each thread has its own elements, and a number is read before the function runs.
    """
    if not isinstance(output, DeviceNDArray):
        return False
    places = [(each._placement, each.shape, each.strides, each.dtype.itemsize) for each in (array, output)]
    if is_read_first and places[0] == places[1]:
        return False
    (start, end), (output_start, output_end) = _extent(array), _extent(output)
    return start < output_end and output_start < end


def _extent(array: DeviceNDArray) -> tuple[int, int]:
    if array.layout != "A":
        return array._placement, array._placement + array.nbytes
    spans = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    start = array._placement + sum(span for span in spans if span < 0)
    return start, start + sum(map(abs, spans)) + array.dtype.itemsize
