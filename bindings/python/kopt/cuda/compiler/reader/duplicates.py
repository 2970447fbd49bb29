"""Undoes the copies that Python makes of code, so that paths meet where they do in the source.

Python repeats a `while`'s test at the end of its body, and a short run up to a `return` at the end of each
arm before it. Variables get their types where paths meet, so the copies would give other types.

    test; L: body; test → L            L: test; body → L
"""

from __future__ import annotations

from collections import defaultdict

from kopt.cuda.compiler.reader.instructions import Instruction


class Merger:
    """Two instructions are one if they do the same, go on to the same, and come from the same place."""

    def __init__(self, instructions: list[Instruction]) -> None:
        self.replaced: dict[Instruction, Instruction] = {}
        edges = [(it.order, to.order) for it in instructions for to in (it.next, it.otherwise) if to]
        self.loops = [range(target, source + 1) for source, target in edges if target <= source]
        #: In code that was generated, a condition and its arms may have one place. That says nothing.
        self.vague = {it.positions for it in instructions if it.next and it.next.op == "branch"}

    def merge(self, instructions: list[Instruction]) -> Instruction:
        """Gives the entry."""
        for each in instructions:
            if each.op == "nothing" and each.next and self.find(each.next) is not each:
                self.replaced[each] = each.next
        while self._merge_once([each for each in instructions if each not in self.replaced]):
            pass
        return self.find(instructions[0])

    def find(self, instruction: Instruction) -> Instruction:
        while instruction in self.replaced:
            instruction = self.replaced[instruction]
        return instruction

    def _merge_once(self, instructions: list[Instruction]) -> bool:
        before, alike = len(self.replaced), defaultdict[object, list[Instruction]](list)
        for each in reversed(instructions):
            each.next, each.otherwise = (to and self.find(to) for to in (each.next, each.otherwise))
            others = alike[each.op, repr(each.argument), each.next, each.otherwise]
            for position, later in enumerate(others):
                if self._is_loop_test(each, later):
                    self.replaced[later], others[position] = each, each
                    break
                if self._is_tail(each, later):
                    self.replaced[each] = later
                    break
            else:
                others.append(each)
        return len(self.replaced) > before

    def _is_loop_test(self, first: Instruction, later: Instruction) -> bool:
        if first.op in ("return", "raise", "refuse"):
            return False
        is_same_line = (
            first.op == "branch"
            or not (first.positions and later.positions)
            or first.positions.lineno == later.positions.lineno
        )
        return is_same_line and any(
            first.order < loop.start <= later.order < loop.stop for loop in self.loops
        )

    def _is_tail(self, first: Instruction, later: Instruction) -> bool:
        if first.otherwise:
            return False
        if first.positions is None or later.positions is None:
            return first.op == "local"
        is_exact = first.positions.col_offset is not None and first.positions not in self.vague
        return is_exact and first.positions == later.positions
