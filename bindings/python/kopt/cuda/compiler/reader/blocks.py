"""Basic blocks of steps, from running the instructions on a stack of symbols."""

from __future__ import annotations

from collections import Counter
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

from kopt.cuda.compiler.reader import literals
from kopt.cuda.compiler.reader.instructions import Instruction
from kopt.cuda.compiler.reader.tree import Condition, Do, Place, Raise, Refuse, Return, Test, slot

#: The list that a generator expression's items are added to.
YIELDED = "$yielded"
# How many operands each of the plain steps takes, and whether it has a result.
# fmt: off
_SHAPES = {
    "global": (0, True), "read": (0, True), "delete": (0, False), "attribute": (1, True), "truth": (1, True),
    "freeze": (1, True), "unary": (1, True), "binary": (2, True), "compare": (2, True), "item": (2, True),
    "set_attribute": (2, False), "set_item": (3, False),
}
# fmt: on
_LONGEST_TEXT = 40


class Block:
    """It ends with one of `end`, a `condition` or an `iterable`, or with none and goes on to `next`."""

    def __init__(self, first: Instruction, depth: int, place: Place) -> None:
        self.order, self.depth, self.place = first.order, depth, place
        self.steps: list[Do] = []
        self.end: Return | Raise | Refuse | None = None
        self.condition: Condition | None = None
        self.iterable: Do | None = None
        self.next: Block | None = None
        #: Where it goes if the condition is false, or there is no item.
        self.otherwise: Block | None = None

    @property
    def successors(self) -> list[Block]:
        return [each for each in (self.next, self.otherwise) if each]


class Lazy(NamedTuple):
    """What is on the stack, and becomes a step only when its value is needed."""

    op: str
    argument: Any
    place: Place


class Marker(NamedTuple):
    """What has no value: the NULL beside a callee, or the name of a variable that a comprehension hides."""

    saved: str = ""


_Entry: TypeAlias = Do | Lazy | Marker
_Shape: TypeAlias = list[Marker | None]


def build(code: CodeType, entry: Instruction) -> Block:
    """The entry block."""
    entries, pending = Counter([entry]), [entry]
    for instruction in pending:
        for to in filter(None, (instruction.next, instruction.otherwise)):
            pending += [to] * (to not in entries)
            entries[to] += 1
    blocks: dict[Instruction, Block] = {}
    work: list[tuple[Instruction, _Shape]] = []

    def block_at(first: Instruction | None, shape: _Shape) -> Block:
        assert first
        if first not in blocks:
            blocks[first] = Block(first, len(shape), _place(first, Place(code.co_firstlineno, 0)))
            work.append((first, shape))
        return blocks[first]

    start = block_at(entry, [])
    for first, shape in work:
        block, at = blocks[first], first
        machine = _Machine(code, block, shape)
        if first is entry and code.co_name == "<genexpr>":
            machine.step("assign", YIELDED, machine.step("list", "generator"))
        while machine.run(at) and at.next and entries[at.next] == 1 and at.next.op != "next":
            at = at.next
        if block.end:
            continue
        shape = machine.flush()
        if at.op == "next":
            block.next = block_at(at.next, [*shape, None])
            block.otherwise = block_at(at.otherwise, [*shape, Marker()] if at.argument > 0 else shape[:-1])
        else:
            block.next = block_at(at.next, shape)
            block.otherwise = block_at(at.otherwise, shape) if at.otherwise else None
    return start


def _place(instruction: Instruction, otherwise: Place) -> Place:
    positions = instruction.positions
    if not (positions and positions.lineno):
        return Place(otherwise.line, otherwise.column)
    return Place(positions.lineno, 0 if positions.col_offset is None else positions.col_offset + 1)


class _Machine:
    def __init__(self, code: CodeType, block: Block, shape: _Shape) -> None:
        self.code, self.block, self.place = code, block, block.place
        self.stack: list[_Entry] = [
            marker or Lazy("read", slot(at), self.place) for at, marker in enumerate(shape)
        ]
        #: Those of the next call's keyword arguments.
        self.names: tuple[str, ...] = ()

    def run(self, instruction: Instruction) -> bool:
        """Says whether the block may go on."""
        op, argument, stack = instruction.op, instruction.argument, self.stack
        self.place = _place(instruction, self.place)
        if op in _SHAPES:
            self.plain(op, argument)
            return True
        match op:
            case "constant":
                stack.append(self.literal(argument))
            case "local" if argument in self.code.co_cellvars + self.code.co_freevars:
                stack.append(Lazy("cell", argument, self.place))
            case "local":
                stack.append(self.step("read", argument))
            case "null":
                stack.append(Marker())
            case "pop":
                del stack[len(stack) - argument :]
            case "copy":
                stack[-argument] = entry = self.value(stack[-argument])
                stack.append(entry)
            case "swap":
                stack[-1], stack[-argument] = stack[-argument], stack[-1]
            case "save":
                stack.append(marker := Marker(f"$saved {instruction.order}"))
                self.step("move", (argument, marker.saved))
            case "assign" if isinstance(top := stack[-1], Marker):
                self.step("move", (top.saved, argument))
                stack.pop()
            case "assign":
                self.step(op, argument, *self.pop(1))
            case "unpack":
                items = self.step(op, argument, *self.pop(1))
                stack += [self.step("part", at, items) for at in range(argument)][::-1]
            case "tuple" | "list" | "slice" | "keywords" | "named" | "append" | "extend" | "yield":
                self.collect(op, argument)
            case "function" | "equip" | "names" | "call" | "spread_call":
                self.function(op, argument)
            case "nothing":
                pass
            case _:
                self.finish(op, argument)
                return False
        return True

    def plain(self, op: str, argument: Any) -> None:
        count, has_result = _SHAPES[op]
        entries = self.stack[len(self.stack) - count :]
        numbers = [each.argument for each in entries if isinstance(each, Lazy) and each.op == "constant"]
        is_literal = op in ("unary", "binary") and len(numbers) == count
        if is_literal and (number := literals.fold(argument, numbers)) is not None:
            self.stack[-count:] = [self.literal(number)]
            return
        step = self.step(op, argument, *self.pop(count))
        texts = [operand.place.text for operand in step.operands]
        if op == "global" or (op == "read" and argument in self.code.co_freevars):
            step.place.text = argument
        elif op in ("attribute", "unary", "binary") and all(texts):
            text = {"attribute": "{1}.{0}", "unary": "{0}{1}", "binary": "{1} {0} {2}"}[op].format(
                argument, *texts
            )
            step.place.text = text if len(text) < _LONGEST_TEXT else "..."
        self.stack += [step] * has_result

    def collect(self, op: str, count: Any) -> None:
        stack = self.stack
        if op == "tuple" and count and all(isinstance(it, Lazy) and it.op == "cell" for it in stack[-count:]):
            stack[-count:] = [Lazy("cells", stack[-count:], self.place)]
        elif op == "keywords":
            items = self.pop(2 * count)
            names = [name.argument if name.op == "constant" else None for name in items[::2]]
            stack.append(Lazy(op, (names, items[1::2]), self.place))
        elif op == "named":
            names = self.constant()
            stack.append(Lazy("keywords", (names, self.pop(count)), self.place))
        elif op == "yield":
            self.step("assign", YIELDED, self.step("append", -1, self.step("read", YIELDED), *self.pop(1)))
            stack.append(self.literal(None))
        elif op in ("append", "extend"):
            (item,), depth = self.pop(1), len(stack) - count
            stack[depth] = self.step(op, depth, self.value(stack[depth]), item)
        else:
            stack.append(self.step(op, op, *self.pop(count)))

    def function(self, op: str, argument: Any) -> None:
        stack = self.stack
        if op == "function":
            stack.append(Lazy(op, (self.constant(), None, [], []), self.place))
        elif op == "equip":
            function, extra = stack.pop(), stack.pop()
            assert isinstance(function, Lazy)
            code, defaults, names, values = function.argument
            defaults = self.value(extra) if argument == 1 else defaults
            names, values = self.keywords(extra) if argument == 2 else (names, values)
            stack.append(function._replace(argument=(code, defaults, names, values)))
        elif op == "names":
            self.names = self.constant()
        elif op == "call":
            given = [each for each in stack[-argument - 2 :] if not isinstance(each, Marker)]
            stack[-argument - 2 :] = [self.step(op, self.names, *map(self.value, given))]
            self.names = ()
        else:
            names, values = self.keywords(stack.pop())
            operands = [self.value(each) for each in stack[-3:] if not isinstance(each, Marker)]
            stack[-3:] = [self.step(op, tuple(names), *operands, *values)]

    def finish(self, op: str, argument: Any) -> None:
        block, place = self.block, self.place
        block.place = place
        if op == "branch":
            block.condition = Test([], *self.pop(1))
        elif op == "next":
            depth = max(at for at, each in enumerate(self.stack) if not isinstance(each, Marker))
            block.iterable = self.step("read", slot(depth))
        elif op == "return" and self.code.co_name == "<genexpr>":
            block.end = Return(place, self.step("read", YIELDED))
        elif op == "return":
            top = self.stack[-1]
            is_none = isinstance(top, Lazy) and top[:2] == ("constant", None)
            block.end = Return(place, None if is_none else self.value(top))
        elif op == "raise" and argument:
            block.end = Raise(place, self.pop(argument)[0])
        else:
            block.end = Refuse(place, argument or "a bare 'raise' is not supported in device code")

    def flush(self) -> _Shape:
        """Assigns what is on the stack to its variables."""
        moved = {
            slot(at): self.value(each)
            for at, each in enumerate(self.stack)
            if not isinstance(each, Marker) and not (each.op == "read" and each.argument == slot(at))
        }
        for name, value in moved.items():
            self.step("assign", name, value)
        return [each if isinstance(each, Marker) else None for each in self.stack]

    def step(self, op: str, argument: Any, *operands: Do, place: Place | None = None) -> Do:
        place = place or self.place
        self.block.steps.append(
            step := Do(op, argument, operands, Place(place.line, place.column, place.text))
        )
        return step

    def literal(self, value: Any) -> Lazy:
        text = repr(value) if isinstance(value, int | float | complex) and abs(value) < 1e300 else "a number"
        return Lazy("constant", value, Place(self.place.line, self.place.column, text))

    def pop(self, count: int) -> list[Do]:
        values = [self.value(each) for each in self.stack[len(self.stack) - count :]]
        del self.stack[len(self.stack) - count :]
        return values

    def constant(self) -> Any:
        top = self.stack.pop()
        assert not isinstance(top, Marker) and top.op == "constant"
        return top.argument

    def keywords(self, entry: _Entry) -> tuple[list[str], list[Do]]:
        if isinstance(entry, Marker):
            return [], []
        if isinstance(entry, Lazy) and entry.op == "keywords":
            return entry.argument  # type: ignore[no-any-return]
        self.step(
            "refuse", "'**', or a choice among keyword arguments beside '*', is not supported in device code"
        )
        return [], []

    def value(self, entry: _Entry) -> Do:
        assert not isinstance(entry, Marker)
        if isinstance(entry, Do):
            return entry
        op, argument, place = entry
        if op == "function":
            code, defaults, names, values = argument
            defaults = defaults or self.step("tuple", "tuple")
            return self.step(op, (code, tuple(names)), defaults, *values, place=place)
        if op == "cells":
            return self.step("tuple", "tuple", *map(self.value, argument), place=place)
        if op == "keywords":
            return self.step("refuse", "a dict is not supported in device code", place=place)
        return self.step("read" if op == "cell" else op, argument, place=place)
