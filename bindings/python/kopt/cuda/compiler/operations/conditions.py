"""What a condition says of integers' bounds: under `if i > 0`, the index of `a[i - 1]` needs no wrapping."""

from __future__ import annotations

from copy import copy

from kopt.cuda.compiler.model.values import FALSE, TRUE, Dynamic, Fact, Value

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def of_comparison(symbol: str, a: Value, b: Value) -> dict[bool, list[Fact]]:
    return {True: _given(symbol, a, b), False: _given(_OPPOSITES[symbol], a, b)}


def of_choice(condition: Value, yes: Value, no: Value) -> dict[bool, list[Fact]]:
    """For `yes if condition else no`, which may be an `and` or an `or`."""
    is_and, is_or = no is FALSE or no is condition, yes is TRUE or yes is condition
    return {
        True: [*condition.facts[True], *yes.facts[True]] if is_and else [],
        False: [*condition.facts[False], *no.facts[False]] if is_or else [],
    }


def narrowed(value: Value | None, facts: list[Fact]) -> Value | None:
    """A copy of `value` with tighter bounds, if the facts give any."""
    if not isinstance(value, Dynamic):
        return None
    low, high = value.low, value.high
    for fact in facts:
        if fact.value is value:
            low, high = max(low, fact.low), min(high, fact.high)
    if low > high or (low, high) == (value.low, value.high):
        return None
    value = copy(value)
    value.low, value.high = low, high
    return value


def _given(symbol: str, a: Value, b: Value) -> list[Fact]:
    if symbol == "==":
        return [Fact(a, b.low, b.high), Fact(b, a.low, a.high)]
    if symbol == "!=":
        return [Fact(a, a.low + 1, a.high)] if a.low == b.low == b.high else []
    less, more = (a, b) if symbol[0] == "<" else (b, a)
    gap = int(symbol in ("<", ">"))
    return [Fact(less, less.low, more.high - gap), Fact(more, less.low + gap, more.high)]
