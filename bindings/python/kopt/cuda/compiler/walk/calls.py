"""Calls: finds what a callee is, and hands it to its family. Importing a family registers it."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda import intrinsics
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.functions import ExternFunction, Jitted, jitted_function
from kopt.cuda.compiler.model.registry import FUNCTIONS, Lowering, load_rare
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import NONE, Aggregate, Value, all_unmixed, integer, opaque
from kopt.cuda.compiler.namespace import builtin, device, extensions, maths  # noqa: F401
from kopt.cuda.compiler.namespace.attributes import lift
from kopt.cuda.compiler.operations import arrays, cells, library
from kopt.cuda.compiler.operations.casts import cast, coerce, unwrap
from kopt.cuda.compiler.operations.operators import compare
from kopt.cuda.intrinsics import Intrinsic
from kopt.types import Opaque

# These take `None` and members of enums as they are.
_COMPARING = (operator.eq, operator.ne)
# These hand a sequence's items on, so members of enums stay members.
_REARRANGING = (tuple, list, zip, enumerate, intrinsics.literal_unroll)
_CASTS: set[object] = {np.dtype(code).type for code in np.typecodes["AllInteger"] + np.typecodes["AllFloat"]}


def call(t: Tape, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(callee, Aggregate) and callee.kind == "method":
        method, receiver = callee.items
        assert isinstance(method.ty, Opaque)
        return _lower(t, "this method", method.ty.value, [receiver, *arguments], keywords)
    if isinstance(callee, Aggregate) and callee.kind == "function":
        return t.program.call_inner(t, callee, arguments, keywords)
    if not isinstance(callee.ty, Opaque):
        raise Refusal(f"a value of type {callee.ty} cannot be called")
    host, what = callee.ty.value, str(callee.ty)
    if lowering := _known(host):
        try:
            return _lower(t, what, lowering, arguments, keywords)
        except Refusal:
            with suppress(extensions.Declined):
                if result := extensions.call(t, host, arguments, keywords):
                    return result
            raise
    if result := extensions.call(t, host, arguments, keywords):
        return result
    if isinstance(host, type) and issubclass(host, tuple) and hasattr(host, "_fields"):
        return _named_tuple(t, host, arguments, keywords)
    if isinstance(host, type) and issubclass(host, BaseException):
        return Aggregate([callee, *arguments], "exception")
    if jitted_function(host):
        return t.program.call_jitted(t, host, arguments, keywords)
    if isinstance(host, FunctionType) and host.__globals__ is vars(library):
        return t.program.call(t, host, *arguments)
    if isinstance(host, FunctionType) and str(host.__module__).partition(".")[0] not in ("numpy", "numba"):
        raise Refusal(f"{what} is a plain Python function; decorate it with @cuda.jit(device=True)")
    raise Refusal(f"calling {what} is not supported in device code")


def _known(host: Any) -> Lowering | None:
    if isinstance(host, Hashable):
        if host not in FUNCTIONS and not (isinstance(host, types.Type | Jitted) or host in _CASTS):
            load_rare()
        if host in FUNCTIONS:
            return FUNCTIONS[host]
    if isinstance(host, types.Vector):
        return lambda t, *parts: _vector(t, host, parts)
    if isinstance(host, Intrinsic) and host.name.startswith("bf16."):
        return partial(device.half, types.bfloat16, host.name.removeprefix("bf16."))
    name = getattr(host, "__name__", None)
    if name in ("literal_unroll", "carray", "farray") and str(host.__module__).startswith("numba."):
        return FUNCTIONS[getattr(intrinsics, name)]
    is_numpy_type = isinstance(host, type) and issubclass(host, np.generic)
    if is_numpy_type or types.is_type(host):
        return lambda t, value: cast(t, value, arrays.as_dtype(opaque(host)))
    if isinstance(host, ExternFunction):
        return lambda t, *arguments: _extern(t, host, arguments)
    if isinstance(host, Intrinsic) and host.name.startswith("libdevice."):
        return lambda t, *arguments: maths.call_libdevice(t, host.name.removeprefix("libdevice."), *arguments)
    if name == "from_buffer" and type(getattr(host, "__self__", None)).__name__ == "FFI":
        return arrays.address
    return None


def _lower(
    t: Tape, what: str, lowering: Lowering, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    if lowering in map(FUNCTIONS.get, _REARRANGING):
        arguments = [unwrap(t, argument) for argument in arguments]
    elif lowering not in map(FUNCTIONS.get, _COMPARING):
        arguments = [all_unmixed(unwrap(t, argument)) for argument in arguments]
    keywords = {name: all_unmixed(value) for name, value in keywords.items()}
    try:
        return lowering(t, *arguments, **keywords)
    except TypeError:
        import inspect

        try:
            inspect.signature(lowering).bind(t, *arguments, **keywords)
        except TypeError as mismatch:
            raise Refusal(f"wrong arguments for {what}: {mismatch}") from None
        raise


def _named_tuple(t: Tape, kind: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    fields, defaults = kind._fields, getattr(kind, "_field_defaults", {})
    omitted = [field for field in fields[len(arguments) :] if field in defaults and field not in keywords]
    keywords = keywords | {field: lift(t, defaults[field]) for field in omitted}
    if len(arguments) > len(fields) or set(keywords) != set(fields[len(arguments) :]):
        raise Refusal(f"this named tuple takes each of {', '.join(fields)} once")
    return Aggregate([*arguments, *[keywords[field] for field in fields[len(arguments) :]]], fields=fields)


def _vector(t: Tape, ty: types.Vector, parts: Sequence[Value]) -> Value:
    """A vector from numbers and shorter vectors."""
    lanes: list[Value] = []
    for part in parts:
        if isinstance(part.ty, types.Vector):
            lanes += [t.value(part.ty.dtype, f"vector.extract {lane}", part) for lane in range(part.ty.count)]
        else:
            lanes.append(part)
    if len(lanes) != ty.count:
        raise refuse(str(ty), *parts)
    return t.value(ty, "vector.from_elements", *[cast(t, lane, ty.dtype) for lane in lanes])


def _extern(t: Tape, function: ExternFunction, given: Sequence[Value]) -> Value:
    name, result = function.name, function.sig.return_type or types.none
    if any(isinstance(ty, types.Array) for each in (*function.sig.args, result) for _, ty in each.leaves()):
        raise Refusal(
            f"'{name}' cannot take or return an array; declare a CPointer, and pass ffi.from_buffer(array)"
        )
    if isinstance(result, types.Tuple):
        raise Refusal(f"'{name}' cannot return a tuple; return its items through pointers")
    arguments = coerce(t, f"'{name}', which is {function.sig},", [function.sig.args], given)
    t.program.link(function.link)
    if function.abi == "c":
        return t.call_import(name, result, *arguments)
    slot = maths.scratch(t, types.int64 if result == types.none else result)
    status = t.call_import(name, types.int32, arrays.address(t, slot), *arguments)
    t.assert_(compare(t, "==", status, integer(0)), f"RuntimeError: '{name}' returned a status other than 0")
    return NONE if result == types.none else cells.load(t, slot, [integer(0)])
