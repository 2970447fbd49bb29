"""Statements: one pass over a function's body, which infers types as it records code."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from kopt import types
from kopt.cuda.compiler import guards, indexing, iteration
from kopt.cuda.compiler.casts import to_index
from kopt.cuda.compiler.expressions import SYMBOLS, Expressions, unsupported
from kopt.cuda.compiler.merges import Edge, Guesses, Join, Scope, given
from kopt.cuda.compiler.operators import binary
from kopt.cuda.compiler.ranges import Rounds
from kopt.cuda.compiler.source import Node, Refusal, Unresolved
from kopt.cuda.compiler.tape import Block, Tape, steps
from kopt.cuda.compiler.values import FALSE, NONE, TRUE, Aggregate, Constant, Dynamic, Ref, Value, is_integral

_ITERATORS = ("enumerate", "zip", "ndindex")


class Loop:
    """The paths that start a loop's next round, or its first, and those that break out of it."""

    def __init__(self, entry: Edge, flag: str | None) -> None:
        self.rounds = [entry]
        self.breaks: list[Edge] = []
        #: The variable that says whether the loop's `else` runs, if it has one.
        self.flag = flag


class Statements(Expressions):
    """Walks a body. `is_reachable` turns false after a jump."""

    def __init__(self, t: Tape, scope: Scope, guesses: Guesses) -> None:
        super().__init__(t, scope, guesses)
        self.is_reachable = True
        self.loops: list[Loop] = []
        #: The variables that have been assigned, with the loops around that. Reading an iterator removes it.
        self.unread = dict.fromkeys(scope, 0)
        #: Each returned value, with room to convert and return it.
        self.returns: list[tuple[Value, Block, Node]] = []

    def read(self, name: str) -> Value:
        """An iterator keeps no position, so each loop over one would start it afresh."""
        value = super().read(name)
        is_iterator = isinstance(value, Aggregate) and value.kind in _ITERATORS
        if is_iterator and self.unread.pop(name, None) != len(self.loops):
            raise Refusal(f"the iterator '{name}' may be used twice; make it where it is used")
        return value

    def run(self) -> None:
        self.block(guards.function_body(self.t.source.body))

    def block(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if not self.is_reachable:
                return
            self.t.node = node
            try:
                self.statement(node)
            except Unresolved as reason:
                self.unresolved = self.unresolved or (reason, self.t.node)
                self.is_reachable = False

    def statement(self, node: ast.stmt) -> None:
        t = self.t
        match node:
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AugAssign():
                self.update(node)
            case ast.If(test, body, orelse):
                self.if_(self.test(test), body, orelse)
            case ast.For() | ast.While():
                self.loop(node)
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Return(value):
                result = self.evaluate(value) if value else NONE
                self.returns.append((result, t.gap(), node))
                self.is_reachable = False
            case ast.Break():
                if flag := self.loops[-1].flag:
                    self.scope[flag] = FALSE
                self.leave(self.loops[-1].breaks)
                t.record(lambda b: b.break_())
            case ast.Continue():
                self.leave(self.loops[-1].rounds)
                t.record(lambda b: b.continue_())
            case ast.Assert(test, message):
                self.assertion(self.test(test), [message] if message else [])
            case ast.Raise(exception) if exception:
                self.raise_(exception)
            case ast.AnnAssign(target, _, value):
                if value:
                    self.assign(target, self.evaluate(value))
            case ast.FunctionDef(name, decorator_list=[]):
                self.scope[name] = self.closure(node)
            case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
                for name in t.source.assigned(node):
                    self.scope.pop(name, None)
            case ast.Global(names) if not set(names) & set(t.source.assigned(t.source.tree)):
                pass
            case ast.Pass():
                pass
            case _:
                raise unsupported(node)

    def assign(self, target: ast.expr, value: Value) -> None:
        t = self.t
        with t.into(t.block, target):
            match target:
                case ast.Name(name):
                    self.scope[name], self.unread[name] = value, len(self.loops)
                    if t.options.debug and isinstance(value, Dynamic):
                        t.set(name, value.ty, value)
                case ast.Tuple(parts) | ast.List(parts):
                    for part, item in zip(parts, iteration.unpack(t, value, len(parts)), strict=True):
                        self.assign(part, item)
                case ast.Subscript(container, key):
                    indexing.place(t, self.operand(container), self.evaluate(key)).store(value)
                case ast.Attribute():
                    raise Refusal("assigning to an attribute is not supported")
                case _:
                    raise unsupported(target)

    def update(self, node: ast.AugAssign) -> None:
        t, target = self.t, node.target
        if type(node.op) not in SYMBOLS:
            raise unsupported(node.op)
        if isinstance(target, ast.Subscript):
            place = indexing.place(t, self.operand(target.value), self.evaluate(target.slice))
            place.store(binary(t, SYMBOLS[type(node.op)], place.load(), self.operand(node.value)))
        else:
            self.assign(
                target, binary(t, SYMBOLS[type(node.op)], self.operand(target), self.operand(node.value))
            )

    def if_(self, condition: Value, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> None:
        if isinstance(condition, Constant):
            return self.block(body if condition.value else orelse)
        t = self.t
        before = after = self.scope
        arms: list[Block] = [[], []]
        edges: list[Edge] = []
        changed: list[str] = []
        for arm, statements, holds in zip(arms, (body, orelse), (True, False), strict=True):
            start = given(before, condition, holds)
            self.scope, self.is_reachable = dict(start), True
            with t.into(arm):
                self.block(statements)
                if self.is_reachable:
                    changed += [name for name, value in self.scope.items() if value is not start.get(name)]
                    # What the condition says goes on holding if only this arm leads on.
                    after = before if edges else start
                self.leave(edges)
        t.if_(condition, *arms)
        self.scope, self.is_reachable = Join(t, edges).scope(after, changed), bool(edges)

    def loop(self, node: ast.For | ast.While) -> None:
        t, rounds = self.t, None
        if isinstance(node, ast.For):
            if iteration.is_empty(iterable := self.sequence(node.iter)):
                return self.block(node.orelse)
            rounds = iteration.rounds(t, iterable)
        changed, flag = t.source.assigned(node), f"else at {node.lineno}" if node.orelse else None
        if flag:
            changed, self.scope[flag] = [*changed, flag], TRUE
        before, loop = self.scope, Loop(Edge(t, self.scope), flag)
        with t.into([]) as start:
            head = Join(t, loop.rounds, is_open=True)
        self.scope = head.scope(before, changed)
        body: Block = []
        if isinstance(node, ast.For):
            assert rounds
            body, ends = start, loop.rounds
            self.assign_item(node.target, rounds, body)
        else:
            with t.into(start):
                condition = self.test(node.test)
                test, entered = t.ref(condition), Edge(t, given(self.scope, condition, True))
                ends = [] if isinstance(condition, Constant) and condition.value else [Edge(t, self.scope)]
            t.while_(start, test, body)
            # The body cannot see the condition's values, so variables carry them.
            with t.into(body, node.test):
                self.scope = Join(t, [entered]).scope(given(before, condition, True), changed)
        self.loops.append(loop)
        with t.into(body):
            self.block(guards.loop_body(node.body))
            self.leave(loop.rounds)
        self.loops.pop()
        head.is_open, edges = False, ends + loop.breaks
        self.scope, self.is_reachable = Join(t, edges).scope(before, changed), bool(edges)
        if flag and edges:
            with t.into(t.block, node.orelse[0]):
                self.if_(self.merger.read(self.scope[flag]) if loop.breaks else TRUE, node.orelse, [])

    def assign_item(self, target: ast.expr, rounds: Rounds, body: Block) -> None:
        counter = iteration.counted(self.t, *rounds.bounds, body)
        with self.t.into(body):
            self.assign(target, rounds.item(counter))

    def leave(self, edges: list[Edge]) -> None:
        """Ends the path at hand, if there is one, as one of `edges`."""
        if self.is_reachable:
            edges.append(Edge(self.t, self.scope))
        self.is_reachable = False

    def assertion(self, condition: Value, message: Sequence[ast.expr]) -> None:
        """The message is evaluated only on failure, unless it is harmless and all but free."""
        if isinstance(condition, Constant) and condition.value:
            return
        t, scope = self.t, dict(self.scope)
        with t.into([]) as failure:
            text, numbers = self.message("AssertionError", message)
        self.scope = scope
        if all(step.cheap for step in steps(failure)):
            t.block.append(failure)
            t.assert_(condition, text, *numbers)
        else:
            with t.into(failure):
                t.assert_(FALSE, text, *numbers)
            t.if_(condition, [], failure)

    def raise_(self, exception: ast.expr) -> None:
        callee, arguments = (
            (exception.func, exception.args) if isinstance(exception, ast.Call) else (exception, [])
        )
        kind = getattr(self.evaluate(callee), "value", None)
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise Refusal("'raise' takes an exception's class, or a call of one")
        text, numbers = self.message(kind.__name__, arguments)
        self.t.assert_(FALSE, text, *numbers)
        self.is_reachable = False

    def message(self, kind: str, arguments: Sequence[ast.expr]) -> tuple[str, list[Ref]]:
        """An exception's text, and the number for each `{}` in it."""
        texts: list[str | None] = []
        indices = []
        for value in map(self.evaluate, arguments):
            if isinstance(value, Constant):
                texts.append(str(value.value))
            elif is_integral(value.ty) and value.ty != types.uint64:
                texts.append(None)
                indices.append(to_index(self.t, value))
            else:
                raise Refusal(f"an exception's arguments are constants or signed integers, not {value.ty}")
        # Beside numbers, a `{}` of the message's own would stand for one.
        words = ["{}" if word is None else word.replace("{}", "{ }") if indices else word for word in texts]
        return f"{kind}: {', '.join(words)}" if words else kind, indices
