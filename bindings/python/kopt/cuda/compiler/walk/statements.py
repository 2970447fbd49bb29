"""Statements: one pass over a function's body, which infers types as it records code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from kopt import types
from kopt.cuda.compiler.errors import Refusal, Unresolved
from kopt.cuda.compiler.model.kinds import is_integral
from kopt.cuda.compiler.model.tape import Block, Tape, is_cheap
from kopt.cuda.compiler.model.values import FALSE, NONE, TRUE, Aggregate, Constant, Ref, Value, kind_of
from kopt.cuda.compiler.operations import iteration
from kopt.cuda.compiler.operations.casts import to_index, unwrap
from kopt.cuda.compiler.operations.operators import unary
from kopt.cuda.compiler.reader import tree
from kopt.cuda.compiler.reader.tree import Body, Do, For, If, Jump, Junction, Raise, Refuse, Return, While
from kopt.cuda.compiler.walk import unrolling
from kopt.cuda.compiler.walk.merges import Edge, Guesses, Join, Scope, given
from kopt.cuda.compiler.walk.steps import LAZY, MAX_NESTED, Steps


class Loop:
    """The paths that start a loop's next round, or its first, and those that break out of it."""

    def __init__(self, entry: Edge) -> None:
        self.rounds, self.breaks = [entry], list[Edge]()


class Statements(Steps):
    """Walks a body. `is_reachable` turns false after a jump."""

    def __init__(self, t: Tape, scope: Scope, guesses: Guesses) -> None:
        super().__init__(t, scope, guesses)
        self.is_reachable = True
        self.loops: list[Loop] = []
        #: The number of the round at hand, for each unrolled loop around it.
        self.rounds: tuple[int, ...] = ()
        #: Each returned value, with room to convert and return it.
        self.returns: list[tuple[Value, Block, Return]] = []

    def body(self, body: Body) -> None:
        try:
            for statement in body:
                if not self.is_reachable:
                    return
                self.statement(statement)
        except Unresolved as reason:
            self.unresolved = self.unresolved or (reason, self.t.place)
            self.is_reachable = False

    def statement(self, statement: tree.Statement) -> None:
        if isinstance(statement, Do):
            return self.do(statement)
        t, t.place = self.t, statement.place
        match statement:
            case If(result=str() as name):
                self.choice(statement, name)
            case If():
                self.if_(statement)
            case While():
                self.loop(statement, None)
            case For(iterable=iterable):
                self.for_(statement, unwrap(t, self.results[iterable]))
            case Return(operand=operand):
                self.returns.append(
                    (self.escaping(self.results[operand]) if operand else NONE, t.gap(), statement)
                )
                self.is_reachable = False
            case Jump(is_break=is_break):
                self.leave(self.loops[-1].breaks if is_break else self.loops[-1].rounds)
                t.record(lambda b: b.break_() if is_break else b.continue_())
            case Raise(operand=exception):
                t.assert_(FALSE, *self.message(self.results[exception]))
                self.is_reachable = False
            case Refuse(message=message):
                raise Refusal(message)

    def choice(self, statement: If, name: str) -> None:
        def arm(body: Body) -> Value:
            for each in body:
                self.statement(each)
            return self.merger.read(self.scope[name])

        condition, self.t.place = self.test(statement.condition), statement.place
        self.scope[name] = self.choose(
            condition, partial(arm, statement.then), partial(arm, statement.otherwise)
        )

    def if_(self, statement: If) -> None:
        condition, arms = statement.condition, (statement.then, statement.otherwise)
        for holds, failure, rest in (False, *arms), (True, *arms[::-1]):
            if not rest and failure and isinstance(failure[-1], Raise) and all(map(_is_plain, failure[:-1])):
                return self.assertion(self.test(condition), holds, failure)
        if (
            isinstance(condition, Junction)
            and not arms[condition.is_and]
            and len(condition.operands) <= MAX_NESTED
        ):
            return self.nest(statement, condition.is_and, condition.operands)
        self.branch(statement, self.test(condition), *(partial(self.body, arm) for arm in arms))

    def nest(self, statement: If, is_and: bool, operands: Sequence[tree.Condition]) -> None:
        """`if a and b:` is one test if `b` is cheap, and else two `if`s. So is `if not (a or b):`."""
        t, test, rest = self.t, self.test(operands[0]), operands[1:]
        if rest and self.is_cheap(is_and, test, Junction(is_and, [*rest])):
            test, rest = self.join(is_and, test, Junction(is_and, [*rest])), []
        while rest and (isinstance(test, Constant) or self.is_cheap(is_and, test, rest[0])):
            test, rest = self.join(is_and, test, rest[0]), rest[1:]
        inside = partial(self.body, statement.then if is_and else statement.otherwise)
        arms = (partial(self.nest, statement, is_and, rest) if rest else inside), lambda: None
        t.place = statement.place
        self.branch((statement, len(rest)), test, *(arms if is_and else arms[::-1]))

    def is_cheap(self, is_and: bool, first: Value, second: tree.Condition) -> bool:
        unread = dict(self.unread)
        with self.t.into([]) as trial:
            self.join(is_and, first, second)
        self.unread = unread
        return is_cheap(trial)

    def branch(
        self, key: object, condition: Value, then: Callable[[], None], otherwise: Callable[[], None]
    ) -> None:
        if isinstance(condition, Constant):
            return then() if condition.value else otherwise()
        t = self.t
        before = after = self.scope
        blocks: list[Block] = [[], []]
        edges: list[Edge] = []
        changed: list[str] = []
        for block, arm, holds in zip(blocks, (then, otherwise), (True, False), strict=True):
            start = given(before, condition, holds)
            self.scope, self.is_reachable = dict(start), True
            with t.into(block):
                try:
                    arm()
                except Unresolved as reason:
                    self.unresolved, self.is_reachable = self.unresolved or (reason, t.place), False
                if self.is_reachable:
                    changed += [name for name, value in self.scope.items() if value is not start.get(name)]
                    # What the condition says goes on holding if only this arm leads on.
                    after = before if edges else start
                self.leave(edges)
        t.if_(condition, *blocks)
        self.scope = Join(t, edges, (key, self.rounds)).scope(after, changed)
        self.is_reachable = bool(edges)

    def for_(self, statement: For, iterable: Value) -> None:
        only_collects = all(
            isinstance(it, Do) and it.op in ("read", "append", "assign") for it in statement.body
        )
        if kind_of(iterable) == "generator" and not (statement.collects and only_collects):
            raise Refusal(LAZY)
        if statement.collects or kind_of(iterable) == "unrolled" or iteration.is_empty(iterable):
            return self.unroll(
                statement, iteration.known_items(self.t, iterable, "what a comprehension goes over")
            )
        self.loop(statement, iterable)

    def unroll(self, statement: For, items: Sequence[Value]) -> None:
        outer, (flag, body) = self.rounds, unrolling.one_round(statement)
        self.scope[flag] = TRUE
        for number, item in enumerate(items):
            if self.is_reachable:
                self.rounds, self.scope[statement.item] = (*outer, number), item
                self.loop_depth += 1
                self.body(body)
                self.loop_depth -= 1
        self.rounds = outer

    def loop(self, statement: For | While, iterable: Value | None) -> None:
        t, rounds = self.t, iterable and iteration.rounds(self.t, iterable)
        test = statement.condition if isinstance(statement, While) else None
        changed = tree.assigned([statement])
        before, loop = self.scope, Loop(Edge(t, self.scope))
        with t.into([]) as start:
            head = Join(t, loop.rounds, (statement, self.rounds, "head"), loop=statement)
        self.scope = head.scope(before, changed)
        self.loop_depth += 1
        body: Block = []
        try:
            if rounds and isinstance(statement, For):
                body, ends, counter = start, loop.rounds, iteration.counted(t, *rounds.bounds, start)
                with t.into(body):
                    self.scope[statement.item] = rounds.item(counter)
            else:
                with t.into(start):
                    condition = self.test(test) if test else TRUE
                    holds, entered = t.ref(condition), Edge(t, given(self.scope, condition, True))
                    ends = (
                        [] if isinstance(condition, Constant) and condition.value else [Edge(t, self.scope)]
                    )
                t.while_(start, holds, body)
                # The body cannot see the condition's values, so variables carry them.
                with t.into(body):
                    inside = Join(t, [entered], (statement, self.rounds, "body"))
                    self.scope = inside.scope(given(before, condition, True), changed)
            self.loops.append(loop)
            with t.into(body):
                self.body(statement.body)
                self.leave(loop.rounds)
            self.loops.pop()
        finally:
            self.loop_depth -= 1
        head.loop, edges = None, ends + loop.breaks
        self.scope = Join(t, edges, (statement, self.rounds)).scope(before, changed)
        self.is_reachable = bool(edges)

    def leave(self, edges: list[Edge]) -> None:
        """Ends the path at hand, if there is one, as one of `edges`."""
        if self.is_reachable:
            edges.append(Edge(self.t, self.scope))
        self.is_reachable = False

    def assertion(self, condition: Value, holds: bool, failure: Body) -> None:
        """The exception is made only on failure, unless that is harmless and all but free."""
        t, last = self.t, failure[-1]
        assert isinstance(last, Raise)
        if isinstance(condition, Constant) and bool(condition.value) == holds:
            return
        outer, self.scope = self.scope, given(self.scope, condition, not holds)
        with t.into([]) as block:
            for step in failure[:-1]:
                self.statement(step)
            t.place = last.place
            message = self.message(self.results[last.operand])
        self.scope, t.place = given(outer, condition, holds), last.place
        is_well = condition if holds else unary(t, "not", condition)
        if is_cheap(block):
            t.block.append(block)
            t.assert_(is_well, *message)
        else:
            with t.into(block):
                t.assert_(FALSE, *message)
            t.if_(is_well, [], block)
        # What follows an `assert` is compiled whatever it says; a `raise` may guard what cannot be.
        self.is_reachable = not isinstance(condition, Constant) or message[0].startswith("AssertionError")

    def message(self, exception: Value) -> tuple[str, *tuple[Ref, ...]]:
        """An exception's text, and the number for each `{}` in it."""
        is_made = isinstance(exception, Aggregate) and exception.kind == "exception"
        named, *arguments = exception.items if isinstance(exception, Aggregate) and is_made else [exception]
        kind = getattr(named, "value", None)
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise Refusal("'raise' takes an exception's class, or a call of one")
        texts: list[str | None] = []
        indices = []
        for value in arguments:
            if isinstance(value, Constant):
                texts.append(str(value.value))
            elif is_integral(value.ty) and value.ty != types.uint64:
                texts.append(None)
                indices.append(to_index(self.t, value))
            else:
                raise Refusal(f"an exception's arguments are constants or signed integers, not {value.ty}")
        # Beside numbers, a `{}` of the message's own would stand for one.
        words = ["{}" if word is None else word.replace("{}", "{ }") if indices else word for word in texts]
        return f"{kind.__name__}: {', '.join(words)}" if words else kind.__name__, *indices


def _is_plain(statement: tree.Statement) -> bool:
    return isinstance(statement, Do) and statement.op != "assign"
