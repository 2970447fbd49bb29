"""Expressions: names, operators and calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

import numpy as np

from kopt import types
from kopt.cuda.compiler import arrays, folds, indexing, literals, ranges
from kopt.cuda.compiler.attributes import attribute, lift
from kopt.cuda.compiler.calls import call
from kopt.cuda.compiler.casts import choose, select, truth, unwrap
from kopt.cuda.compiler.frozen import dotted
from kopt.cuda.compiler.merges import Guesses, Merger, Scope, given
from kopt.cuda.compiler.operators import binary, compare, unary
from kopt.cuda.compiler.rules import refuse
from kopt.cuda.compiler.source import Definition, Node, Refusal, Source, Unresolved
from kopt.cuda.compiler.tape import Tape
from kopt.cuda.compiler.values import (
    FALSE,
    NONE,
    TRUE,
    Aggregate,
    Constant,
    Memref,
    Opaque,
    Value,
    as_tuple,
    is_integral,
    is_member,
    opaque,
)

# fmt: off
SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.UAdd: "+", ast.USub: "-", ast.Invert: "~",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}
_CONSTRUCTS = {
    "List": "a list", "Dict": "a dict", "Set": "a set", "ListComp": "a list comprehension",
    "DictComp": "a dict comprehension", "SetComp": "a set comprehension", "GeneratorExp": "a generator",
    "JoinedStr": "an f-string", "Starred": "a starred target", "MatMult": "'@'", "YieldFrom": "'yield'",
    "ImportFrom": "'import'", "ClassDef": "a class", "FunctionDef": "a decorator on an inner function",
    "Global": "assigning to a global", "Delete": "'del' of anything but a name", "Raise": "a bare 'raise'",
}
# fmt: on


def unsupported(node: ast.AST) -> Refusal:
    name = type(node).__name__
    return Refusal(f"{_CONSTRUCTS.get(name, repr(name.lower()))} is not supported in device code")


class Expressions:
    """Evaluates expressions, with the variables in `scope`."""

    def __init__(self, t: Tape, scope: Scope, guesses: Guesses) -> None:
        self.t, self.scope, self.merger = t, scope, Merger(t, guesses)
        self.closures: list[Source] = []
        #: How many operands around the expression at hand may be skipped.
        self.conditions = 0
        #: The first path that was given up for want of a type.
        self.unresolved: tuple[Unresolved, Node] | None = None

    def evaluate(self, node: ast.expr) -> Value:
        outer, self.t.node = self.t.node, node
        value = self._evaluate(node)
        self.t.node = outer
        return value

    def operand(self, node: ast.expr) -> Value:
        """A value that must not be `None`."""
        return unwrap(self.t, self.evaluate(node))

    def sequence(self, node: ast.expr) -> Value:
        """Something to loop over or to search, which alone may be written as a list."""
        return Aggregate(self.items(node.elts)) if isinstance(node, ast.List) else self.operand(node)

    def test(self, node: ast.expr) -> Value:
        """The truth of an expression, whose operands therefore need no common type."""
        if isinstance(node, ast.BoolOp):
            return self.short_circuit(node.op, node.values, self.test)
        with self.t.into(self.t.block, node):
            return truth(self.t, self.evaluate(node))

    def _evaluate(self, node: ast.expr) -> Value:
        t = self.t
        match node:
            case ast.Name(name):
                return self.read(name)
            case ast.Constant(value):
                return lift(t, value)
            case ast.Attribute() if self.is_frozen(path := dotted(node)):
                return lift(t, t.source.frozen[path])
            case ast.Attribute(owner, name):
                return attribute(t, self.operand(owner), name)
            case ast.BinOp() | ast.UnaryOp() if (number := literals.number(node)) is not None:
                return lift(t, number)
            case ast.BinOp(left, op, right):
                if type(op) not in SYMBOLS:
                    raise unsupported(op)
                return binary(t, SYMBOLS[type(op)], self.operand(left), self.operand(right))
            case ast.Subscript(container, key):
                return indexing.item(t, self.operand(container), self.evaluate(key))
            case ast.Call():
                return self.call(node)
            case ast.Tuple(items):
                return Aggregate(self.items(items))
            case ast.Compare(left, ops, rights):
                return self.chain(self.evaluate(left), ops, rights)
            case ast.UnaryOp(ast.Not(), operand):
                return unary(t, "not", self.test(operand))
            case ast.UnaryOp(sign, operand):
                return unary(t, SYMBOLS[type(sign)], self.operand(operand))
            case ast.BoolOp(connective, operands):
                return self.short_circuit(connective, operands, self.evaluate)
            case ast.IfExp(test, body, orelse):
                return self.choose(
                    self.test(test), lambda: self.evaluate(body), lambda: self.evaluate(orelse)
                )
            case ast.Slice(lower, upper, step):
                return Aggregate(
                    [self.operand(each) if each else NONE for each in (lower, upper, step)], "slice"
                )
            case ast.NamedExpr(ast.Name(name), value):
                if self.conditions:
                    raise Refusal("':=' is not supported in an operand that may be skipped")
                self.scope[name] = result = self.evaluate(value)
                return result
            case ast.Lambda():
                return self.closure(node)
        raise unsupported(node)

    def read(self, name: str) -> Value:
        if name in self.scope:
            return self.merger.read(self.scope[name])
        if name in self.t.source.locals:
            raise Refusal(f"'{name}' is read before it is assigned")
        return lift(self.t, self.t.source.lookup(name))

    def is_frozen(self, path: str) -> bool:
        return path in self.t.source.frozen and path.partition(".")[0] not in self.scope

    def items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node))
            elif (spread := as_tuple(self.operand(node.value))) is None:
                raise Refusal("'*' can spread only a tuple")
            else:
                values += spread
        return values

    def call(self, node: ast.Call) -> Value:
        callee, arguments = self.operand(node.func), self.items(node.args)
        if any(keyword.arg is None for keyword in node.keywords):
            raise Refusal("'**' in a call is not supported")
        keywords = {keyword.arg or "": self.evaluate(keyword.value) for keyword in node.keywords}
        if isinstance(callee, Constant) and isinstance(inner := callee.value, Source):
            if inner not in self.closures:
                raise Refusal("an inner function can be called only by the function that defines it")
            names = {each.id for each in ast.walk(inner.tree) if isinstance(each, ast.Name)} - inner.locals
            captured = {
                name: self.read(name)
                for name in sorted(names)
                if name in self.scope or name in self.t.source.locals
            }
            return self.t.program.call_source(self.t, inner, arguments, keywords, captured)
        return call(self.t, callee, arguments, keywords)

    def closure(self, node: Definition) -> Value:
        """An inner function. The variables that it captures become arguments, when it is called."""
        if node.args.defaults or any(node.args.kw_defaults):
            raise Refusal("default arguments of an inner function are not supported")
        self.closures.append(self.t.program.source(self.t.source.function, node, self.t.source.frozen))
        return opaque(self.closures[-1])

    def choose(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        t, failed = self.t, []

        def arm(holds: bool) -> Value:
            outer, self.scope = self.scope, given(self.scope, condition, holds)
            self.conditions += 1
            try:
                return yes() if holds else no()
            except Unresolved:
                failed.append(holds)
                raise
            finally:
                self.scope, self.conditions = outer, self.conditions - 1

        try:
            return choose(t, condition, lambda: arm(True), lambda: arm(False))
        except Unresolved as reason:
            if isinstance(condition, Constant):
                raise
            # The other arm gives the next pass a type, as that of a recursive call.
            self.unresolved = self.unresolved or (reason, t.node)
            return arm(not failed[0])

    def short_circuit(
        self, op: ast.boolop, nodes: Sequence[ast.expr], evaluate: Callable[[ast.expr], Value]
    ) -> Value:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        arms = (lambda: self.short_circuit(op, nodes[1:], evaluate)), (lambda: first)
        return self.choose(truth(self.t, first), *(arms if isinstance(op, ast.And) else arms[::-1]))

    def chain(self, left: Value, ops: Sequence[ast.cmpop], nodes: Sequence[ast.expr]) -> Value:
        t, op = self.t, ops[0]
        right = self.sequence(nodes[0]) if isinstance(op, ast.In | ast.NotIn) else self.evaluate(nodes[0])
        if isinstance(op, ast.Eq | ast.NotEq):
            result = _equality(t, SYMBOLS[type(op)], left, right)
        elif type(op) in SYMBOLS:
            result = compare(t, SYMBOLS[type(op)], unwrap(t, left), unwrap(t, right))
        else:
            result = (
                _identical(t, left, right)
                if isinstance(op, ast.Is | ast.IsNot)
                else _contains(t, right, left)
            )
            result = unary(t, "not", result) if isinstance(op, ast.IsNot | ast.NotIn) else result
        if len(ops) == 1:
            return result
        return self.choose(result, lambda: self.chain(right, ops[1:], nodes[1:]), lambda: FALSE)


def _equality(t: Tape, symbol: str, a: Value, b: Value) -> Value:
    """`==` or `!=`, which also take dtypes."""
    has_dtype = any(isinstance(getattr(each, "value", None), types.Type | np.dtype) for each in (a, b))
    if has_dtype and types.none not in (a.ty, b.ty):
        return TRUE if (arrays.as_dtype(a) == arrays.as_dtype(b)) == (symbol == "==") else FALSE
    return compare(t, symbol, a, b)


def _identical(t: Tape, a: Value, b: Value) -> Value:
    if types.none in (a.ty, b.ty):
        other = b if a.ty == types.none else a
        if isinstance(other, Aggregate) and other.kind == "optional":
            return unary(t, "not", other.items[0])
    elif is_member(a) or is_member(b) or (a.ty == b.ty and is_integral(a.ty)):
        return compare(t, "==", a, b)
    elif not any(isinstance(ty, Opaque | types.Boolean) for ty in (a.ty, b.ty)) or any(
        isinstance(each, Aggregate) for each in (a, b)
    ):
        raise refuse("'is'", a, b)
    return TRUE if a.ty == b.ty else FALSE


def _contains(t: Tape, container: Value, value: Value) -> Value:
    if isinstance(container, Aggregate) and container.kind == "range":
        return ranges.contains(t, container, value)
    if isinstance(container.ty, Memref):
        return folds.fold(
            t, container, FALSE, lambda found, x: binary(t, "|", found, compare(t, "==", value, x))
        )
    if (items := as_tuple(container)) is None:
        raise Refusal(f"'in' searches a tuple, a range or an array, not {container.ty}")
    found: Value = FALSE
    for item in items:
        found = select(t, found, TRUE, compare(t, "==", value, item))
    return found
