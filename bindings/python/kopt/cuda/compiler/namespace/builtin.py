"""Python's builtins, the `operator` module, and the methods of numbers and arrays."""

from __future__ import annotations

import builtins
import operator
from functools import partial, reduce

import numpy as np

from kopt import types
from kopt.cuda import intrinsics
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, is_integral, is_signed
from kopt.cuda.compiler.model.registry import (
    FUNCTIONS,
    METHODS,
    OPERATORS,
    Lowering,
    ask,
    lowers,
    lowers_each,
)
from kopt.cuda.compiler.model.rules import overloads, refuse
from kopt.cuda.compiler.model.tape import Tape, handles
from kopt.cuda.compiler.model.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Dynamic,
    Value,
    as_sequence,
    as_tuple,
    integer,
    one_or_more,
    opaque,
)
from kopt.cuda.compiler.namespace.device import position
from kopt.cuda.compiler.operations import arrays, cells, copies, folds, iteration, library, ranges, views
from kopt.cuda.compiler.operations.casts import branch, cast, coerce, truth
from kopt.cuda.compiler.operations.operators import binary, compare, extremum, unary

_FLOATS = overloads("f4, f8")
_DIVMOD = overloads("i8 i8, u8 u8, f4 f4, f8 f8")
_PLAIN_BITS = types.Integer, types.Float, types.NarrowFloat, types.Time
# Each boolean doubles the calls to printf, of which one runs.
_MAX_PRINTED_BOOLEANS = 8

FUNCTIONS.update({bool: truth, range: ranges.make})


def _operator(lowering: Lowering, symbol: str, count: int, t: Tape, *operands: Value) -> Value:
    if len(operands) != count:
        raise refuse(f"'{symbol}'", *operands)
    return lowering(t, symbol, *operands)


for _lowering, _count, _names in (
    (
        binary,
        2,
        "add + sub - mul * truediv / floordiv // mod % pow ** lshift << rshift >> and_ & or_ | xor ^",
    ),
    (compare, 2, "lt < le <= gt > ge >= eq == ne !="),
    (unary, 1, "neg - pos + invert ~ not_ not"),
):
    for _name, _symbol in zip(_names.split()[::2], _names.split()[1::2], strict=True):
        FUNCTIONS[getattr(operator, _name)] = partial(_operator, _lowering, _symbol, _count)
FUNCTIONS[pow] = FUNCTIONS[operator.pow]


@lowers(len)
def _len(t: Tape, value: Value) -> Value:
    if isinstance(value, Aggregate) and value.kind == "range":
        return ranges.length(t, value)
    return iteration.length(t, value)


@lowers(enumerate)
def _enumerate(t: Tape, iterable: Value, start: Value | None = None) -> Value:
    return Aggregate([iterable, cast(t, start or integer(0), types.int64)], "enumerate")


@lowers(zip)
def _zip(t: Tape, *iterables: Value) -> Value:
    return Aggregate(iterables, "zip")


@lowers(np.ndindex)
def _ndindex(t: Tape, *shape: Value) -> Value:
    sizes = one_or_more(shape[0]) if len(shape) == 1 else shape
    if not all(is_integral(size.ty) for size in sizes):
        raise refuse("'ndindex'", *shape)
    return Aggregate(
        [extremum(t, "max", cast(t, size, types.int64), integer(0)) for size in sizes], "ndindex"
    )


@lowers(np.ndenumerate)
def _ndenumerate(t: Tape, arr: Value) -> Value:
    arrays.type_of(arr, "'ndenumerate'")
    return _zip(t, _ndindex(t, *arrays.shape(t, arr)), arrays.flat(t, arr))


@lowers(ord)
def _ord(t: Tape, character: Value) -> Value:
    text = getattr(character, "value", None)
    if not (isinstance(text, str | bytes) and len(text) == 1):
        raise Refusal("'ord' takes one character that is known at compile time")
    return integer(ord(text))


@lowers(slice)
def _slice(t: Tape, first: Value, stop: Value | None = None, step: Value = NONE) -> Value:
    return Aggregate([first, stop, step] if stop else [NONE, first, NONE], "slice")


@lowers(type)
def _type(t: Tape, value: Value) -> Value:
    if not isinstance(value.ty, types.Scalar | types.NarrowFloat | types.Time):
        raise refuse("'type'", value)
    return opaque(value.ty)


@lowers(isinstance)
def _isinstance(t: Tape, value: Value, classes: Value) -> Value:
    """As in Numba, Python's `int`, `float` and `complex` stand for the widest types alone."""
    return TRUE if value.ty in [arrays.as_dtype(each) for each in one_or_more(classes)] else FALSE


@lowers_each(np, "finfo iinfo dtype")
def _describe(name: str, t: Tape, dtype: Value) -> Value:
    ty = arrays.as_dtype(dtype)
    if name == "dtype":
        return opaque(ty)
    if not isinstance(ty, types.Float if name == "finfo" else types.Integer):
        raise refuse(f"'{name}'", dtype)
    return opaque(getattr(np, name)(ty.numpy))


@lowers_each(builtins, "tuple list")
def _collect(name: str, t: Tape, iterable: Value | None = None) -> Value:
    items = iteration.known_items(t, iterable, f"what '{name}' takes") if iterable else ()
    return Aggregate(items, name.removeprefix("tuple"))


@lowers(intrinsics.literal_unroll)
def unrolled(t: Tape, iterable: Value) -> Value:
    return Aggregate([iterable], "unrolled")


@lowers_each(builtins, "all any")
def _quantify(name: str, t: Tape, items: Value) -> Value:
    if (values := as_sequence(items)) is None:
        return FUNCTIONS[getattr(np, name)](t, _row(name, items))
    truths = [TRUE if name == "all" else FALSE, *[truth(t, each) for each in values]]
    return reduce(partial(binary, t, "&" if name == "all" else "|"), truths)


@lowers(sum)
def _sum(t: Tape, items: Value, start: Value | None = None) -> Value:
    if (values := as_sequence(items)) is not None:
        return reduce(partial(binary, t, "+"), values, start or integer(0))
    return folds.fold(t, _row("sum", items), start or integer(0), partial(binary, t, "+"))


def _row(name: str, array: Value) -> Value:
    if not (isinstance(array.ty, Memref) and array.ty.ndim == 1):
        raise refuse(f"'{name}'", array)
    return array


@lowers_each(builtins, "min max")
def _extremum(name: str, t: Tape, first: Value, *rest: Value) -> Value:
    if isinstance(first.ty, Memref) and not rest:
        return folds.extreme(name, t, _row(name, first), keeps_nan=False)
    values = (first, *rest) if rest else as_sequence(first)
    if not values:
        raise refuse(f"'{name}'", first)
    return extremum(t, name, *values)


@lowers(abs)
def absolute(t: Tape, x: Value) -> Value:
    if own := ask(OPERATORS, (x.ty,), t, "abs", x):
        return own
    match x.ty:
        case types.Float():
            return t.real(x.ty, "math.absf", x)
        case types.Complex() as ty:
            return t.value(ty.underlying_float, "complex.abs", x)
        case types.Boolean():
            return cast(t, x, types.int8)
        case types.Integer():
            return x if x.low >= 0 else t.value(x.ty, "math.absi", x, bounds=(0, max(-x.low, x.high)))
    raise refuse("'abs'", x)


@lowers(int)
def _int(t: Tape, x: Value) -> Value:
    return x if isinstance(x.ty, types.Integer) else cast(t, x, types.int64)


@lowers(float)
def _float(t: Tape, x: Value) -> Value:
    if isinstance(x, Constant) and isinstance(x.value, str):
        try:
            return Constant(types.float64, float(x.value))
        except ValueError as error:
            raise Refusal(str(error)) from None
    if isinstance(x.ty, types.NarrowFloat):
        return cast(t, x, types.float32)
    return x if isinstance(x.ty, types.Float) else cast(t, x, types.float64)


@lowers(complex)
def _complex(t: Tape, real: Value, imag: Value | None = None) -> Value:
    is_narrow = all(part.ty == types.float32 for part in (real, imag or real))
    ty = types.complex64 if is_narrow else types.complex128
    if imag is None:
        return cast(t, real, ty)
    return t.value(
        ty, "complex.create", cast(t, real, ty.underlying_float), cast(t, imag, ty.underlying_float)
    )


@lowers(round)
def _round(t: Tape, number: Value, ndigits: Value | None = None) -> Value:
    if ndigits is None and is_integral(number.ty):
        return cast(t, number, types.int64)
    (x,) = coerce(t, "'round'", _FLOATS, [number])
    if ndigits is None:
        return cast(t, t.value(x.ty, "math.roundeven", x), types.int64)
    return t.program.call(t, library.round_to_digits, x, cast(t, ndigits, types.int64))


@lowers(divmod)
def _divmod(t: Tape, a: Value, b: Value) -> Value:
    a, b = coerce(t, "'divmod'", _DIVMOD, [a, b])
    return Aggregate([binary(t, "//", a, b), binary(t, "%", a, b)])


@lowers(print)
def _print(t: Tape, *values: Value, sep: Value | None = None, end: Value | None = None) -> Value:
    pieces = [
        *_joined(tuple(_printable(t, each) for each in values), sep or opaque(" ")),
        end or opaque("\n"),
    ]
    if sum(isinstance(each, Dynamic) and each.ty == types.boolean for each in pieces) > _MAX_PRINTED_BOOLEANS:
        raise Refusal(f"'print' takes at most {_MAX_PRINTED_BOOLEANS} booleans")
    _printf(t, pieces)
    return NONE


def _printable(t: Tape, value: Value) -> Value:
    """`threadIdx` and the like print as tuples."""
    name = (
        value.value.name
        if isinstance(value, Constant) and isinstance(value.value, intrinsics.Intrinsic)
        else ""
    )
    axes = [found for axis in "xyz" if (found := position(t, f"{name}.{axis}"))]
    return Aggregate(axes) if axes else value


def _joined(values: tuple[Value, ...], separator: Value) -> list[Value]:
    pieces: list[Value] = []
    for value in values:
        items = as_tuple(value)
        if items is None:
            pieces += [separator, value]
        else:
            pieces += [
                separator,
                opaque("("),
                *_joined(items, opaque(", ")),
                opaque(",)" if len(items) == 1 else ")"),
            ]
    return pieces[1:]


def _printf(t: Tape, pieces: list[Value]) -> None:
    """Prints in one call, so that threads' lines do not mix."""
    for at, piece in enumerate(pieces):
        if isinstance(piece, Dynamic) and piece.ty == types.boolean:
            arms = [
                partial(_printf, t, [*pieces[:at], opaque(word), *pieces[at + 1 :]])
                for word in ("True", "False")
            ]
            branch(t, piece, *arms)
            return
    text, refs = "", []
    for piece in pieces:
        if isinstance(piece, Constant) and isinstance(piece.value, str | bool | None):
            text += str(piece.value).replace("%", "%%")
        elif isinstance(piece.ty, types.NarrowFloat):
            text += "%f"
            refs.append(t.ref(cast(t, piece, types.float32)))
        elif isinstance(piece.ty, types.Integer | types.Float):
            text += "%f" if isinstance(piece.ty, types.Float) else "%lld" if is_signed(piece.ty) else "%llu"
            refs.append(t.ref(piece))
        else:
            raise Refusal(f"'print' takes strings, booleans, integers, floats and tuples, not {piece.ty}")
    t.record(lambda b: b.printf(text, *handles(refs)))


def conjugate(t: Tape, x: Value) -> Value:
    return t.real(x.ty, "complex.conj", x) if isinstance(x.ty, types.Complex) else x


def _bits_as(t: Tape, x: Value, dtype: Value) -> Value:
    ty = arrays.as_dtype(dtype)
    if not isinstance(ty, _PLAIN_BITS) or arrays.item_size(ty) != arrays.item_size(x.ty):
        raise Refusal(f"'view' of {x.ty} takes an integer or a float type of the same size, not {ty}")
    return cells.same_bits(t, x, ty)


def _bit_count(t: Tape, x: Value) -> Value:
    """As in Python, that of the magnitude."""
    return cast(t, t.value(x.ty, "math.ctpop", absolute(t, x), bounds=(0, 64)), types.uint8)


METHODS.update(
    {
        (types.Scalar, "conjugate"): conjugate,
        (types.Scalar, "item"): lambda t, x: x,
        (types.Integer, "bit_count"): _bit_count,
        (Memref, "item"): cells.only,
        (Memref, "view"): views.retyped,
        (Memref, "reshape"): arrays.reshape,
        (Memref, "ravel"): arrays.flatten,
        (Memref, "transpose"): arrays.transpose,
        (Memref, "fill"): copies.fill,
    }
)
METHODS.update({(family, "view"): _bits_as for family in _PLAIN_BITS})
