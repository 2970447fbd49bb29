"""Simplifies the graph of blocks: skips the empty ones, and joins the tests of an `and` or an `or`."""

from __future__ import annotations

from collections import Counter

from kopt.cuda.compiler.reader.blocks import Block
from kopt.cuda.compiler.reader.tree import Condition, Do, Junction, Not, Return, Test, slot


def simplify(entry: Block) -> Block:
    """Gives the entry. All that return `None` and do nothing else become one block."""
    blocks = reachable(entry)
    ends = [each for each in blocks if isinstance(each.end, Return) and not each.end.operand]
    shared = next((each for each in ends if not each.steps), None)
    if shared:
        # It reads nothing from the stack, whatever the path that first led to it had there.
        shared.depth = 0

    def onward(block: Block) -> Block:
        seen = {block}
        while not (block.steps or block.otherwise) and block.next and block.next not in seen:
            seen.add(block := block.next)
        return shared if shared and block in ends and not block.steps else block

    for block in blocks:
        block.next, block.otherwise = (each and onward(each) for each in (block.next, block.otherwise))
    blocks = reachable(entry)
    entries = Counter(to for block in blocks for to in block.successors)
    for only_chains in (True, False):
        for block in reversed(blocks):
            is_left = entries[block] or block is entry
            while is_left and block.condition and _join(block, entries, only_chains):
                pass
    return entry


def reachable(entry: Block) -> list[Block]:
    """In the order of the bytecode."""
    found, seen = [entry], {entry}
    for block in found:
        found += [to for to in dict.fromkeys(block.successors) if to not in seen]
        seen.update(block.successors)
    return sorted(found, key=lambda block: block.order)


def after(prefix: list[Do], condition: Condition) -> Condition:
    """The condition, with more steps before its own."""
    match condition:
        case Test():
            return Test(prefix + condition.steps, condition.operand)
        case Not():
            return Not(after(prefix, condition.operand))
        case Junction(is_and, [first, *rest]):
            return Junction(is_and, [after(prefix, first), *rest])
    raise AssertionError("a junction has operands")


def _join(block: Block, entries: Counter[Block], only_chains: bool) -> bool:
    """Takes in a successor that only tests something more, and shares the block's other successor."""
    for is_and, second, shared in (True, block.next, block.otherwise), (False, block.otherwise, block.next):
        assert block.condition and second and shared
        if not (second.condition and entries[second] == 1 and second.order > block.order):
            continue
        # In `a < b < c` the second test reads what the first has left on the stack.
        is_chain = second.depth > shared.depth
        if shared not in second.successors or not _only_tests(second) or (only_chains and not is_chain):
            continue
        condition = after(second.steps, second.condition)
        block.next, block.otherwise = second.next, second.otherwise
        if (second.otherwise if is_and else second.next) is not shared:
            condition, block.next, block.otherwise = Not(condition), second.otherwise, second.next
        if is_chain:
            # The operands of a junction see only what its first assigns, so this one stays whole.
            operands: list[Condition] = [Junction(is_and, [block.condition, condition])]
        else:
            operands = [*_operands(block.condition, is_and), *_operands(condition, is_and)]
        block.condition = Junction(is_and, operands)
        entries.subtract([shared, second])
        return True
    return False


def _operands(condition: Condition, is_and: bool) -> list[Condition]:
    return (
        condition.operands if isinstance(condition, Junction) and condition.is_and == is_and else [condition]
    )


def _only_tests(block: Block) -> bool:
    """Whether it changes nothing that its successors see."""
    depth = max(each.depth for each in block.successors)
    passing = {slot(depth + above) for above in range(3)}
    changes = ("delete", "move", "set_item", "set_attribute")
    return not any(
        it.op in changes or (it.op == "assign" and it.argument not in passing) for it in block.steps
    )
