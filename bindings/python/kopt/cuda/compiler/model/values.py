"""What an expression evaluates to at compile time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

from kopt import types
from kopt.cuda.compiler.errors import NotConstant, Refusal
from kopt.cuda.compiler.model.kinds import Compound, is_integral
from kopt.cuda.compiler.reader.tree import Place
from kopt.types import Opaque, Type

if TYPE_CHECKING:
    from kopt import build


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
    #: The place of the Python number that gave the value its 64 bits, if one did.
    literal: Place | None = None
    #: For a boolean, what is known where it is true, and where it is false.
    facts: Mapping[bool, list[Fact]] = MappingProxyType({True: [], False: []})


class Constant(Value):
    """A number that is known now, `None`, or an object of the host such as a module or a function."""

    def __init__(self, ty: Type, value: Any, literal: Place | None = None) -> None:
        self.ty, self.value, self.literal = ty, value, literal
        if isinstance(ty, types.Integer | types.Boolean):
            self.low = self.high = int(value)


class Dynamic(Value):
    """A number, a vector, a pointer or an array that is known at run time."""

    #: The same integer as an `index`, if that is what it was made from.
    index: Ref | None = None
    #: The array that this one is a view of.
    base: Ref | None = None
    #: For a float64 that a literal has widened: a way to its rounding to float32, and that literal.
    narrowed: tuple[Callable[[], Value], Place | None] | None = None

    def __init__(self, ty: Type, ref: Ref, bounds: tuple[int, int] | None = None) -> None:
        self.ty, self.ref = ty, ref
        if isinstance(ty, types.Integer):
            fits = bounds and ty.minval <= bounds[0] <= bounds[1] <= ty.maxval
            self.low, self.high = bounds if bounds and fits else (ty.minval, ty.maxval)
        elif isinstance(ty, types.Boolean):
            self.high = 1


class Aggregate(Value):
    """A value that is made of others: a tuple, with a `kind` a `Compound`, or one `like` any other type."""

    def __init__(self, items: Iterable[Value], kind: str = "", fields: tuple[str, ...] = ()) -> None:
        self.items, self.kind, self.fields = tuple(items), kind, fields
        parts = [item.ty for item in self.items]
        self.ty = Compound(kind, parts) if kind else types.Tuple(parts, fields)

    @classmethod
    def like(cls, ty: Type, items: Iterable[Value]) -> Aggregate:
        value = cls.__new__(cls)
        value.items, value.fields = tuple(items), ty.fields if isinstance(ty, types.Tuple) else ()
        value.kind = ty.kind if isinstance(ty, Compound) else "" if isinstance(ty, types.Tuple) else "other"
        value.ty = ty.with_parts([item.ty for item in value.items])
        return value


NONE = Constant(types.none, None)
TRUE, FALSE = Constant(types.boolean, True), Constant(types.boolean, False)


def integer(value: int) -> Constant:
    return Constant(types.int64, value)


def time_constant(time: Any) -> Constant:
    """One of NumPy's `datetime64`s or `timedelta64`s, which is held as its count."""
    return Constant(types.from_dtype(time.dtype), int(time.astype("int64")))


def opaque(value: Any) -> Constant:
    return Constant(Opaque(value), value)


def may_be_none(value: Value) -> bool:
    return value.ty == types.none or isinstance(value.ty, types.Optional)


def is_member(value: Value) -> TypeGuard[Aggregate]:
    """Whether it is a member of an enum, which is held as its value."""
    return isinstance(value.ty, types.EnumMember)


def unmixed(value: Value) -> Value:
    """The value of a member that is also its value, as an `IntEnum`'s is. Anything else stays."""
    is_mixed = isinstance(value.ty, types.EnumMember) and value.ty.is_mixed
    return value.items[0] if is_mixed and is_member(value) else value


def all_unmixed(value: Value) -> Value:
    """The same for the items of a sequence too."""
    value = unmixed(value)
    if isinstance(value, Aggregate) and as_sequence(value):
        return Aggregate.like(value.ty, map(all_unmixed, value.items))
    return value


def forbid_strings(*values: Value) -> None:
    if any(isinstance(each, Constant) and isinstance(each.value, str) for each in values):
        raise Refusal("string operations are not supported")


def as_tuple(value: Value) -> tuple[Value, ...] | None:
    return value.items if isinstance(value, Aggregate) and not value.kind else None


def as_sequence(value: Value) -> tuple[Value, ...] | None:
    """The items of a tuple or a list, or of a generator expression, which have all been computed."""
    return value.items if isinstance(value, Aggregate) and value.kind in ("", "list", "generator") else None


def kind_of(value: Value) -> str | None:
    return value.kind if isinstance(value, Aggregate) else None


def one_or_more(value: Value) -> tuple[Value, ...]:
    items = as_tuple(value)
    return (value,) if items is None else items


def constant_integer(value: Value, what: str) -> int:
    value = unmixed(value)
    if not (isinstance(value, Constant) and is_integral(value.ty)):
        raise NotConstant(f"{what} must be an integer that is known at compile time")
    return value.low


def assemble(ty: Type, refs: Iterator[Ref]) -> Value:
    """The value of type `ty` whose leaves are the next of `refs`."""
    if ty.spelling:
        return Dynamic(ty, next(refs))
    if ty.parts is not None:
        return Aggregate.like(ty, [assemble(part, refs) for part in ty.parts])
    return Constant(ty, ty.value) if isinstance(ty, Opaque) else NONE
