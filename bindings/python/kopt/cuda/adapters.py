"""The work that some launches need before the kernel's start, and after its end.

A kernel gets the device arrays that it names as globals after its arguments. A time or a string is converted
to its declared type. A misaligned array of the host is copied, and copied back if the kernel may write to it.
An `In`, an `Out` or an `InOut` is copied as it says.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt import types
from kopt.cuda.arguments import Hinted, Misaligned, as_type, is_host_aligned, leaves
from kopt.cuda.elements import element_type, invalid
from kopt.cuda.hints import ArgHint
from kopt.types import Type

#: The arguments to pass, and what to call afterwards.
_Adapted: TypeAlias = tuple[tuple[Any, ...], Callable[[], object] | None]
#: The copies back to the host.
_Returns: TypeAlias = list[Callable[[], object]]


def adapter(
    kernel: kopt.Kernel, given: tuple[Any, ...], declared: Sequence[Type], captured: tuple[Any, ...]
) -> Callable[[tuple[Any, ...]], _Adapted] | None:
    """For launches with arguments of the `given` types; `None` if the extension can pass them as they are."""
    sources = [as_type(each) for each in given]
    converts = not all(map(_is_passed_as, sources, declared))
    copies, has_hints = _has(Misaligned, given), _has(Hinted, given)
    if not (converts or copies or has_hints or captured):
        return None
    written = [parameter.written for parameter in kernel.signature.parameters]

    def adapt(args: tuple[Any, ...]) -> _Adapted:
        returns: _Returns = []
        if has_hints:
            args = _send(args, returns)
        if converts:
            args = tuple(map(_convert, range(len(args)), args, sources, declared))
        args = _align(args + captured, written, returns) if copies else args + captured
        return args, (lambda: [each() for each in returns]) if returns else None

    return adapt


def _is_passed_as(source: Type, target: Type) -> bool:
    """The extension converts numbers, and takes an array for any layout or for a pointer."""
    if isinstance(source, types.EnumMember) and not isinstance(target, types.EnumMember):
        return source.is_mixed and _is_passed_as(source.dtype, target)
    if isinstance(source, types.Tuple | types.EnumMember) and type(target) is not types.Optional:
        return all(map(_is_passed_as, source.parts or (), target.parts or ()))
    if isinstance(source, types.Scalar | types.Array) or source == types.bfloat16:
        return (
            source == target
            or isinstance(target, types.Scalar | types.Array | types.CPointer)
            or target == types.bfloat16
        )
    return source == target


def _convert(position: int, value: Any, source: Type, target: Type) -> Any:
    if _is_passed_as(source, target):
        return value
    match source, target:
        case types.Tuple() as s, types.Tuple() as t:
            return tuple(_convert(position, *each) for each in zip(value, s.types, t.types, strict=True))
        case types.Text(), types.Text() as t if type(source) is type(target) and len(value) <= t.count:
            return tuple(np.array([value], t.numpy).view(t.character.numpy).tolist())
        case types.Time(), types.Time() as time if value.dtype.kind == time.numpy.kind:
            # NumPy wraps what does not fit, or in later releases raises.
            with contextlib.suppress(OverflowError):
                converted = value.astype(time.numpy)
                if converted.astype(value.dtype).view(np.int64) == value.view(np.int64):
                    return converted
        case types.NarrowFloat(), types.Float() | types.Complex():
            return float(value)
    raise invalid(f"argument {position}: the parameter is {target}, and cannot take {value!r}")


def _has(kind: type, given: object) -> bool:
    return any(_has(kind, each) for each in given) if isinstance(given, tuple) else isinstance(given, kind)


def _send(value: Any, returns: _Returns) -> Any:
    if isinstance(value, tuple):
        return tuple(_send(each, returns) for each in value)
    return value._send(returns) if isinstance(value, ArgHint) else value


def _align(args: tuple[Any, ...], written: Sequence[bool], returns: _Returns) -> tuple[Any, ...]:
    """Each argument becomes a tuple of its numbers and arrays, so that a refusal still names its position."""
    passed = [list(leaves(each)) for each in args]
    places = [(position, at) for position, each in enumerate(passed) for at in range(len(each))]
    hosts = [
        (position, at, np.asarray(passed[position][at]), is_written)
        for (position, at), is_written in zip(places, written, strict=True)
        if isinstance(passed[position][at], np.ndarray)
    ]
    copies: dict[tuple[Any, ...], NDArray[Any]] = {}
    for position, at, array, is_written in hosts:
        if is_host_aligned(array, element_type(array.dtype)):
            continue
        for other_position, _, other, is_other_written in hosts:
            is_distinct = _identity(other) != _identity(array)
            if (is_written or is_other_written) and is_distinct and np.shares_memory(array, other):
                raise invalid(
                    f"argument {position}: the array is misaligned and so must be copied, but it overlaps "
                    f"argument {other_position}, and the kernel may write to one of them; pass a copy"
                )
        if _identity(array) not in copies:
            copies[_identity(array)] = array.copy("F" if array.flags.fnc else "C")
        copy = passed[position][at] = copies[_identity(array)].view()
        copy.flags.writeable = array.flags.writeable
        if is_written:
            returns.append(partial(np.copyto, array, copy))
    return tuple(map(tuple, passed))


def _identity(array: NDArray[Any]) -> tuple[Any, ...]:
    """Equal views share one copy, so that the kernel sees them alias."""
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype
