"""The types that only the compiler sees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from kopt import types
from kopt.build import array_type
from kopt.cuda.compiler.errors import Refusal
from kopt.types import Type

Sizes: TypeAlias = tuple[int | None, ...]


class Compound(Type):
    """A `range`, `slice`, `list`, `method`, `function`, `exception` or iterator, as what it is made of."""

    parts: tuple[Type, ...]

    def __init__(self, kind: str, parts: Iterable[Type]) -> None:
        self.kind, self.parts = kind, tuple(parts)
        super().__init__(f"{kind}({', '.join(part.name for part in self.parts)})")

    def __repr__(self) -> str:
        return f"list of {len(self.parts)}" if self.kind == "list" else self.kind

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return Compound(self.kind, parts)

    def common(self, other: Type) -> Type | None:
        if not isinstance(other, Compound) or other.kind != self.kind:
            return None
        parts = types.unify_each(self.parts, other.parts)
        return None if parts is None else self.with_parts(parts)


class Memref(types.Array):
    """An array with what is static about it. `strides` is `None` for a whole array in row-major order.

    Strides count the words of the element's storage. If an element is several, MLIR has an axis for them.
    A packed record's field has that record's words for its `element`.
    """

    spelling: str

    def __init__(
        self,
        dtype: Type,
        layout: str,
        shape: Sizes,
        strides: Sizes | None,
        readonly: bool = False,
        local: bool = False,
        element: types.Storage | None = None,
    ) -> None:
        if isinstance(dtype, types.Vector) and dtype.count == 3:
            raise Refusal(
                f"an array cannot hold {dtype}; use {dtype.dtype}x4, or {dtype.dtype} with a last axis of 3"
            )
        if not dtype.storage:
            raise Refusal(f"a value of type {dtype} cannot be stored in memory")
        super().__init__(dtype, len(shape), layout, readonly)
        self.shape, self.strides, self.local, self.element = shape, strides, local, element or dtype.storage
        #: The size of that axis, if there is one.
        self.inner = inner = () if self.element.length is None else (self.element.length,)
        all_strides = None if strides is None else (*strides, *[1] * len(inner))
        sizes = (*shape, *(inner if strides is None else [None] * len(inner)))
        self.spelling = array_type(mlir(self.element.word), sizes, all_strides)
        self.plain, self.name = self.name, f"{self.name} {self.spelling} {local}"

    def __repr__(self) -> str:
        return self.plain

    def common(self, other: Type) -> Type | None:
        if not isinstance(other, Memref) or (self.dtype, self.ndim) != (other.dtype, other.ndim):
            return None
        if self.element != other.element:
            return None
        layout = self.layout if self.layout == other.layout else "A"
        strides = None if self.strides is other.strides is None else _shared(self.steps(), other.steps())
        readonly, local = not (self.mutable and other.mutable), self.local or other.local
        shape = _shared(self.shape, other.shape)
        return Memref(self.dtype, layout, shape, strides, readonly, local, self.element)

    def steps(self) -> Sizes:
        """The strides, whether the type spells them or not."""
        if self.strides is not None:
            return self.strides
        steps: list[int | None] = [self.element.length or 1]
        for size in self.shape[:0:-1]:
            steps.insert(0, None if size is None or steps[0] is None else size * steps[0])
        return tuple(steps[: self.ndim])

    def view(self, layout: str, strides: Sequence[int | None]) -> Memref:
        shape = (None,) * len(strides)
        return Memref(self.dtype, layout, shape, tuple(strides), not self.mutable, self.local, self.element)

    def holding(self, dtype: Type, element: types.Storage | None = None) -> Memref:
        """A view of one element of another type, in the same memory."""
        return Memref(dtype, "C", (), (), not self.mutable, self.local, element)

    def as_local(self, local: bool) -> Memref:
        return Memref(
            self.dtype, self.layout, self.shape, self.strides, not self.mutable, local, self.element
        )


class Reference(Type):
    """A record as a value, which is the array of no dimensions that holds it."""

    def __init__(self, array: Type) -> None:
        assert isinstance(array, Memref) and isinstance(array.dtype, types.Record)
        self.record, self.parts = array.dtype, (array,)
        super().__init__(f"record in {array.name}")

    def __repr__(self) -> str:
        return self.record.name

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return Reference(*parts)

    def common(self, other: Type) -> Type | None:
        parts = (
            types.unify_each(self.parts or (), other.parts or ()) if isinstance(other, Reference) else None
        )
        return Reference(*parts) if parts else None


def mlir(ty: Type) -> str:
    if not ty.spelling:
        raise Refusal(f"a value of type {ty} cannot be stored in memory")
    return ty.spelling


def is_integral(ty: Type) -> bool:
    return isinstance(ty, types.Integer | types.Boolean)


def is_signed(ty: Type) -> bool:
    return isinstance(ty, types.Integer) and ty.signed


def as_parameter(ty: Type) -> Type:
    """The type that a function sees an argument of type `ty` as."""

    def convert(ty: Type) -> Type:
        if isinstance(ty, Memref):
            return ty.as_local(False) if ty.local else ty
        if isinstance(ty, types.Record):
            return Reference(Memref(ty, "C", (), None))
        if not isinstance(ty, types.Array):
            return ty
        unknown = (None,) * ty.ndim
        first = None if ty.dtype.storage and ty.dtype.storage.length else 1
        strides = {"C": None, "F": (first, *unknown[1:]), "A": unknown}[ty.layout]
        return Memref(ty.dtype, ty.layout, unknown, strides, not ty.mutable)

    return _each_part(ty, convert)


def as_local(ty: Type) -> Type:
    """The type of what a function returns, if it was given a local array."""
    return _each_part(ty, lambda part: part.as_local(True) if isinstance(part, Memref) else part)


def as_public(ty: Type) -> Type:
    if isinstance(ty, Reference):
        return ty.record
    if isinstance(ty, Memref):
        return types.Array(ty.dtype, ty.ndim, ty.layout, not ty.mutable)
    return ty.with_parts([*map(as_public, ty.parts)]) if ty.parts else ty


def holds_local(ty: Type) -> bool:
    return any(isinstance(leaf, Memref) and leaf.local for _, leaf in ty.leaves())


def _each_part(ty: Type, convert: Callable[[Type], Type]) -> Type:
    return ty.with_parts([_each_part(part, convert) for part in ty.parts]) if ty.parts else convert(ty)


def _shared(first: Sizes, second: Sizes) -> Sizes:
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))
