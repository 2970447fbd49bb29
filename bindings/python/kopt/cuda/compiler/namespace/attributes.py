"""The host's objects as values, and the attributes of values."""

from __future__ import annotations

import enum
from functools import partial
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.functions import Jitted
from kopt.cuda.compiler.model.kinds import Compound, Memref, Reference
from kopt.cuda.compiler.model.registry import (
    ATTRIBUTES,
    FIELDS,
    FUNCTIONS,
    METHODS,
    ask,
    hook,
    load_rare,
    lowers_each,
    member,
)
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Value,
    forbid_strings,
    integer,
    opaque,
    time_constant,
)
from kopt.cuda.compiler.namespace import extensions
from kopt.cuda.compiler.namespace.device import position
from kopt.cuda.compiler.operations import arrays, cells, indexing, records, views
from kopt.cuda.compiler.operations.casts import cast, complex_parts
from kopt.cuda.compiler.operations.operators import binary
from kopt.cuda.intrinsics import Intrinsic

# What is surely no array, and so needs no closer look.
_CODE = (ModuleType, FunctionType, BuiltinFunctionType, type, str, types.Type, Jitted)


def lift(t: Tape, host: Any) -> Value:
    """A literal, a global or a module's attribute, frozen as it is now."""
    try:
        match host:
            case None:
                return NONE
            case bool() | np.bool_():
                return TRUE if host else FALSE
            case enum.Enum():
                return _member(type(host), lift(t, host.value))
            case np.void():
                return cells.load(t, arrays.table(t, np.asarray(host)), [])
            case np.datetime64() | np.timedelta64():
                return time_constant(host)
            case np.generic() if host.dtype.kind == "V" or host.dtype.name.startswith("float8"):
                return cast(t, lift(t, float(host.item())), types.from_dtype(host.dtype))
            case np.generic() if not isinstance(host, str | bytes):
                return Constant(types.from_dtype(host.dtype), host.item())
            case int() | float() | complex():
                return Constant(_number_type(host), host, t.place if t.place.text else None)
            case str() if any("\ud800" <= each <= "\udfff" for each in host):
                raise Refusal("this string has a surrogate, which is not text")
            case Intrinsic():
                return position(t, host.name) or opaque(host)
            case frozenset():
                return Aggregate([lift(t, each) for each in host], "list")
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
    if not isinstance(host, _CODE) and "__cuda_array_interface__" in dir(host):
        return t.program.capture(t, host)
    return opaque(host)


def attribute(t: Tape, owner: Value, name: str) -> Value:
    forbid_strings(owner)
    ty = owner.ty
    if field := ask(FIELDS, (ty,), t, owner, name):
        return field
    if getter := member(ATTRIBUTES, ty, name):
        return getter(t, owner)
    load_rare()
    if method := member(METHODS, ty, name):
        return Aggregate([opaque(method), owner], "method")
    if own := extensions.attribute(t, owner, name):
        return own
    raise Refusal(f"{ty} has no attribute '{name}' in device code")


def set_attribute(t: Tape, owner: Value, name: str, value: Value) -> None:
    if not records.fields_of(owner.ty):
        raise Refusal("assigning to an attribute is not supported, but for a record's field")
    indexing.place(t, owner, opaque(name)).store(value)


@lowers_each(np, "real imag shape size ndim")
def _as_function(name: str, t: Tape, value: Value) -> Value:
    return attribute(t, value, name)


def _number_type(number: complex) -> types.Scalar:
    if not isinstance(number, int):
        return types.float64 if isinstance(number, float) else types.complex128
    if not types.int64.minval <= number <= types.uint64.maxval:
        raise Refusal(f"an integer of {number.bit_length()} bits does not fit 64 bits")
    return types.int64 if number <= types.int64.maxval else types.uint64


def _member(kind: type, value: Value) -> Value:
    return Aggregate.like(types.EnumMember(kind, value.ty), [value])


@hook(FIELDS, types.Opaque)
def _of_host(t: Tape, owner: Constant, name: str) -> Value:
    host = owner.value
    if isinstance(host, types.Type) and host.storage and name in ("type", "itemsize"):
        return owner if name == "type" else integer(host.storage.size)
    if isinstance(host, types.Scalar) and name == "kind":
        return lift(t, getattr(host.numpy, name))
    try:
        found = getattr(host, name)
    except AttributeError:
        raise Refusal(f"{owner.ty} has no attribute '{name}'") from None
    except Exception as error:
        raise Refusal(f"reading '{name}' of {owner.ty} raised {error!r}") from None
    return lift(t, found)


@hook(FIELDS, types.Tuple, Compound)
def _of_aggregate(t: Tape, owner: Aggregate, name: str) -> Value | None:
    if owner.kind == "ctypes" and name == "data":
        return t.value(types.uint64, "llvm.ptrtoint", *owner.items)
    fields = ("start", "stop", "step") if owner.kind in ("range", "slice") else owner.fields
    return owner.items[fields.index(name)] if name in fields else None


@hook(FIELDS, Reference, Memref)
def _of_record(t: Tape, owner: Value, name: str) -> Value | None:
    """An array's own attributes come first."""
    is_taken = isinstance(owner.ty, Memref) and hasattr(np.ndarray, name)
    return (
        indexing.item(t, owner, opaque(name))
        if name in records.fields_of(owner.ty) and not is_taken
        else None
    )


@hook(FIELDS, types.Vector)
def _lane(t: Tape, vector: Value, name: str) -> Value | None:
    assert isinstance(vector.ty, types.Vector)
    lanes = [*"xyzw"][: vector.ty.count]
    return t.value(vector.ty.dtype, f"vector.extract {lanes.index(name)}", vector) if name in lanes else None


def _item_size(t: Tape, array: Value) -> Value:
    return integer(arrays.type_of(array).element.size)


def _strides(t: Tape, array: Value) -> Value:
    size = integer(arrays.type_of(array).element.word_size)
    return Aggregate([binary(t, "*", stride, size) for stride in arrays.strides(t, array)])


ATTRIBUTES.update(
    {
        (Memref, "shape"): lambda t, array: Aggregate(arrays.shape(t, array)),
        (Memref, "size"): lambda t, array: arrays.product(t, arrays.shape(t, array)),
        (Memref, "ndim"): lambda t, array: integer(array.ty.ndim),
        (Memref, "dtype"): lambda t, array: opaque(array.ty.dtype),
        (Memref, "itemsize"): _item_size,
        (Memref, "nbytes"): lambda t, array: arrays.product(
            t, [*arrays.shape(t, array), _item_size(t, array)]
        ),
        (Memref, "strides"): _strides,
        (Memref, "ctypes"): lambda t, array: Aggregate([arrays.address(t, array)], "ctypes"),
        (Memref, "T"): arrays.transpose,
        (Memref, "flat"): arrays.flat,
        (Memref, "real"): partial(views.part, "real"),
        (Memref, "imag"): partial(views.part, "imag"),
        (types.Complex, "real"): lambda t, number: complex_parts(t, number)[0],
        (types.Complex, "imag"): lambda t, number: complex_parts(t, number)[1],
        (types.Scalar, "real"): lambda t, number: number,
        (types.Scalar, "imag"): lambda t, number: cast(t, FALSE, number.ty),
        # A variable that holds an `IntEnum`'s member on one path and a number on another is a number.
        (types.Scalar, "value"): lambda t, number: number,
        (types.EnumMember, "value"): lambda t, member: member.items[0],
    }
)
