"""The types of kernels' values, written as in Numba: `float32`, `int64[:, ::1]`, `void(float32[:])`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np


class Type:
    """A type. Two are equal if their names are."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Type) and self.name == other.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, *arguments: Any) -> Any:
        """With types, the signature that returns this type. With a number, that number as this type."""
        if len(arguments) == 1 and isinstance(self, Scalar) and np.isscalar(arguments[0]):
            return self.numpy.type(arguments[0])
        return Signature(self, arguments)

    def __getitem__(self, dimensions: slice | tuple[slice, ...]) -> Array:
        """An array: `[:, :]` has any layout, `[:, ::1]` is row-major, `[::1, :]` column-major."""
        slices = dimensions if isinstance(dimensions, tuple) else (dimensions,)
        if not slices or not all(isinstance(each, slice) for each in slices):
            raise TypeError(f"write an array type as {self}[:] or {self}[:, ::1]")
        return Array(self, len(slices), "C" if slices[-1].step == 1 else "F" if slices[0].step == 1 else "A")


class Scalar(Type):
    """A boolean or a number. `numpy` is its dtype."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.numpy: np.dtype[Any] = np.dtype(name)
        self.bitwidth = self.numpy.itemsize * 8


class Boolean(Scalar):
    """True or false, a byte in memory."""


class Number(Scalar):
    """An integer, a float or a complex number."""


class Integer(Number):
    """A signed or an unsigned integer."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.signed = not name.startswith("u")
        self.minval = -(1 << self.bitwidth - 1) if self.signed else 0
        self.maxval = self.minval + (1 << self.bitwidth) - 1


class Float(Number):
    """An IEEE 754 float."""


class Complex(Number):
    """A pair of floats."""

    def __init__(self, name: str, underlying_float: Float) -> None:
        super().__init__(name)
        self.underlying_float = underlying_float


class Vector(Type):
    """One to four integers or floats, such as `cuda.float32x4`."""

    def __init__(self, dtype: Scalar, count: int) -> None:
        super().__init__(f"{dtype}x{count}")
        self.dtype, self.count = dtype, count


class Array(Type):
    """An array, whose `layout` is row-major (`C`), column-major (`F`) or any (`A`)."""

    def __init__(self, dtype: Type, ndim: int, layout: str, readonly: bool = False) -> None:
        if layout not in ("C", "F", "A"):
            raise ValueError(f"an array's layout is 'C', 'F' or 'A', not {layout!r}")
        if ndim == 0 or (ndim == 1 and layout == "F"):
            layout = "C"
        self.dtype, self.ndim, self.layout, self.mutable = as_type(dtype), ndim, layout, not readonly
        super().__init__(f"{'readonly ' * readonly}array({self.dtype}, {ndim}d, {layout})")


class Tuple(Type):
    """A tuple. A named tuple has `fields`."""

    def __init__(self, types: Iterable[Type], fields: tuple[str, ...] = ()) -> None:
        self.types, self.fields = tuple(map(as_type, types)), fields
        items = [f"{field}={ty}" for field, ty in zip(fields, self.types, strict=False)] or self.types
        super().__init__(f"Tuple({', '.join(map(str, items))})")


class UniTuple(Tuple):
    """A tuple of `count` values of one type."""

    def __init__(self, dtype: Type, count: int) -> None:
        super().__init__([dtype] * count)


class CPointer(Type):
    """A bare pointer, as CUDA C++ takes it."""

    def __init__(self, dtype: Type) -> None:
        self.dtype = as_type(dtype)
        super().__init__(f"{self.dtype}*")


class Signature:
    """The types of a function's arguments, and of its result unless that is to be inferred."""

    def __init__(self, return_type: Type | None, args: Iterable[Type]) -> None:
        self.return_type = None if return_type is None else as_type(return_type)
        self.args = tuple(map(as_type, args))

    def __repr__(self) -> str:
        return f"{self.return_type or ''}({', '.join(map(str, self.args))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


def from_dtype(dtype: Any) -> Scalar:
    """The type of a NumPy dtype, or of anything that `numpy.dtype` takes."""
    dtype = np.dtype(dtype)
    if dtype not in _SCALARS:
        what = "records" if dtype.names else f"values of dtype {dtype}"
        raise TypeError(
            f"{what} are not supported; kernels take booleans, integers, floats and complex numbers"
        )
    return _SCALARS[dtype]


def is_type(ty: object) -> bool:
    """Whether this is one of these types, or one of Numba's."""
    return isinstance(ty, Type) or hasattr(ty, "is_precise")


def as_type(ty: Any) -> Type:
    """One of these types, or the same type for one of Numba's, which is recognised by its attributes."""
    if isinstance(ty, Type):
        return ty
    name = getattr(ty, "name", None)
    if isinstance(name, str) and is_type(ty):
        if name in _NAMED:
            return _NAMED[name]
        if hasattr(ty, "layout") and hasattr(ty, "ndim"):
            return Array(ty.dtype, ty.ndim, ty.layout, not ty.mutable)
        if hasattr(ty, "types") and hasattr(ty, "count"):
            return Tuple(ty.types, tuple(getattr(ty, "fields", ())))
        if name.endswith("*"):
            return CPointer(ty.dtype)
        raise TypeError(f"the type {name} is not supported")
    raise TypeError(f"{ty!r} is not a type; write one as float32 or float32[:, ::1]")


void = none = Type("none")
boolean = bool_ = b1 = Boolean("bool")
int8 = i1 = char = Integer("int8")
int16 = i2 = short = Integer("int16")
int32 = i4 = intc = Integer("int32")
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = Integer("int64")
uint8 = u1 = byte = uchar = Integer("uint8")
uint16 = u2 = ushort = Integer("uint16")
uint32 = u4 = uintc = Integer("uint32")
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = Integer("uint64")
float16 = f2 = Float("float16")
float32 = f4 = Float("float32")
float64 = f8 = double = Float("float64")
complex64 = c8 = Complex("complex64", float32)
complex128 = c16 = Complex("complex128", float64)
voidptr = CPointer(void)

_SCALARS = {ty.numpy: ty for ty in list(globals().values()) if isinstance(ty, Scalar)}
_NAMED: dict[str, Type] = {ty.name: ty for ty in (void, voidptr, *_SCALARS.values())} | {"void*": voidptr}

# A type checker would take a computed list for an empty one.
if not TYPE_CHECKING:
    __all__ = ["Signature", "from_dtype"] + [
        name
        for name, value in list(globals().items())
        if isinstance(value, Type) or (isinstance(value, type) and issubclass(value, Type))
    ]
