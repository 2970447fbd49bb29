"""Turns `if done: return` and `if skip: continue` into an `if` with the rest of the body as its other arm.

A jump makes the builder write blocks and branches. Without one it writes `scf` ops, which inline anywhere and
which the optimiser can reason about.
"""

from __future__ import annotations

import ast

# Later guards stay jumps, since the builder limits how deep constructs nest.
_DEEPEST = 32


class Exit(ast.Return):
    """A `return` that nothing follows, and that therefore need not jump."""


def function_body(body: list[ast.stmt]) -> list[ast.stmt]:
    """The same function, in which every path ends with a `return` or an `Exit`."""
    return _nest(body, ast.Return, [ast.copy_location(Exit(None), body[-1])], _DEEPEST)


def loop_body(body: list[ast.stmt]) -> list[ast.stmt]:
    return _nest(body, ast.Continue, [], _DEEPEST)


def _nest(body: list[ast.stmt], jump: type[ast.stmt], end: list[ast.stmt], depth: int) -> list[ast.stmt]:
    for at, node in enumerate(body):
        if isinstance(node, jump):
            last = [ast.copy_location(Exit(node.value), node)] if isinstance(node, ast.Return) else []
            return [*body[:at], *last]
        if isinstance(node, ast.If) and depth:
            arms, rest = (node.body, node.orelse), body[at + 1 :]
            if not rest or any(_ends_with(arm, jump) for arm in arms):
                then, otherwise = (
                    _nest(arm if _ends_with(arm, jump) else arm + rest, jump, end, depth - bool(rest))
                    for arm in arms
                )
                return [*body[:at], ast.copy_location(ast.If(node.test, then, otherwise), node)]
    return body + end


def _ends_with(body: list[ast.stmt], jump: type[ast.stmt]) -> bool:
    if body and isinstance(last := body[-1], ast.If):
        return _ends_with(last.body, jump) and _ends_with(last.orelse, jump)
    return bool(body) and isinstance(body[-1], jump)
