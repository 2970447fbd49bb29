"""The host's objects as values, and the attributes of values."""

from __future__ import annotations

import ast
import enum
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda.compiler import arrays
from kopt.cuda.compiler.casts import cast, complex_parts
from kopt.cuda.compiler.device import position
from kopt.cuda.compiler.operators import binary
from kopt.cuda.compiler.registry import FUNCTIONS, METHODS, lowers_each
from kopt.cuda.compiler.source import Refusal
from kopt.cuda.compiler.tape import Tape
from kopt.cuda.compiler.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Memref,
    Opaque,
    Value,
    forbid_strings,
    integer,
    is_member,
    opaque,
)
from kopt.cuda.intrinsics import Intrinsic


def lift(t: Tape, host: Any) -> Value:
    """A literal, a global or a module's attribute, frozen as it is now."""
    try:
        match host:
            case None:
                return NONE
            case bool() | np.bool_():
                return TRUE if host else FALSE
            case enum.Enum() if isinstance(host, int | float | complex | str | tuple):
                return lift(t, host.value)
            case enum.Enum():
                return Aggregate([opaque(type(host)), lift(t, host.value)], "enum")
            case np.generic() if not isinstance(host, str):
                return Constant(types.from_dtype(host.dtype), host.item())
            case int() | float() | complex():
                return Constant(_number_type(host), host, t.node if isinstance(t.node, ast.expr) else None)
            case str() if any("\ud800" <= each <= "\udfff" for each in host):
                raise Refusal("this string has a surrogate, which is not text")
            case Intrinsic():
                return position(t, host.name) or opaque(host)
            case tuple():
                return Aggregate([lift(t, each) for each in host], fields=getattr(host, "_fields", ()))
            case range() | slice():
                parts = [lift(t, each) for each in (host.start, host.stop, host.step)]
                return FUNCTIONS[type(host)](t, *parts)
            case np.ndarray() if hasattr(host, "mask"):
                raise Refusal("a masked array cannot be a global; fill it first")
            case np.ndarray():
                return arrays.table(t, host)
    except TypeError as error:
        raise Refusal(str(error)) from None
    if hasattr(type(host), "__cuda_array_interface__"):
        raise Refusal("a device array cannot be a global; pass it as an argument")
    return opaque(host)


def attribute(t: Tape, owner: Value, name: str) -> Value:
    forbid_strings(owner)
    ty = owner.ty
    if isinstance(ty, Opaque):
        return _of_host(t, ty, name)
    if is_member(owner) and name == "value":
        return owner.items[1]
    if isinstance(owner, Aggregate):
        fields = ("start", "stop", "step") if owner.kind in ("range", "slice") else owner.fields
        if name in fields:
            return owner.items[fields.index(name)]
    if found := _of_array(t, owner, ty, name) if isinstance(ty, Memref) else _of_number(t, owner, name):
        return found
    for (kind, method), lowering in METHODS.items():
        if method == name and isinstance(ty, kind):
            return Aggregate([opaque(lowering), owner], "method")
    raise Refusal(f"{ty} has no attribute '{name}' in device code")


@lowers_each(np, "real imag shape size ndim")
def _as_function(name: str, t: Tape, value: Value) -> Value:
    return attribute(t, value, name)


def _number_type(number: complex) -> types.Scalar:
    if not isinstance(number, int):
        return types.float64 if isinstance(number, float) else types.complex128
    if not types.int64.minval <= number <= types.uint64.maxval:
        raise Refusal(f"an integer of {number.bit_length()} bits does not fit 64 bits")
    return types.int64 if number <= types.int64.maxval else types.uint64


def _of_host(t: Tape, ty: Opaque, name: str) -> Value:
    if isinstance(ty.value, types.Scalar) and name in ("type", "itemsize", "kind"):
        return lift(t, getattr(ty.value.numpy, name))
    try:
        host = getattr(ty.value, name)
    except AttributeError:
        raise Refusal(f"{ty} has no attribute '{name}'") from None
    except Exception as error:
        raise Refusal(f"reading '{name}' of {ty} raised {error!r}") from None
    return lift(t, host)


def _of_array(t: Tape, array: Value, ty: Memref, name: str) -> Value | None:
    match name:
        case "shape":
            return Aggregate(arrays.shape(t, array))
        case "size":
            return arrays.product(t, arrays.shape(t, array))
        case "ndim":
            return integer(ty.ndim)
        case "dtype":
            return opaque(ty.dtype)
        case "itemsize":
            return integer(arrays.item_size(ty.dtype))
        case "nbytes":
            return arrays.product(t, [*arrays.shape(t, array), integer(arrays.item_size(ty.dtype))])
        case "strides":
            size = integer(arrays.item_size(ty.dtype))
            return Aggregate([binary(t, "*", stride, size) for stride in arrays.strides(t, array)])
        case "T":
            return arrays.transpose(t, array)
        case "flat":
            return arrays.flat(t, array)
    return None


def _of_number(t: Tape, number: Value, name: str) -> Value | None:
    match number.ty, name:
        case types.Complex(), "real" | "imag":
            return complex_parts(t, number)[name == "imag"]
        # An `IntEnum`'s member is its value.
        case types.Scalar(), "real" | "value":
            return number
        case types.Scalar() as ty, "imag":
            return cast(t, FALSE, ty)
        case types.Vector() as vector, "x" | "y" | "z" | "w" if "xyzw".index(name) < vector.count:
            return t.value(vector.dtype, f"vector.extract {'xyzw'.index(name)}", number)
    return None
