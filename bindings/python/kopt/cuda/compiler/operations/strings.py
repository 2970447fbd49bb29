"""Strings of a fixed size, as NumPy's arrays hold them: conversions, comparisons and lengths."""

from __future__ import annotations

from kopt import types
from kopt.cuda.compiler.model.registry import CASTS, OPERATORS, hook
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Aggregate, Constant, Value, integer
from kopt.cuda.compiler.operations.casts import select, truth
from kopt.cuda.compiler.operations.operators import COMPARISONS, compare
from kopt.types import Text, Type


@hook(CASTS, Text)
def _convert(t: Tape, value: Value, ty: Type) -> Value | None:
    """As in NumPy, what does not fit is cut off."""
    codes = _codes(value, ty) if isinstance(ty, Text) else None
    return (
        Aggregate.like(ty, _fitted(codes, ty, ty.count))
        if isinstance(ty, Text) and codes is not None
        else None
    )


@hook(OPERATORS, Text)
def _operate(t: Tape, symbol: str, *operands: Value) -> Value | None:
    ty = next(each.ty for each in operands if isinstance(each.ty, Text))
    all_codes = [codes for each in operands if (codes := _codes(each, ty)) is not None]
    if len(all_codes) < len(operands):
        return None
    if symbol in COMPARISONS:
        count = max(map(len, all_codes))
        return compare(t, symbol, *[Aggregate(_fitted(codes, ty, count)) for codes in all_codes])
    if symbol not in ("len", "bool"):
        return None
    length: Value = integer(0)
    for count, code in enumerate(all_codes[0], 1):
        length = select(t, truth(t, code), integer(count), length)
    return length if symbol == "len" else truth(t, length)


def _codes(value: Value, like: Text) -> list[Value] | None:
    """The characters of a string of that kind, or of a literal. One in ASCII is of either kind."""
    if isinstance(value, Aggregate) and isinstance(value.ty, type(like)):
        return [*value.items]
    text, is_bytes = getattr(value, "value", None), isinstance(like, types.CharSeq)
    if isinstance(text, str) and (text.isascii() or not is_bytes):
        return [Constant(like.character, ord(each)) for each in text]
    return [Constant(like.character, each) for each in text] if isinstance(text, bytes) and is_bytes else None


def _fitted(codes: list[Value], ty: Text, count: int) -> list[Value]:
    return [*codes[:count], *[Constant(ty.character, 0)] * (count - len(codes))]
