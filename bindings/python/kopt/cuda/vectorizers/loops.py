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
from typing import Any, NamedTuple, TypeAlias

from kopt.cuda import bytearrays
from kopt.cuda import intrinsics as cuda
from kopt.cuda.devicearray import DeviceNDArray
from kopt.cuda.dispatcher import Dispatcher, jit
from kopt.cuda.streams import AnyStream
from kopt.cuda.vectorizers.layouts import Shape

#: The axes of the loop that index each operand, or `None` for one that is passed whole.
_Picks: TypeAlias = tuple[tuple[int, ...] | None, ...]


class _Geometry(NamedTuple):
    shape: Shape
    strides: tuple[int, ...]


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
    keeps_order: bool = False,
) -> None:
    """The operands are scalars and device arrays, whose last `ranks` axes are their cores.

    The function gets each operand's core; but if it `returns` a value, that is stored in the last operand.
    With `keeps_order`, an operand in row-major order stays so.
    """
    if not (count := math.prod(loop)):
        return
    given = tuple(
        _Geometry(it.shape, it.strides) if isinstance(it, DeviceNDArray) else None for it in operands
    )
    sizes, picks, wanted = _plan(loop, given, tuple(ranks), keeps_order)
    views = [
        operand if view is None or view == own else _view(operand, view)
        for operand, own, view in zip(operands, given, wanted, strict=True)
    ]
    kernel = _kernel(function, len(sizes), picks, returns)
    kernel.forall(count, stream=stream)(count, sizes[1:], *views)


def assign(target: DeviceNDArray, source: DeviceNDArray, stream: AnyStream) -> None:
    """Copies between arrays of one shape, and converts the elements."""
    run(_same, target.shape, (source, target), (0, 0), stream, returns=True)


@functools.lru_cache(maxsize=1024)
def _plan(
    loop: Shape, operands: tuple[_Geometry | None, ...], ranks: tuple[int, ...], keeps_order: bool
) -> tuple[Shape, _Picks, tuple[_Geometry | None, ...]]:
    """The merged loop, and how each operand is indexed and viewed in it. `None` is a scalar."""
    steps = [_strides(each, rank, loop) for each, rank in zip(operands, ranks, strict=True)]
    axes = _merged(loop, steps, keeps_order)
    picks: list[tuple[int, ...] | None] = []
    views: list[_Geometry | None] = []
    for position, (operand, rank) in enumerate(zip(operands, ranks, strict=True)):
        own = tuple(at for at, axis in enumerate(axes) if axis.strides[position])
        picks.append(None if operand is None or (rank and not own) else own)
        if operand is not None:
            outer = len(operand.shape) - rank
            shape = (*(axes[at].size for at in own), *operand.shape[outer:])
            strides = (*(axes[at].strides[position] for at in own), *operand.strides[outer:])
            operand = _Geometry(shape, strides)
        views.append(operand)
    return tuple(axis.size for axis in axes), tuple(picks), tuple(views)


def _strides(operand: _Geometry | None, rank: int, loop: Shape) -> list[int]:
    """An operand's stride along each axis of the loop."""
    if operand is None:
        return [0] * len(loop)
    outer = len(operand.shape) - rank
    own = [stride * (size > 1) for size, stride in zip(operand.shape[:outer], operand.strides, strict=False)]
    return [0] * (len(loop) - outer) + own


def _merged(loop: Shape, strides: Sequence[Sequence[int]], keeps_order: bool) -> list[_Axis]:
    """The fewest axes, in the order of the last operand's memory, so that a warp's stores are adjacent."""
    axes = [_Axis(*each) for each in zip(loop, zip(*strides, strict=True), strict=True) if each[0] > 1]
    merged: list[_Axis] = []
    for axis in axes if keeps_order else sorted(axes, key=lambda axis: -abs(axis.strides[-1])):
        if merged and merged[-1].strides == tuple(axis.size * stride for stride in axis.strides):
            merged[-1] = _Axis(merged[-1].size * axis.size, axis.strides)
        else:
            merged.append(axis)
    return merged or [_Axis(1, (0,) * len(strides))]


def _view(array: DeviceNDArray, view: _Geometry) -> Any:
    dtype = array.dtype
    if isinstance(array, bytearrays.ByteArray):
        return bytearrays._within(array, dtype, 0, view.shape, view.strides)
    return array._view_at(dtype, 0, view.shape, [stride // dtype.itemsize for stride in view.strides])


@functools.lru_cache(maxsize=512)
def _kernel(function: Dispatcher, rank: int, picks: _Picks, returns: bool) -> Dispatcher:
    unravel = _unraveller(rank)
    readers = tuple(_whole if axes is None else _reader(axes) for axes in picks[: -1 if returns else None])
    stored = picks[-1] or ()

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
    """A function from a thread's number, and the sizes of all axes but the first, to its index."""
    if rank == 1:
        return _first
    outer = _unraveller(rank - 1)

    def unravel(at: int, sizes: Any) -> Any:
        return outer(at // sizes[-1], sizes[:-1]) + (at % sizes[-1],)  # noqa: RUF005

    return jit(unravel, device=True)


@functools.cache
def _reader(axes: tuple[int, ...]) -> Any:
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
