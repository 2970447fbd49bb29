"""The types of kernels' values, written as in Numba: `float32`, `int64[:, ::1]`, `void(float32[:])`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np


class Type:
    """A type. Two are equal if their names are.

    The compiler asks each type how to hold and merge its values. That part may change in any release.
    """

    #: How MLIR spells it, if a value is one of MLIR's.
    spelling: str | None = None
    #: The types of the values that one is made of, if it is made of others.
    parts: tuple[Type, ...] | None = None
    #: How an array holds one, if it can.
    storage: Storage | None = None

    def __init__(self, name: str) -> None:
        self.name = name

    def leaves(self, name: str = "") -> Iterator[tuple[str, Type]]:
        """MLIR's values that make up one of this type, each with a name."""
        if self.spelling:
            yield name, self
        for position, part in enumerate(self.parts or ()):
            yield from part.leaves(name and f"{name}_{position}")

    def with_parts(self, parts: Sequence[Type]) -> Type:
        """The type of its kind that is made of other parts."""
        return self

    def common(self, other: Type) -> Type | None:
        """The type that holds its values and those of a different type, if it knows one."""
        return None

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


class Storage(NamedTuple):
    """An element as one of MLIR's, or as `length` of them along one more axis."""

    word: Type
    word_size: int
    length: int | None = None

    @property
    def size(self) -> int:
        return self.word_size * (1 if self.length is None else self.length)


class Scalar(Type):
    """A boolean or a number. `numpy` is its dtype."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.numpy: np.dtype[Any] = np.dtype(name)
        self.bitwidth = bits = self.numpy.itemsize * 8
        spellings = {"b": "i1", "f": f"f{bits}", "c": f"complex<f{bits // 2}>"}
        self.spelling = spellings.get(self.numpy.kind, f"i{bits}")
        self.storage = Storage(self, self.numpy.itemsize)

    def common(self, other: Type) -> Type | None:
        return from_dtype(np.promote_types(self.numpy, other.numpy)) if isinstance(other, Scalar) else None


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
        self.dtype, self.count, self.spelling = dtype, count, f"vector<{count}x{dtype.spelling}>"
        self.storage = Storage(self, count * dtype.numpy.itemsize)


class NarrowFloat(Type):
    """`bfloat16`, or a float of 8 bits. On the host its dtype is that of its name in `ml_dtypes`."""

    def __init__(self, name: str, bitwidth: int, mlir_name: str) -> None:
        super().__init__(name)
        #: The builder holds a float of 8 bits in a byte.
        self.bitwidth, self.mlir_name, self.spelling = (
            bitwidth,
            mlir_name,
            "i8" if bitwidth == 8 else mlir_name,
        )
        self.storage = Storage(self, bitwidth // 8)

    def common(self, other: Type) -> Type | None:
        return unify(float32, other) if isinstance(other, Scalar) else None


class Time(Type):
    """A count of some `unit`, such as `ms`; an empty unit is NumPy's generic one."""

    spelling = "i64"

    def __init__(self, kind: str, unit: str) -> None:
        self.numpy: np.dtype[Any] = np.dtype(f"{kind}[{unit}]" if unit else kind)
        super().__init__(self.numpy.name)
        self.unit, self.storage = unit, Storage(self, 8)

    def common(self, other: Type) -> Type | None:
        try:
            return (
                from_dtype(np.promote_types(self.numpy, other.numpy))
                if isinstance(other, type(self))
                else None
            )
        except TypeError:
            return None


class NPDatetime(Time):
    """NumPy's `datetime64`."""

    def __init__(self, unit: str) -> None:
        super().__init__("datetime64", unit)


class NPTimedelta(Time):
    """NumPy's `timedelta64`."""

    def __init__(self, unit: str) -> None:
        super().__init__("timedelta64", unit)


class Text(Type):
    """A string of at most `count` characters, which zeros fill up. A value is those characters."""

    def __init__(self, kind: str, character: Integer, count: int) -> None:
        self.numpy: np.dtype[Any] = np.dtype((kind, count))
        super().__init__(f"[{'unichr' if kind == 'U' else 'char'} x {count}]")
        self.character, self.count, self.parts = character, count, (character,) * count
        self.storage = Storage(character, character.numpy.itemsize, count)

    def common(self, other: Type) -> Type | None:
        return max(self, other, key=lambda each: each.count) if isinstance(other, type(self)) else None


class CharSeq(Text):
    """NumPy's `S`."""

    def __init__(self, count: int) -> None:
        super().__init__("S", uint8, count)


class UnicodeCharSeq(Text):
    """NumPy's `U`."""

    def __init__(self, count: int) -> None:
        super().__init__("U", uint32, count)


class Field(NamedTuple):
    """A record's field. One with a `shape` is an array."""

    type: Type
    offset: int
    shape: tuple[int, ...]


class Record(Type):
    """A structured dtype. An array holds each record as the widest unsigned words that no field shares."""

    def __init__(self, dtype: Any) -> None:
        self.numpy: np.dtype[Any] = np.dtype(dtype)
        self.fields, self.size = dict[str, Field](), self.numpy.itemsize
        for name in self.numpy.names or ():
            own, offset = (self.numpy.fields or {})[name][:2]
            self.fields[name] = Field(from_dtype(own.base), offset, own.shape)
        members = (
            f"{name}[type={ty};offset={at};shape={shape}]" for name, (ty, at, shape) in self.fields.items()
        )
        super().__init__(f"Record({','.join(members)};{self.size};{self.numpy.isalignedstruct})")
        grains = [
            math.gcd(field.offset, alignment(field.type, is_word=True)) for field in self.fields.values()
        ]
        size = math.gcd(8, self.size, *grains)
        self.storage = Storage(from_dtype(f"u{size}"), size, self.size // size)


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
        self.parts, self.count = self.types, len(self.types)
        super().__init__(self._spelled([ty.name for ty in self.types]))

    def _spelled(self, items: list[str]) -> str:
        named = [f"{field}={item}" for field, item in zip(self.fields, items, strict=False)]
        return f"Tuple({', '.join(named or items)})"

    def __repr__(self) -> str:
        return self._spelled([*map(repr, self.types)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Tuple, (self.types, self.fields)

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __getitem__(self, key: Any) -> Any:
        return self.types[key] if isinstance(key, int) else super().__getitem__(key)

    def with_parts(self, parts: Sequence[Type]) -> Type:
        is_uniform = len(set(parts)) == 1 and not self.fields
        return UniTuple(parts[0], len(parts)) if is_uniform else Tuple(parts, self.fields)

    def common(self, other: Type) -> Type | None:
        if not isinstance(other, Tuple) or (parts := unify_each(self.types, other.types)) is None:
            return None
        return Tuple(parts, self.fields if self.fields == other.fields else ())


class UniTuple(Tuple):
    """A tuple of `count` values of one type."""

    def __init__(self, dtype: Type, count: int) -> None:
        super().__init__([dtype] * count)
        self.dtype = as_type(dtype)


BaseTuple = Tuple


class CPointer(Type):
    """A bare pointer, as CUDA C++ takes it."""

    spelling = "!llvm.ptr"

    def __init__(self, dtype: Type) -> None:
        self.dtype = as_type(dtype)
        super().__init__(f"{self.dtype}*")


class EnumMember(Type):
    """A member of an enum. A value is the member's own value."""

    def __init__(self, instance_class: type, dtype: Type) -> None:
        self.instance_class, self.dtype, self.parts = instance_class, as_type(dtype), (as_type(dtype),)
        #: Whether a member is also its value, as an `IntEnum`'s is.
        self.is_mixed = issubclass(instance_class, int | float | complex | str | tuple)
        super().__init__(f"{instance_class.__qualname__} at {id(instance_class)} of {self.dtype.name}")

    def __repr__(self) -> str:
        return f"a member of '{self.instance_class.__name__}'"

    def __reduce__(self) -> tuple[Any, ...]:
        """The name has the class's address, which differs in another process."""
        return EnumMember, (self.instance_class, self.dtype)

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return EnumMember(self.instance_class, *parts)

    def common(self, other: Type) -> Type | None:
        if not (isinstance(other, EnumMember) and other.instance_class is self.instance_class):
            return unify(self.dtype, other) if self.is_mixed and other != none else None
        return (dtype := unify(self.dtype, other.dtype)) and EnumMember(self.instance_class, dtype)


class Opaque(Type):
    """The type of one object of the host, such as a module, a function or a dtype, and of nothing else."""

    def __init__(self, value: Any) -> None:
        is_plain = isinstance(value, str | bytes | Type | np.dtype)
        super().__init__(f"object {value!r}" if is_plain else f"object {id(value)}")
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return Opaque, (self.value,)

    def __repr__(self) -> str:
        if type(self.value).__name__ in ("Intrinsic", "ExternFunction") or isinstance(self.value, Type):
            return repr(self.value)
        if isinstance(self.value, str):
            return "a string"
        name = getattr(self.value, "__name__", None)
        return f"'{name}'" if isinstance(name, str) else type(self.value).__name__


class Literal(Type):
    """What an overload sees of a constant, if it takes no other type or prefers this."""

    def __init__(self, value: Any) -> None:
        super().__init__(f"Literal[{type(value).__name__}]({value})")
        self.literal_value = value


class IntegerLiteral(Literal):
    """An integer."""


class StringLiteral(Literal):
    """A string."""


class Optional(Type):
    """A value that may be `None`. It is made of whether it is there, and what it is then."""

    def __init__(self, type: Type) -> None:
        self.type, self.parts = as_type(type), (boolean, as_type(type))
        super().__init__(f"optional({self.type.name})")

    def __repr__(self) -> str:
        return f"optional({self.type})"

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return Optional(parts[1])

    def common(self, other: Type) -> Type | None:
        inner = (
            self.type
            if other == none
            else unify(self.type, other.type if isinstance(other, Optional) else other)
        )
        return inner and Optional(inner)


class NoneType(Type):
    """The type of `None`."""

    def common(self, other: Type) -> Type | None:
        return other if isinstance(other, Optional) else Optional(other)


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


def unify(first: Type, second: Type) -> Type | None:
    """The type that holds values of both, if there is one."""
    return first if first == second else first.common(second) or second.common(first)


def unify_each(first: Sequence[Type], second: Sequence[Type]) -> list[Type] | None:
    """The same for each pair, if there is one for all."""
    items = [ty for ty in map(unify, first, second) if ty]
    return items if len(items) == len(first) == len(second) else None


def alignment(ty: Type, is_word: bool = False) -> int:
    """What an element's address is a multiple of. Only an aligned record has more than its word."""
    assert ty.storage
    if isinstance(ty, Record) and not is_word:
        return max(ty.storage.word_size, math.gcd(ty.size, ty.numpy.alignment))
    return ty.storage.word_size // (2 if isinstance(ty, Complex) else 1)


def from_dtype(dtype: Any) -> Any:
    """The type of a NumPy dtype, or of anything that `numpy.dtype` takes."""
    dtype = np.dtype(dtype)
    if dtype in _SCALARS:
        return _SCALARS[dtype]
    if dtype.names and dtype.itemsize:
        return Record(dtype)
    if dtype.isnative and dtype.kind in "mM":
        unit, count = np.datetime_data(dtype)
        unit = "" if unit == "generic" else f"{count}{unit}".removeprefix("1" * (count == 1))
        return (NPTimedelta if dtype.kind == "m" else NPDatetime)(unit)
    if dtype.isnative and dtype.kind in "SU" and dtype.itemsize:
        return CharSeq(dtype.itemsize) if dtype.kind == "S" else UnicodeCharSeq(dtype.itemsize // 4)
    if dtype.isnative and isinstance(narrow := _NAMED.get(dtype.name), NarrowFloat):
        return narrow
    raise TypeError(f"values of dtype {dtype} are not supported in device code")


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
        if hasattr(ty, "instance_class") and hasattr(ty, "dtype"):
            return EnumMember(ty.instance_class, ty.dtype)
        if name.startswith(("Record(", "datetime64", "timedelta64", "[char x", "[unichr x")):
            text = re.fullmatch(r"\[(char|unichr) x (\d+)\]", name)
            spelled = ("S" if text[1] == "char" else "U") + text[2] if text else name.removesuffix("[]")
            return as_type(from_dtype(ty.dtype if name.startswith("Record") else spelled))
        if name.startswith("OptionalType("):
            return Optional(ty.type)
        if name.startswith("class(") and isinstance(number := as_type(ty.instance_type), Scalar):
            return Opaque(number.numpy.type)
        if name.startswith("dtype(") and isinstance(number := as_type(ty.dtype), Scalar):
            return Opaque(number.numpy)
        if name.endswith("*"):
            return CPointer(ty.dtype)
        raise TypeError(f"the type {name} is not supported")
    raise TypeError(f"{ty!r} is not a type; write one as float32 or float32[:, ::1]")


void = none = NoneType("none")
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
bfloat16 = NarrowFloat("bfloat16", 16, "bf16")
float8_e4m3fn = NarrowFloat("float8_e4m3fn", 8, "f8E4M3FN")
float8_e5m2 = NarrowFloat("float8_e5m2", 8, "f8E5M2")
voidptr = CPointer(void)

_SCALARS = {ty.numpy: ty for ty in list(globals().values()) if isinstance(ty, Scalar)}
_NAMED: dict[str, Type] = {ty.name: ty for ty in list(globals().values()) if isinstance(ty, Type)}
_NAMED |= {"void*": voidptr, "__nv_bfloat16": bfloat16}

# A type checker would take a computed list for an empty one.
if not TYPE_CHECKING:
    __all__ = ["Signature", "from_dtype"] + [
        name
        for name, value in list(globals().items())
        if isinstance(value, Type) or (isinstance(value, type) and issubclass(value, Type))
    ]
