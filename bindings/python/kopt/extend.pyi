from collections.abc import Mapping, Sequence
from typing import final

from kopt._data import CompileError, Location

__all__ = ["Attribute", "Block", "Builder", "Op", "Type", "Value"]

@final
class Op:
    """An operation. `str` gives its text."""

    @property
    def name(self) -> str:
        """With its dialect, such as `memref.load`."""
    @property
    def location(self) -> Location | None: ...
    @property
    def operands(self) -> list[Value]: ...
    @property
    def results(self) -> list[Value]: ...
    @property
    def parent(self) -> Op | None: ...
    @property
    def regions(self) -> list[list[Block]]: ...
    @property
    def is_erased(self) -> bool: ...
    def walk(self, *names: str) -> list[Op]:
        """The ops in it at any depth, or those of these names. Each comes before its users."""
    def attribute(self, name: str) -> Attribute | None: ...
    def set_attribute(self, name: str, value: Attribute | str | None) -> None:
        """A `str` is MLIR's text, such as `4 : i32`. `None` removes the attribute."""
    def set_operand(self, position: int, value: Value) -> None: ...
    def add_block(self, region: int, arguments: Sequence[Type | str] = ...) -> Block: ...
    def erase(self) -> None:
        """Takes it out of the module, with all that is in it. Its results must be unused."""
    def replace(self, *values: Value) -> None:
        """Makes the users of each result use the value in its place, and erases it."""
    def error(self, message: str) -> CompileError:
        """An exception at its place in the source, for the pass to raise."""
    def warn(self, message: str) -> None: ...
    def remark(self, message: str) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Value:
    """An op's result, or a block's argument."""

    @property
    def type(self) -> Type: ...
    @property
    def defining_op(self) -> Op | None: ...
    @property
    def users(self) -> list[Op]: ...
    def replace_uses(self, other: Value) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Block:
    @property
    def arguments(self) -> list[Value]: ...
    @property
    def ops(self) -> list[Op]: ...
    @property
    def parent(self) -> Op: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Type:
    """`str` gives MLIR's text for it, which also serves wherever a type is taken."""

    @property
    def element(self) -> Type | None:
        """An array's element, a vector's lane, or a complex number's part."""
    @property
    def shape(self) -> tuple[int | None, ...] | None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Attribute:
    """`str` gives MLIR's text for it, which also serves wherever an attribute is taken."""

    @property
    def value(self) -> int | float | str | None:
        """A number, a string or a symbol's name; `None` for any other kind."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Builder:
    """A place to insert ops, which get the location of the op that names the place."""

    @staticmethod
    def before(op: Op) -> Builder: ...
    @staticmethod
    def at_end(block: Block) -> Builder: ...
    def constant(self, value: float, type: Type | str) -> Value: ...
    def op(self, op: str, /, *operands: Value) -> Value:
        """`build` for an op with one result, whose type follows from the operands."""
    def build(
        self,
        op: str,
        /,
        *operands: Value,
        results: Sequence[Type | str] = ...,
        attributes: Mapping[str, Attribute | str] = ...,
    ) -> Op:
        """Builds an op from its name and keywords, such as `arith.cmpi slt`. Its regions are empty."""
    def take(self, op: Op) -> None:
        """Moves an op here."""
