"""What an expression evaluates to at compile time, and the types that only the compiler sees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeGuard

from kopt import types
from kopt.build import array_type
from kopt.cuda.compiler.source import Node, NotConstant, Refusal
from kopt.types import Type

if TYPE_CHECKING:
    from kopt import build

Sizes: TypeAlias = tuple[int | None, ...]


class Ref:
    """One of the builder's values, which it makes when the tape is played."""

    __slots__ = ("handle",)
    handle: build.Value


class Fact(NamedTuple):
    """That an integer lies from `low` to `high`."""

    value: Value
    low: int
    high: int


class Value:
    """A typed value. An integer or a boolean is known to lie from `low` to `high`."""

    ty: Type
    low = high = 0
    #: The Python number that gave the value its 64 bits, if one did.
    literal: Node | None = None
    #: For a boolean, what is known where it is true, and where it is false.
    facts: Mapping[bool, list[Fact]] = MappingProxyType({True: [], False: []})


class Constant(Value):
    """A number that is known now, `None`, or an object of the host such as a module or a function."""

    def __init__(self, ty: Type, value: Any, literal: Node | None = None) -> None:
        self.ty, self.value, self.literal = ty, value, literal
        if isinstance(ty, types.Integer | types.Boolean):
            self.low = self.high = int(value)


class Dynamic(Value):
    """A number, a vector, a pointer or an array that is known at run time."""

    #: The same integer as an `index`, if that is what it was made from.
    index: Ref | None = None
    #: The array that this one is a view of.
    base: Ref | None = None

    def __init__(self, ty: Type, ref: Ref, bounds: tuple[int, int] | None = None) -> None:
        self.ty, self.ref = ty, ref
        if isinstance(ty, types.Integer):
            fits = bounds and ty.minval <= bounds[0] <= bounds[1] <= ty.maxval
            self.low, self.high = bounds if bounds and fits else (ty.minval, ty.maxval)
        elif isinstance(ty, types.Boolean):
            self.high = 1


class Aggregate(Value):
    """A tuple, or with a `kind`, a `Record`."""

    def __init__(self, items: Iterable[Value], kind: str = "", fields: tuple[str, ...] = ()) -> None:
        self.items, self.kind, self.fields = tuple(items), kind, fields
        parts = [item.ty for item in self.items]
        self.ty = Record(kind, parts) if kind else types.Tuple(parts, fields)


class Record(Type):
    """A `range`, `slice`, `method`, `optional`, `enum` or an iterator, as the values that it is made of."""

    def __init__(self, kind: str, parts: Iterable[Type]) -> None:
        self.kind, self.types = kind, tuple(parts)
        super().__init__(f"{kind}({', '.join(part.name for part in self.types)})")

    def __repr__(self) -> str:
        if self.kind == "enum":
            return f"a member of {self.types[0]}"
        return f"optional({self.types[1]})" if self.kind == "optional" else self.kind


class Opaque(Type):
    """The type of one object of the host, and of nothing else."""

    def __init__(self, value: Any) -> None:
        super().__init__(f"object {value!r}" if isinstance(value, str | Type) else f"object {id(value)}")
        self.value = value

    def __repr__(self) -> str:
        if type(self.value).__name__ in ("Intrinsic", "ExternFunction") or isinstance(self.value, Type):
            return repr(self.value)
        if isinstance(self.value, str):
            return "a string"
        name = getattr(self.value, "__name__", None)
        return f"'{name}'" if isinstance(name, str) else type(self.value).__name__


class Memref(types.Array):
    """An array with what is static about it. `strides` is `None` for a whole array in row-major order."""

    def __init__(
        self,
        dtype: Type,
        layout: str,
        shape: Sizes,
        strides: Sizes | None,
        readonly: bool = False,
        local: bool = False,
    ) -> None:
        if isinstance(dtype, types.Vector) and dtype.count == 3:
            raise Refusal(
                f"an array cannot hold {dtype}; use {dtype.dtype}x4, or {dtype.dtype} with a last axis of 3"
            )
        super().__init__(dtype, len(shape), layout, readonly)
        self.shape, self.strides, self.local = shape, strides, local
        self.spelling = array_type(mlir(dtype), shape, strides)
        self.plain, self.name = self.name, f"{self.name} {self.spelling} {local}"

    def __repr__(self) -> str:
        return self.plain

    def steps(self) -> Sizes:
        """The strides, whether the type spells them or not."""
        if self.strides is not None:
            return self.strides
        steps: list[int | None] = [1]
        for size in self.shape[:0:-1]:
            steps.insert(0, None if size is None or steps[0] is None else size * steps[0])
        return tuple(steps[: self.ndim])

    def view(self, layout: str, strides: Sequence[int | None]) -> Memref:
        return Memref(
            self.dtype, layout, (None,) * len(strides), tuple(strides), not self.mutable, self.local
        )


NONE = Constant(types.none, None)
TRUE, FALSE = Constant(types.boolean, True), Constant(types.boolean, False)


def integer(value: int) -> Constant:
    return Constant(types.int64, value)


def opaque(value: Any) -> Constant:
    return Constant(Opaque(value), value)


def is_integral(ty: Type) -> bool:
    return isinstance(ty, types.Integer | types.Boolean)


def is_signed(ty: Type) -> bool:
    return isinstance(ty, types.Integer) and ty.signed


def may_be_none(value: Value) -> bool:
    return value.ty == types.none or (isinstance(value, Aggregate) and value.kind == "optional")


def is_member(value: Value) -> TypeGuard[Aggregate]:
    """Whether it is a member of an enum that is no number, which is held as its class and its value."""
    return isinstance(value, Aggregate) and value.kind == "enum"


def forbid_strings(*values: Value) -> None:
    if any(isinstance(each, Constant) and isinstance(each.value, str) for each in values):
        raise Refusal("string operations are not supported")


def as_tuple(value: Value) -> tuple[Value, ...] | None:
    return value.items if isinstance(value, Aggregate) and not value.kind else None


def one_or_more(value: Value) -> tuple[Value, ...]:
    items = as_tuple(value)
    return (value,) if items is None else items


def constant_integer(value: Value, what: str) -> int:
    if not (isinstance(value, Constant) and is_integral(value.ty)):
        raise NotConstant(f"{what} must be an integer that is known at compile time")
    return value.low


def mlir(ty: Type) -> str:
    """A type that one of the builder's values can have, as MLIR spells it."""
    match ty:
        case types.Integer():
            return f"i{ty.bitwidth}"
        case types.Float():
            return f"f{ty.bitwidth}"
        case types.Boolean():
            return "i1"
        case Memref():
            return ty.spelling
        case types.Complex():
            return f"complex<{mlir(ty.underlying_float)}>"
        case types.Vector():
            return f"vector<{ty.count}x{mlir(ty.dtype)}>"
        case types.CPointer():
            return "!llvm.ptr"
    raise Refusal(f"a value of type {ty} cannot be stored in memory")


def leaves(ty: Type, name: str = "") -> Iterator[tuple[str, Type]]:
    """The builder's values that make up one of type `ty`, each with a name."""
    if isinstance(ty, types.Tuple | Record):
        for position, part in enumerate(ty.types):
            yield from leaves(part, name and f"{name}_{position}")
    elif not isinstance(ty, Opaque) and ty != types.none:
        yield name, ty


def assemble(ty: Type, refs: Iterator[Ref]) -> Value:
    """The value of type `ty` whose leaves are the next of `refs`."""
    if isinstance(ty, types.Tuple | Record):
        parts = [assemble(part, refs) for part in ty.types]
        return Aggregate(parts, getattr(ty, "kind", ""), getattr(ty, "fields", ()))
    if isinstance(ty, Opaque):
        return Constant(ty, ty.value)
    return NONE if ty == types.none else Dynamic(ty, next(refs))


def as_parameter(ty: Type) -> Type:
    """The type that a function sees an argument of type `ty` as."""
    match ty:
        case Memref():
            return Memref(ty.dtype, ty.layout, ty.shape, ty.strides, not ty.mutable) if ty.local else ty
        case types.Array():
            unknown = (None,) * ty.ndim
            strides = {"C": None, "F": (1, *unknown[1:]), "A": unknown}[ty.layout]
            return Memref(ty.dtype, ty.layout, unknown, strides, not ty.mutable)
        case types.Tuple():
            return types.Tuple(map(as_parameter, ty.types), ty.fields)
    return ty


def as_local(ty: Type) -> Type:
    """The type of what a function returns, if it was given a local array."""
    if isinstance(ty, types.Tuple):
        return types.Tuple(map(as_local, ty.types), ty.fields)
    return (
        Memref(ty.dtype, ty.layout, ty.shape, ty.strides, not ty.mutable, True)
        if isinstance(ty, Memref)
        else ty
    )


def as_public(ty: Type) -> Type:
    if isinstance(ty, types.Tuple):
        return types.Tuple(map(as_public, ty.types), ty.fields)
    return types.Array(ty.dtype, ty.ndim, ty.layout, not ty.mutable) if isinstance(ty, Memref) else ty
