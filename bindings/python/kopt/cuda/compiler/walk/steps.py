"""The steps of expressions: names, operators and calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import EnumType

from kopt import types
from kopt.cuda.compiler.errors import Refusal, Unresolved
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Dynamic,
    Value,
    as_sequence,
    integer,
    kind_of,
    unmixed,
)
from kopt.cuda.compiler.namespace.attributes import attribute, lift, set_attribute
from kopt.cuda.compiler.operations import comparisons, indexing, iteration
from kopt.cuda.compiler.operations.casts import choose, present, truth, unwrap
from kopt.cuda.compiler.operations.operators import binary, compare, in_place, unary
from kopt.cuda.compiler.reader.frozen import host_path
from kopt.cuda.compiler.reader.tree import Condition, Do, Junction, Not, Place, Test
from kopt.cuda.compiler.walk import closures
from kopt.cuda.compiler.walk.calls import call
from kopt.cuda.compiler.walk.merges import Guesses, Merger, Scope, given

_ITERATORS = ("enumerate", "zip", "ndindex")
#: The operands of a longer `and` follow each other, since the builder limits how deep constructs nest.
MAX_NESTED = 8
LAZY = "a generator expression must go straight to sum, min, max, tuple or list; elsewhere write a list"


class Steps:
    """Evaluates steps, with the variables in `scope`. The method `_op` is that of a step's `op`."""

    def __init__(self, t: Tape, scope: Scope, guesses: Guesses) -> None:
        self.t, self.scope, self.merger = t, scope, Merger(t, guesses)
        self.results: dict[Do, Value] = {}
        #: How many loops are around the code at hand.
        self.loop_depth = 0
        #: The variables that have been assigned, with the loops around that. Reading an iterator removes it.
        self.unread = dict.fromkeys(scope, 0)
        #: The first path that was given up for want of a type.
        self.unresolved: tuple[Unresolved, Place] | None = None

    def do(self, step: Do) -> None:
        self.t.place = step.place
        operands = [self.results[each] for each in step.operands]
        if "generator" in map(kind_of, operands) and not _exhausts(step, operands[0]):
            raise Refusal(LAZY)
        self.results[step] = getattr(self, f"_{step.op}")(step, *operands)

    def test(self, condition: Condition) -> Value:
        match condition:
            case Test(steps, operand):
                for step in steps:
                    self.do(step)
                self.t.place = operand.place
                return truth(self.t, self.results[operand])
            case Not(inner):
                return unary(self.t, "not", self.test(inner))
            case Junction(is_and, [first, *rest]) if 0 < len(rest) < MAX_NESTED:
                return self.join(is_and, self.test(first), Junction(is_and, rest))
            case Junction(is_and, [first, *rest]):
                result = self.test(first)
                for other in rest:
                    result = self.join(is_and, result, other)
                return result
        raise AssertionError("a junction has operands")

    def join(self, is_and: bool, first: Value, second: Condition) -> Value:
        arms = (lambda: self.test(second)), (lambda: first)
        return self.choose(first, *(arms if is_and else arms[::-1]))

    def choose(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        """One of two expressions, whose assignments do not last."""
        t, place, failed = self.t, self.t.place, []

        def arm(holds: bool) -> Value:
            outer, self.scope = self.scope, given(self.scope, condition, holds)
            try:
                value = yes() if holds else no()
            except Unresolved:
                failed.append(holds)
                raise
            finally:
                self.scope = outer
            t.place = place
            return value

        try:
            return choose(t, condition, lambda: arm(True), lambda: arm(False))
        except Unresolved as reason:
            if isinstance(condition, Constant):
                raise
            # The other arm gives the next pass a type, as that of a recursive call.
            self.unresolved = self.unresolved or (reason, t.place)
            return arm(not failed[0])

    def variable(self, name: str) -> Value | None:
        return self.merger.read(self.scope[name]) if name in self.scope else None

    def assign(self, name: str, value: Value) -> None:
        self.scope[name], self.unread[name] = value, self.loop_depth
        if self.t.options.debug and isinstance(value, Dynamic) and name.isidentifier():
            self.t.set(name, value.ty, value)

    def escaping(self, value: Value) -> Value:
        """The value as another function gets it."""
        return closures.bind(self.t.source, value, self.variable)

    def _constant(self, step: Do) -> Value:
        return lift(self.t, step.argument)

    def _global(self, step: Do) -> Value:
        return lift(self.t, self.t.source.lookup(step.argument))

    def _read(self, step: Do) -> Value:
        name, source = step.argument, self.t.source
        if not source.owner(name):
            return lift(self.t, source.lookup(name, is_global=False))
        if (value := self.variable(closures.key(source, source, name))) is None:
            # A later round of a loop may have assigned it.
            raise (Unresolved if self.loop_depth else Refusal)(f"'{name}' is read before it is assigned")
        # An iterator keeps no position, so each loop over one would start it afresh.
        if (
            kind_of(value) in _ITERATORS
            and name[0] not in "$."
            and self.unread.pop(name, None) != self.loop_depth
        ):
            raise Refusal(f"the iterator '{name}' may be used twice; make it where it is used")
        return value

    def _assign(self, step: Do, value: Value) -> None:
        self._require_own(step.argument)
        self.assign(step.argument, value)

    def _delete(self, step: Do) -> None:
        self._require_own(step.argument)
        self.scope.pop(step.argument, None)

    def _require_own(self, name: str) -> None:
        if name in self.t.source.code.co_freevars:
            raise Refusal("assigning to a 'nonlocal' variable is not supported in device code")

    def _alias(self, step: Do) -> None:
        old, new = step.argument
        self.scope.pop(new, None)
        if old in self.scope:
            self.scope[new] = self.scope[old]

    def _move(self, step: Do) -> None:
        self._alias(step)
        self.scope.pop(step.argument[0], None)

    def _took(self, step: Do) -> Value:
        """Whether a flag says that a path was taken. One that a constant has cut off was not."""
        name, number = step.argument
        taken = {at for each in self.merger.inputs(self.scope[name]) for at in range(each.low, each.high + 1)}
        if number not in taken or len(taken) == 1:
            return TRUE if number in taken else FALSE
        return compare(self.t, "==", self.merger.read(self.scope[name]), integer(number))

    def _refuse(self, step: Do) -> None:
        raise Refusal(step.argument)

    def _attribute(self, step: Do, owner: Value) -> Value:
        frozen = self.t.source.frozen
        if frozen and (path := host_path(self.t.source, step)) in frozen:
            return lift(self.t, frozen[path])
        owner = present(self.t, owner)
        return attribute(self.t, owner if step.argument == "value" else unmixed(owner), step.argument)

    def _set_attribute(self, step: Do, value: Value, owner: Value) -> None:
        set_attribute(self.t, unwrap(self.t, owner), step.argument, value)

    def _item(self, step: Do, container: Value, key: Value) -> Value:
        if isinstance(container, Constant) and isinstance(container.value, EnumType):
            return attribute(self.t, container, str(getattr(key, "value", key.ty)))
        return indexing.item(self.t, unwrap(self.t, container), key)

    def _set_item(self, step: Do, value: Value, container: Value, key: Value) -> None:
        indexing.place(self.t, unwrap(self.t, container), key).store(value)

    def _truth(self, step: Do, value: Value) -> Value:
        return truth(self.t, value)

    def _unary(self, step: Do, value: Value) -> Value:
        return unary(
            self.t, step.argument, truth(self.t, value) if step.argument == "not" else unwrap(self.t, value)
        )

    def _binary(self, step: Do, a: Value, b: Value) -> Value:
        symbol, operands = step.argument.removesuffix("="), (unwrap(self.t, a), unwrap(self.t, b))
        if symbol == "@":
            raise Refusal("'@' is not supported in device code")
        return (binary if symbol == step.argument else in_place)(self.t, symbol, *operands)

    def _compare(self, step: Do, a: Value, b: Value) -> Value:
        return comparisons.relate(self.t, step.argument, a, b)

    def _tuple(self, step: Do, *items: Value) -> Value:
        return Aggregate(items)

    def _list(self, step: Do, *items: Value) -> Value:
        return Aggregate(items, step.argument)

    def _slice(self, step: Do, *parts: Value) -> Value:
        return Aggregate([unwrap(self.t, part) for part in (*parts, NONE)[:3]], "slice")

    def _append(self, step: Do, items: Aggregate, item: Value) -> Value:
        # It would outlive the variables of the comprehension, which are its function's from Python 3.12.
        if closures.unbound(item):
            raise Refusal("a comprehension cannot make a list of inner functions")
        return Aggregate([*items.items, item], items.kind)

    def _extend(self, step: Do, items: Aggregate, more: Value) -> Value:
        return Aggregate([*items.items, *self.spread(more)], items.kind)

    def _freeze(self, step: Do, items: Aggregate) -> Value:
        return Aggregate(items.items)

    def _unpack(self, step: Do, value: Value) -> Value:
        return Aggregate(iteration.unpack(self.t, value, step.argument))

    def _part(self, step: Do, items: Aggregate) -> Value:
        return items.items[int(step.argument)]

    def _function(self, step: Do, defaults: Value, *keyword_defaults: Value) -> Value:
        (code, names), source = step.argument, self.t.source
        inner = self.t.program.source(source.function, source.frozen, code, source)
        return closures.make(inner, defaults, dict(zip(names, keyword_defaults, strict=True)))

    def _call(self, step: Do, callee: Value, *given: Value) -> Value:
        count = len(given) - len(step.argument)
        return self.call(callee, given[:count], step.argument, given[count:])

    def _spread_call(self, step: Do, callee: Value, arguments: Value, *keywords: Value) -> Value:
        return self.call(callee, self.spread(arguments), step.argument, keywords)

    def call(
        self, callee: Value, arguments: Sequence[Value], names: Sequence[str], values: Sequence[Value]
    ) -> Value:
        if not all(isinstance(name, str) for name in names):
            raise Refusal("'**' is not supported in device code")
        keywords = {name: self.escaping(value) for name, value in zip(names, values, strict=True)}
        return call(self.t, self.escaping(unwrap(self.t, callee)), [*map(self.escaping, arguments)], keywords)

    def spread(self, value: Value) -> Sequence[Value]:
        value = unwrap(self.t, value)
        if isinstance(value.ty, types.Array) or (kind_of(value) is None and as_sequence(value) is None):
            raise Refusal("'*' can spread only a tuple")
        return iteration.known_items(self.t, value, "what '*' spreads")


def _exhausts(step: Do, first: Value) -> bool:
    """Whether a step may take a generator, whose items have all been computed before they are asked for."""
    if step.op == "call":
        return any(getattr(first, "value", None) is each for each in (sum, min, max, tuple, list))
    return step.op in ("append", "extend", "unpack", "spread_call") or (
        step.op == "assign" and step.argument[0] == "$"
    )
