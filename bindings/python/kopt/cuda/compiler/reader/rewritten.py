"""Undoes pytest's rewriting of `assert`, so that a kernel in a test means what it says.

Between a failed test and its `raise`, pytest puts code that explains the failure. Only the message is kept.
"""

from __future__ import annotations

from kopt.cuda.compiler.reader.blocks import Block
from kopt.cuda.compiler.reader.tree import Do, Raise


def restore_assertions(blocks: list[Block]) -> None:
    """The blocks are in their order."""
    for last in blocks:
        if not (isinstance(last.end, Raise) and any(_is(it, "global", "@pytest_ar") for it in last.steps)):
            continue
        failure = [last]
        for block in reversed(blocks):
            if block.order < last.order and block.next and set(block.successors) <= set(failure):
                failure.insert(0, block)
        place = last.end.place
        steps = [Do("constant", AssertionError, (), place)]
        if message := next(filter(None, map(_message, failure)), None):
            steps += [*message, Do("call", (), (steps[0], message[-1]), place)]
        first = failure[0]
        first.steps, first.end = steps, Raise(place, steps[-1])
        first.condition = first.next = first.otherwise = None


def _message(block: Block) -> list[Do]:
    """The steps that give an assertion's message, if they are all in this block."""
    for step in block.steps:
        if step.op == "call" and _is(step.operands[0], "attribute", "_format_assertmsg"):
            needed = [step.operands[1]]
            for each in needed:
                needed += each.operands
            return [each for each in block.steps if each in needed]
    return []


def _is(step: Do, op: str, argument: str) -> bool:
    return step.op == op and step.argument == argument
