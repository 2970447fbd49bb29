"""Variables where paths meet.

Each assignment has its own type, and only a merge unifies. A merge costs nothing until its value is read, so
the types of a variable that is dead there need not agree. At the head of a loop the type is a guess, since
the paths back have not been seen; if one of them widens it, the function is compiled again with that type.
So too, a `while` loop's integers are taken to stay from 0 up, until a path back says otherwise.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from kopt import types
from kopt.cuda.compiler.errors import Unresolved
from kopt.cuda.compiler.model.rules import unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Value
from kopt.cuda.compiler.operations.casts import cast, note_widening
from kopt.cuda.compiler.operations.conditions import narrowed
from kopt.cuda.compiler.reader.tree import For, Place, While
from kopt.types import Type

Scope: TypeAlias = dict[str, "Value | Merge"]
_Key: TypeAlias = tuple[object, str]

# Above any index plus a stride, and low enough that a few such numbers add up without overflow.
_MAX_ASSUMED = 1 << 60
# Each wrong assumption may cost a pass.
_MAX_REFUTED = 8


class Guesses:
    """What the passes so far have learnt of merges."""

    def __init__(self) -> None:
        self.types: dict[_Key, Type] = {}
        self.unbounded: set[_Key] = set()


def given(scope: Scope, condition: Value, holds: bool) -> Scope:
    """The variables where a condition is known to hold, or not to."""
    scope = dict(scope)
    if facts := condition.facts[holds]:
        for name, binding in scope.items():
            scope[name] = narrowed(binding.value if isinstance(binding, Merge) else binding, facts) or binding
    return scope


class Edge:
    """The end of a path: its variables, and room to assign them."""

    def __init__(self, t: Tape, scope: Scope) -> None:
        self.scope, self.gap, self.place = dict(scope), t.gap(), t.place
        self.assigned: set[tuple[str, Type]] = set()


class Join:
    """The place where edges meet, which each pass knows by its `key`.

    The head of a `loop` is open to more edges until that ends.
    """

    def __init__(self, t: Tape, edges: list[Edge], key: object, loop: For | While | None = None) -> None:
        self.edges, self.gap, self.place, self.key, self.loop = edges, t.gap(), t.place, key, loop

    def scope(self, before: Scope, changed: Iterable[str]) -> Scope:
        return before | {name: Merge(self, name) for name in changed}


class Merge:
    """A variable at a join."""

    value: Value | None = None
    has_assumed_bounds = False
    #: Whether it was read before it had a type.
    was_missed = False

    def __init__(self, join: Join, name: str) -> None:
        self.join, self.name, self.key = join, name, (join.key, name)


class Merger:
    """Gives types and values to the merges of one pass over a function."""

    def __init__(self, t: Tape, guesses: Guesses) -> None:
        self.t, self.guesses = t, guesses
        self.pending: list[tuple[Merge, Place]] = []

    def read(self, binding: Value | Merge) -> Value:
        if isinstance(binding, Value):
            return binding
        if binding.value is None:
            self.pending.append((binding, self.t.place))
            ty, inputs, loops = self._survey(binding)
            if ty is None:
                binding.was_missed = True
                raise Unresolved(f"'{binding.name}' is read before it is assigned")
            with self.t.into(binding.join.gap, binding.join.place):
                binding.value = value = self.t.get(_variable(binding.name), ty)
            if not loops and inputs and isinstance(ty, types.Integer):
                value.low, value.high = min(each.low for each in inputs), max(each.high for each in inputs)
            elif ty == types.int64 and _are_indices(inputs) and self._may_assume(binding, loops):
                value.low, value.high, binding.has_assumed_bounds = 0, _MAX_ASSUMED, True
            # A counter that starts as a literal is no longer one.
            if (
                inputs
                and isinstance(ty, types.Float if loops else types.Scalar)
                and all(each.literal for each in inputs)
            ):
                value.literal = inputs[0].literal
        return binding.value

    def inputs(self, binding: Value | Merge) -> list[Value]:
        """The values that are known to reach it."""
        return [binding] if isinstance(binding, Value) else self._survey(binding)[1]

    def finish(self) -> bool:
        """Assigns the variables that were read, on each edge. False if a guess has changed instead."""
        is_settled = True
        while self.pending:
            merge, self.t.place = self.pending.pop()
            ty, inputs, _ = self._survey(merge)
            if ty is None:
                continue
            if merge.was_missed or merge.value is None or merge.value.ty != ty:
                self.guesses.types[merge.key], is_settled = ty, False
                continue
            if merge.has_assumed_bounds and not _are_indices(inputs):
                self.guesses.unbounded.add(merge.key)
                is_settled = False
            note_widening(self.t, ty, *inputs)
            for edge in merge.join.edges:
                if merge.name in edge.scope and (merge.name, ty) not in edge.assigned:
                    edge.assigned.add((merge.name, ty))
                    self._assign(edge, merge.name, ty)
        return is_settled

    def _may_assume(self, merge: Merge, loops: list[For | While]) -> bool:
        refuted = self.guesses.unbounded
        is_in_while = all(isinstance(loop, While) for loop in loops)
        return is_in_while and merge.key not in refuted and len(refuted) < _MAX_REFUTED

    def _assign(self, edge: Edge, name: str, ty: Type) -> None:
        binding = edge.scope[name]
        if isinstance(binding, Merge) and not binding.value and not self._survey(binding)[0]:
            return
        value = self.read(binding)
        with self.t.into(edge.gap, edge.place):
            self.t.set(_variable(name), ty, cast(self.t, value, ty))

    def _survey(self, merge: Merge) -> tuple[Type | None, list[Value], list[For | While]]:
        """The type of a merge, the values that reach it, and the loops that may yet bring more."""
        inputs: list[Value] = []
        merges, seen = [merge], {merge}
        for each in merges:
            for edge in each.join.edges:
                binding = edge.scope.get(each.name)
                if isinstance(binding, Merge) and binding.value is None and binding not in seen:
                    seen.add(binding)
                    merges.append(binding)
                elif value := binding.value if isinstance(binding, Merge) else binding:
                    inputs.append(value)
        guessed = self.guesses.types
        found = [each.ty for each in inputs] + [guessed[each.key] for each in merges if each.key in guessed]
        ty = (
            unify_all("this expression" if merge.name[0] == "$" else f"'{merge.name}'", found)
            if found
            else None
        )
        return ty, inputs, [each.join.loop for each in merges if each.join.loop]


def _variable(name: str) -> object:
    """Only the user's variables have names in the module."""
    return name if name.isidentifier() else (name,)


def _are_indices(values: list[Value]) -> bool:
    return all(each.low >= 0 and each.high <= _MAX_ASSUMED for each in values)
