"""What a kernel gets for an argument that is not a plain number or array. The extension handles those."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt import types
from kopt.cuda.bytearrays import ByteArray, is_aligned
from kopt.cuda.devicearray import DeviceRecord
from kopt.cuda.elements import (
    element_type,
    host_record,
    interface_dtype,
    invalid,
    is_encoded,
    is_masked,
    reinterpreted,
)
from kopt.cuda.hints import ArgHint
from kopt.cuda.hostarray import MappedNDArray
from kopt.types import Type


@dataclass(frozen=True)
class Misaligned:
    """The type of a host's array or record that a launch must replace with an aligned copy."""

    type: Type


@dataclass(frozen=True)
class Hinted:
    """The type of what a launch puts in the place of an `In`, an `Out` or an `InOut`."""

    type: Type


#: An argument's type, and the numbers and arrays to pass for it.
Encoded: TypeAlias = tuple[Type | Misaligned | Hinted, tuple[Any, ...]]


def encode(obj: Any) -> Encoded | None:
    """`None` leaves the extension's own refusal to stand."""
    if isinstance(obj, ByteArray):
        if "_encoded" not in vars(obj):
            vars(obj)["_encoded"] = _own_array(obj)
        encoded: Encoded = vars(obj)["_encoded"]
        return encoded
    if isinstance(obj, np.ndarray):
        return None if is_masked(obj) else _host_array(obj)
    if isinstance(obj, np.void):
        return _host_array(host_record(obj), is_scalar=True)
    if isinstance(obj, np.datetime64 | np.timedelta64):
        return element_type(obj.dtype), (obj.view(np.int64),)
    if isinstance(obj, np.bytes_ | np.str_):
        # An empty string is one character of padding.
        text = np.array([obj], (obj.dtype.kind, max(len(obj), 1)))
        return element_type(text.dtype), tuple(text.view("u1" if text.dtype.kind == "S" else "u4").tolist())
    if isinstance(obj, Enum):
        (given,) = kopt.Dispatcher.types_of(obj.value, encode=_encode_in_place)
        return types.EnumMember(type(obj), as_type(given)), leaves(obj.value)
    if isinstance(obj, ArgHint):
        return Hinted(_type_sent(obj)), ()
    if _is_opaque(obj):
        return types.Opaque(obj), ()
    return _foreign_array(obj)


def typeof(value: Any) -> Type:
    """The type that a kernel sees for this argument."""
    (given,) = kopt.Dispatcher.types_of(value, encode=encode)
    return as_type(given)


def as_type(given: Any) -> Type:
    """A read-only array has the type of any other, since a launch refuses a kernel that may write to it."""
    match given:
        case kopt.NumberType():
            return _number(given.dtype)
        case kopt.ArrayType():
            return types.Array(_number(given.dtype), given.ndim, given.layout)
        case tuple():
            return types.Tuple(map(as_type, given), getattr(given, "_fields", ()))
        case Misaligned() | Hinted():
            return given.type
        case Type():
            return given
    return types.none


def leaves(obj: Any) -> tuple[Any, ...]:
    """The numbers and arrays that a kernel gets for an argument. One that is misaligned stays as it is."""
    if obj is None or isinstance(obj, tuple):
        return tuple(leaf for item in obj or () for leaf in leaves(item))
    answers: list[Encoded | None] = []

    def ask(it: Any) -> Encoded | None:
        answers.append(encode(it))
        return answers[0]

    kopt.Dispatcher.types_of(obj, encode=ask)
    if answers and answers[0] and isinstance(answers[0][0], Type):
        return answers[0][1]
    return (host_record(obj) if isinstance(obj, np.void) else obj,)


def is_host_aligned(array: NDArray[Any], element: Type) -> bool:
    return is_aligned(array.__array_interface__["data"][0], array.shape, array.strides, element)


def _type_sent(hint: ArgHint) -> Type:
    ty = typeof(hint.value)
    if hint._is_copied and isinstance(ty, types.Array):
        return types.Array(ty.dtype, ty.ndim, "F" if hint.value.flags.fnc else "C")
    return ty


def _encode_in_place(obj: Any) -> Encoded | None:
    if (encoded := encode(obj)) and isinstance(encoded[0], Misaligned):
        raise invalid("the value of an enum's member cannot be a misaligned array")
    return encoded


def _is_opaque(obj: object) -> bool:
    if isinstance(obj, type):
        return issubclass(obj, np.generic)
    is_function = callable(getattr(obj, "py_func", None))
    return isinstance(obj, np.dtype | str) or types.is_type(obj) or is_function


def _own_array(array: ByteArray) -> Encoded:
    if array._words is None:
        raise _misaligned(array._element, array.dtype, array._placement, array.strides)
    if isinstance(array, DeviceRecord):
        return array._element, (array._words,)
    return types.Array(array._element, array.ndim, array.layout), (array._words,)


def _host_array(array: NDArray[Any], is_scalar: bool = False) -> Encoded:
    element, flags = element_type(array.dtype), array.flags
    if not is_host_aligned(array, element):
        copied = types.Array(element, array.ndim, "F" if flags.fnc else "C")
        return Misaligned(element if is_scalar else copied), ()
    word, length = _word(element, array.dtype)
    plain = array if isinstance(array, MappedNDArray) else np.asarray(array)
    words = plain.view(word) if length is None else plain[..., None].view(word)
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    return element if is_scalar else types.Array(element, array.ndim, layout), (words,)


def _foreign_array(obj: Any) -> Encoded | None:
    """If the extension has refused an array of numbers, it had another reason, such as a mask."""
    try:
        interface = obj.__cuda_array_interface__
        dtype, shape = interface_dtype(interface, obj), tuple(interface["shape"])
    except Exception:
        return None
    if not is_encoded(dtype) or interface.get("mask") is not None:
        return None
    element, address = element_type(dtype), interface["data"][0]
    dense = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = tuple(interface.get("strides") or dense)
    if not is_aligned(address, shape, strides, element):
        raise _misaligned(element, dtype, address, strides)
    # Only its flags are read.
    flags = np.lib.stride_tricks.as_strided(np.empty(1, (np.void, dtype.itemsize)), shape, strides).flags
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    words = reinterpreted(interface, obj, *_word(element, dtype))
    return types.Array(element, len(shape), layout), (words,)


def _word(element: Type, dtype: np.dtype[Any]) -> tuple[np.dtype[Any], int | None]:
    """The dtype of the array that a kernel gets, and the length of its extra axis."""
    assert element.storage
    word, _, length = element.storage
    if isinstance(word, types.Scalar):
        return word.numpy, length
    return np.dtype(np.int64) if isinstance(word, types.Time) else dtype, None


def _misaligned(element: Type, dtype: np.dtype[Any], address: int, strides: tuple[int, ...]) -> Exception:
    assert element.storage
    alignment = types.alignment(element)
    return invalid(
        f"a kernel needs an array of {dtype} to start at a multiple of {alignment} bytes and to step by "
        f"multiples of {max(alignment, element.storage.word_size)}, but this one starts at {address:#x} "
        f"with strides {strides}; copy it to a new array, or if it is a field, pass the records"
    )


def _number(dtype: str) -> Type:
    narrow = vars(types).get(dtype)
    return narrow if isinstance(narrow, types.NarrowFloat) else element_type(dtype)
