"""Runs a device function once for each position of a loop, with a thread each.

Neighbouring axes of the loop are merged wherever every operand steps through them as through one. An operand
is indexed only by the axes along which it varies, so broadcasting copies nothing:

    out (4, 5, 6) = a (4, 5, 6) + b (4, 5, 6)    →    out[i] = a[i] + b[i]             for i < 120
    out (4, 5, 6) = a (4, 5, 6) + b (6,)         →    out[i, j] = a[i, j] + b[j]       for i < 20, j < 6
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from kopt.cuda import bytearrays
from kopt.cuda import intrinsics as cuda
from kopt.cuda.devicearray import DeviceNDArray
from kopt.cuda.dispatcher import Dispatcher, jit
from kopt.cuda.streams import AnyStream
from kopt.cuda.vectorizers.layouts import Shape


class _Axis(NamedTuple):
    size: int
    #: For each operand, in bytes; 0 if it is broadcast.
    strides: tuple[int, ...]


def run(
    function: Dispatcher,
    loop: Shape,
    operands: Sequence[Any],
    ranks: Sequence[int],
    stream: AnyStream,
    returns: bool,
) -> None:
    """The operands are scalars and device arrays, whose last `ranks` axes are their cores.

    The function gets each operand's core; but if it `returns` a value, that is stored in the last operand.
    """
    if not (count := math.prod(loop)):
        return
    axes = _merged(loop, [_strides(each, rank, loop) for each, rank in zip(operands, ranks, strict=True)])
    views, picks = [], []
    for position, (operand, rank) in enumerate(zip(operands, ranks, strict=True)):
        own = [at for at, axis in enumerate(axes) if axis.strides[position]]
        if isinstance(operand, DeviceNDArray):
            outer = operand.ndim - rank
            shape = (*(axes[at].size for at in own), *operand.shape[outer:])
            strides = (*(axes[at].strides[position] for at in own), *operand.strides[outer:])
            operand = _view(operand, shape, strides)
        is_whole = not own and (rank > 0 or not isinstance(operands[position], DeviceNDArray))
        views.append(operand)
        picks.append(None if is_whole else tuple(own))
    kernel = _kernel(function, len(axes), tuple(picks), returns)
    kernel.forall(count, stream=stream)(count, tuple(axis.size for axis in axes[1:]), *views)


def assign(target: DeviceNDArray, source: DeviceNDArray, stream: AnyStream) -> None:
    """Copies between arrays of one shape, and converts the elements."""
    run(_same, target.shape, (source, target), (0, 0), stream, returns=True)


def _strides(operand: Any, rank: int, loop: Shape) -> list[int]:
    """An operand's stride along each axis of the loop."""
    if not isinstance(operand, DeviceNDArray):
        return [0] * len(loop)
    outer = operand.ndim - rank
    own = [stride * (size > 1) for size, stride in zip(operand.shape[:outer], operand.strides, strict=False)]
    return [0] * (len(loop) - outer) + own


def _merged(loop: Shape, strides: Sequence[Sequence[int]]) -> list[_Axis]:
    """The fewest axes, in the order of the last operand's memory, so that a warp's stores are adjacent."""
    axes = [_Axis(*each) for each in zip(loop, zip(*strides, strict=True), strict=True) if each[0] > 1]
    merged: list[_Axis] = []
    for axis in sorted(axes, key=lambda axis: -abs(axis.strides[-1])):
        if merged and merged[-1].strides == tuple(axis.size * stride for stride in axis.strides):
            merged[-1] = _Axis(merged[-1].size * axis.size, axis.strides)
        else:
            merged.append(axis)
    return merged or [_Axis(1, (0,) * len(strides))]


def _view(array: DeviceNDArray, shape: Shape, strides: Shape) -> Any:
    if (shape, strides) == (array.shape, array.strides):
        return array
    if isinstance(array, bytearrays.ByteArray):
        return bytearrays._within(array, array.dtype, 0, shape, strides)
    return array._view_at(array.dtype, 0, shape, [stride // array.dtype.itemsize for stride in strides])


@functools.lru_cache(maxsize=512)
def _kernel(
    function: Dispatcher, rank: int, picks: tuple[tuple[int, ...] | None, ...], returns: bool
) -> Dispatcher:
    """`picks` has the axes of the loop that index each operand, or `None` for one that is passed whole."""
    unravel = _unraveller(rank)
    readers = tuple(_whole if axes is None else _reader(axes) for axes in picks[: -1 if returns else None])
    stored = picks[-1]

    def each_element(count: int, sizes: Any, *operands: Any) -> None:
        at = cuda.grid(1)
        if at < count:
            index = unravel(at, sizes)
            values = [read(operand, index) for read, operand in zip(readers, operands[:-1])]  # noqa: B905
            operands[-1][tuple([index[axis] for axis in stored])] = function(*values)

    def each_core(count: int, sizes: Any, *operands: Any) -> None:
        at = cuda.grid(1)
        if at < count:
            index = unravel(at, sizes)
            function(*[read(operand, index) for read, operand in zip(readers, operands)])  # noqa: B905

    kernel = each_element if returns else each_core
    # A profile shows the kernel under the name of the user's function.
    kernel.__name__ = kernel.__qualname__ = function.__name__
    return Dispatcher(kernel, (), function._settings, is_device=False)


@functools.cache
def _unraveller(rank: int) -> Any:
    """A function from a thread's number, and the sizes of all axes but the first, to its index in the loop."""
    if rank == 1:
        return _first
    outer = _unraveller(rank - 1)

    def unravel(at: int, sizes: Any) -> Any:
        return outer(at // sizes[-1], sizes[:-1]) + (at % sizes[-1],)  # noqa: RUF005

    return jit(unravel, device=True)


@functools.cache
def _reader(axes: tuple[int, ...]) -> Dispatcher:
    def read(array: Any, index: Any) -> Any:
        return array[tuple([index[axis] for axis in axes])]

    return jit(read, device=True)


@jit(device=True)
def _first(at: int, sizes: Any) -> Any:
    return (at,)


@jit(device=True)
def _whole(operand: Any, index: Any) -> Any:
    return operand


@jit(device=True)
def _same(value: Any) -> Any:
    return value
