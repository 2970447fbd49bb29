"""Numba's typing rules: which overload a call takes, and what type two paths merge to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

from kopt import types
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Compound, Reference
from kopt.cuda.compiler.model.values import Value
from kopt.types import Type

Overload: TypeAlias = tuple[Type, ...]

# How a row's type converts to a column's: exactly, by promotion, safely, unsafely, or not at all.
_CONVERSIONS = """
    b1   e s s s s s s s s s s s s s
    i1   u e p p p u u u u s s s s s
    i2   u u e p p u u u u u s s s s
    i4   u u u e p u u u u u u s u s
    i8   u u u u e u u u u u u s u s
    u1   u u s s s e p p p u s s s s
    u2   u u u s s u e p p u u s u s
    u4   u u u u s u u e p u u s u s
    u8   u u u u u u u u e u u s u s
    f2   u u u u u u u u u e p p s s
    f4   u u u u u u u u u u e p s s
    f8   u u u u u u u u u u u e u s
    c8   - - - - - - - - - - - - e p
    c16  - - - - - - - - - - - - u e
"""
_ROWS = {getattr(types, name).name: row for name, *row in map(str.split, _CONVERSIONS.strip().splitlines())}
# One conversion of a worse kind outweighs any number of better ones. Only a launch can pass an array or
# an integer as an address.
_WEIGHTS = {"e": 0, "p": 1, "s": 1 << 10, "u": 1 << 20, "address": 1 << 30, "-": 1 << 40}
_COSTS = {
    source: dict(zip(_ROWS, map(_WEIGHTS.__getitem__, row), strict=True)) for source, row in _ROWS.items()
}


def overloads(text: str) -> tuple[Overload, ...]:
    """Reads `"f4 i4, f8 i4"` as two overloads of two operands."""
    return tuple(tuple(getattr(types, name) for name in each.split()) for each in text.split(","))


def resolve(what: str, candidates: Iterable[Overload], arguments: Sequence[Value]) -> Overload:
    """The overload of a builtin that is cheapest to convert the arguments to; of equals, the first."""
    if not (best := _cheapest(candidates, [argument.ty for argument in arguments])):
        raise refuse(what, *arguments)
    return best[0]


def choose_signature(name: str, declared: Collection[Overload], given: Sequence[Type]) -> Overload:
    """The same among the signatures given to `cuda.jit`, at a launch or in a call. A tie is refused."""
    best, arguments = _cheapest(dict.fromkeys(declared), given), _spell([given])
    if not best:
        raise Refusal(f"'{name}' takes {_spell(declared)}, not {arguments}")
    if len(best) > 1:
        raise Refusal(
            f"'{name}' is ambiguous for {arguments}, which converts equally well to {_spell(best)}; "
            "cast the arguments, or add a signature"
        )
    return best[0]


def refuse(what: str, *arguments: Value) -> Refusal:
    return Refusal(f"{what} cannot take ({', '.join(str(argument.ty) for argument in arguments)})")


def unify_all(what: str, all_types: Iterable[Type]) -> Type:
    """The type that holds values of them all. `what` is the subject of a refusal."""
    result, *rest = all_types
    for ty in rest:
        if (merged := types.unify(result, ty)) is None:
            raise Refusal(f"{what} may be {result} or {ty}, and no one type holds both")
        result = merged
    return result


def _cheapest(candidates: Iterable[Overload], given: Sequence[Type]) -> list[Overload]:
    best: list[Overload] = []
    least = _WEIGHTS["-"] - 1
    for candidate in candidates:
        if len(candidate) == len(given) and (cost := sum(map(_cost, given, candidate))) <= least:
            best, least = [*best, candidate] if cost == least else [candidate], cost
    return best


def _spell(signatures: Iterable[Sequence[Type]]) -> str:
    return " or ".join(f"({', '.join(map(str, each))})" for each in signatures)


def _cost(source: Type, target: Type) -> int:
    if source.name in _COSTS and target.name in _COSTS:
        return _COSTS[source.name][target.name]
    match source, target:
        case types.Array() as a, types.Array() as b if a.dtype == b.dtype and a.ndim == b.ndim:
            if b.layout not in (a.layout, "A"):
                return _WEIGHTS["-"]
            if a.mutable != b.mutable:
                return _WEIGHTS["s" if a.mutable else "u"]
            return _WEIGHTS["e" if a.layout == b.layout else "s"]
        case types.Tuple() as s, types.Tuple() as t if len(s.types) == len(t.types):
            return max(map(_cost, s.types, t.types), default=0)
        case types.EnumMember(is_mixed=True) as member, _ if not isinstance(target, types.EnumMember):
            return _WEIGHTS["p"] + _cost(member.dtype, target)
        case types.NarrowFloat(), types.Scalar():
            return _WEIGHTS["p"] + _cost(types.float32, target)
        case types.Integer() | types.Float() | types.Boolean(), types.NarrowFloat():
            return _WEIGHTS["u"]
        case Compound(kind="ctypes", parts=[pointer]), types.CPointer():
            return _cost(pointer, target)
        case Reference() as reference, types.Record():
            return _cost(reference.record, target)
        case _, types.Optional() as optional if not isinstance(source, types.Optional):
            return _WEIGHTS["s"] + (0 if source == types.none else _cost(source, optional.type))
        case (types.Time(), types.Time()) | (types.Text(), types.Text()) if source != target:
            return _WEIGHTS["s" if source.common(target) == target else "-"]
        case types.CPointer(), types.CPointer() if source != target == types.voidptr:
            return _WEIGHTS["s"]
        case types.Array() as a, types.CPointer() as p if p.dtype in (a.dtype, types.void):
            return _WEIGHTS["address"]
        case types.Integer(), types.CPointer():
            return _WEIGHTS["address"]
    return 0 if source == target else _WEIGHTS["-"]
