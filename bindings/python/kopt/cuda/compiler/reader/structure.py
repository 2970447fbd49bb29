"""Turns the graph of blocks into nested `if`s and loops.

Code is written in order, with a list of the paths that are still open, each on its way to a block. A block is
written once all the paths to it are in that list. Paths that must get past it jump if they can: by `break`,
`continue` or `return`. Else each sets a variable to say where it is going, and an `if` tests that. So any
graph has a form, and that of ordinary code is the one that it was written in.

An arm takes all that only it leads to. `if done: return` thus has the rest of the function as its other arm,
and needs no jump. Without jumps the builder writes `scf` ops, which the optimiser can reason about.
"""

from __future__ import annotations

import math
from collections import Counter
from itertools import count
from typing import NamedTuple

from kopt.cuda.compiler.reader.blocks import Block
from kopt.cuda.compiler.reader.graph import after, reachable
from kopt.cuda.compiler.reader.tree import (
    Body,
    Condition,
    Do,
    For,
    If,
    Jump,
    Not,
    Place,
    Raise,
    Refuse,
    Return,
    Test,
    While,
    slot,
    steps,
)

# From this depth only an arm that has an `else` after it takes anything, since the builder limits nesting.
_DEEPEST = 32
_CHANGES = ("assign", "delete", "move", "alias")


class _Path(NamedTuple):
    """What is added to `body` runs on this path alone. It stands for so many `edges` of the graph."""

    body: Body
    #: `None` after a `return`.
    target: Block | None
    place: Place
    edges: int = 1


class _Loop(NamedTuple):
    header: Block
    #: The order of the first block that is past it.
    end: float
    #: The paths that break out of it.
    exits: list[_Path]


def structure(entry: Block) -> Body:
    writer, body = _Writer(entry), Body()
    paths = writer.write(body, writer.block(entry, body, None, 0), None, 0)
    if all(path.target for path in paths) and paths:
        paths = [paths[0]._replace(body=body)]
    for path in paths:
        writer.jump(path, None)
        last = path.body[-1]
        assert isinstance(last, Return)
        last.is_last = True
    return body


class _Writer:
    def __init__(self, entry: Block) -> None:
        self.sources: dict[Block, list[Block]] = {block: [] for block in reachable(entry)}
        for block in self.sources:
            for to in block.successors:
                self.sources[to].append(block)
        self.edges = {to: sum(it.order < to.order for it in own) for to, own in self.sources.items()}
        self.flags = (f"$path {number}" for number in count())

    def write(self, body: Body, paths: list[_Path], loop: _Loop | None, depth: int) -> list[_Path]:
        """Adds all the blocks that only these paths lead to, and gives the paths that are open then."""
        while ready := self.first_ready(paths, loop):
            paths = [path for path in paths if path.target is ready or not self.jump(path, loop)]
            if all(path.target is ready for path in paths):
                paths = self.block(ready, body, loop, depth)
            else:
                paths = self.dispatch(body, paths, self.flag(paths, ready), loop, depth, ready)
        return paths

    def first_ready(self, paths: list[_Path], loop: _Loop | None) -> Block | None:
        arrived = Counter[Block]()
        for path in paths:
            if path.target and not self.is_beyond(path.target, loop):
                arrived[path.target] += path.edges
        ready = [block for block, edges in arrived.items() if edges == self.edges[block]]
        return min(ready, key=lambda block: block.order, default=None)

    def is_beyond(self, block: Block, loop: _Loop | None) -> bool:
        return _is_end(block) or bool(loop and not loop.header.order < block.order < loop.end)

    def jump(self, path: _Path, loop: _Loop | None) -> bool:
        """Ends the path with a jump to its target, if there is one for that."""
        if not path.target:
            return True
        if loop and path.target is loop.header:
            path.body.append(Jump(path.place, is_break=False))
        elif loop and self.is_beyond(path.target, loop):
            loop.exits.append(path)
        elif _is_end(path.target):
            path.body.append(Return(Place(path.place.line, path.place.column), None))
        else:
            return False
        return True

    def flag(self, paths: list[_Path], first: Block | None) -> tuple[str, list[Block]]:
        """Makes each path set a new variable to its target's position in a list."""
        name, targets = (
            next(self.flags),
            [*dict.fromkeys(filter(None, [first, *(it.target for it in paths)]))],
        )
        for path in paths:
            assert path.target
            number = Do("constant", targets.index(path.target), (), path.place)
            path.body.extend([number, Do("assign", name, (number,), path.place)])
            # Its stack must not meet that of a path to another block.
            path.body.extend(Do("alias", pair, (), path.place) for pair in _kept(path.target))
        return name, targets

    def dispatch(
        self,
        body: Body,
        paths: list[_Path],
        flag: tuple[str, list[Block]],
        loop: _Loop | None,
        depth: int,
        due: Block | None = None,
    ) -> list[_Path]:
        """Parts the paths again by their flag. The block that is `due` is written, however deep that is."""
        (name, targets), opened = flag, list[_Path]()
        for number, target in enumerate(targets):
            own = [path for path in paths if path.target is target]
            arm, place = body, Place(own[0].place.line, own[0].place.column)
            if number < len(targets) - 1:
                test = Do("took", (name, number), (), place)
                body.append(branch := If(place, Test([test], test), [], []))
                arm, body = branch.then, branch.otherwise
            arm += [Do("alias", pair[::-1], (), place) for pair in _kept(target)]
            own = [_Path(arm, target, place, sum(path.edges for path in own))]
            own = self.block(target, arm, loop, depth + 1) if target is due else own
            opened += self.write(arm, own, loop, depth + 1) if depth < _DEEPEST else own
        return opened

    def block(self, block: Block, body: Body, loop: _Loop | None, depth: int) -> list[_Path]:
        if block.iterable or len(self.sources[block]) > self.edges[block]:
            return self.loop(block, body, loop, depth)
        return self.straight(block, body, loop, depth)

    def straight(self, block: Block, body: Body, loop: _Loop | None, depth: int) -> list[_Path]:
        body += block.steps
        if block.end:
            body.append(block.end)
            return [_Path(body, None, block.place)] * isinstance(block.end, Return)
        if not block.condition:
            return [_Path(body, block.next, block.place)]
        body.append(branch := If(block.place, block.condition, [], []))
        has_failure, paths = any(map(self.fails, block.successors)), list[_Path]()
        earlier, later = sorted(block.successors, key=lambda each: each.order)
        for arm, target in zip((branch.then, branch.otherwise), block.successors, strict=True):
            own = [_Path(arm, target, block.place)]
            if self.fails(target):
                own = self.straight(target, arm, loop, depth)
            elif not has_failure and (depth < _DEEPEST or (target is earlier and self.edges[later] == 1)):
                own = self.write(arm, own, loop, depth + 1)
            paths += own
        join = paths[0].target if paths else None
        if join and join.depth and all(path.target is join for path in paths) and not has_failure:
            branch.result = _result(branch, join.depth - 1)
        return [_Path(body, join, block.place, paths[0].edges)] if has_failure and join else paths

    def fails(self, block: Block) -> bool:
        return isinstance(block.end, Raise | Refuse) and self.edges[block] == 1

    def loop(self, header: Block, body: Body, outer: _Loop | None, depth: int) -> list[_Path]:
        (inside, normal), inner = self.ways(header), Body()
        loop = _Loop(header, self.end_of(header, normal, outer), [])
        start = [_Path(inner, inside, header.place)] if normal else self.straight(header, inner, loop, depth)
        for path in self.write(inner, start, loop, depth):
            # A block that is also reached from before the loop, as its `else` may be, is written after it.
            if path.target is not header and not self.jump(path, loop):
                loop.exits.append(path)
        paths = [_Path(body, normal, header.place)] * bool(normal) + loop.exits
        if len({path.target for path in paths}) > 1:
            paths = [
                it
                for it in paths
                if it.body is body or not (it.target and _is_end(it.target) and self.jump(it, None))
            ]
        body += header.steps if header.iterable else []
        flag = self.flag(paths, normal) if len({path.target for path in paths}) > 1 else None
        for path in paths[bool(normal) :]:
            path.body.append(Jump(path.place, is_break=True))

        if header.iterable:
            collects = any(step.op == "append" and step.argument < header.depth for step in steps(inner))
            body.append(For(header.place, header.iterable, slot(header.depth), inner, collects))
        else:
            body.append(While(header.place, _condition(header, inside) if normal else None, inner))
        if flag:
            return self.dispatch(body, paths, flag, outer, depth)
        return [paths[0]._replace(body=body, edges=sum(path.edges for path in paths))] if paths else []

    def ways(self, header: Block) -> tuple[Block | None, Block | None]:
        """Where a loop's header leads in it, and out of it. Both are `None` unless it does each."""
        if header.iterable:
            return header.next, header.otherwise
        last = self.last_of(header)
        outside = [
            each for each in header.successors if _is_end(each) or not header.order <= each.order <= last
        ]
        if len(outside) != 1 or not header.condition or isinstance(outside[0].end, Raise | Refuse):
            return None, None
        return header.otherwise if outside[0] is header.next else header.next, outside[0]

    def last_of(self, header: Block) -> int:
        """The order of the last block that leads back to it."""
        members = [each for each in self.sources[header] if each.order >= header.order]
        seen = {header, *members}
        for block in members:
            fresh = [] if block is header else [each for each in self.sources[block] if each not in seen]
            members += fresh
            seen.update(fresh)
        return max(each.order for each in seen)

    def end_of(self, header: Block, normal: Block | None, outer: _Loop | None) -> float:
        """A loop has all that lies before its way out, such as the code before a `break`."""
        last, most = self.last_of(header), outer.end if outer else math.inf
        if normal:
            return min(most, normal.order) if normal.order > last and not _is_end(normal) else most
        inside = (block for block in self.sources if header.order <= block.order <= last)
        exits = [to.order for block in inside for to in block.successors if not _is_end(to)]
        return min(most, max([last + 1, *exits]))


def _kept(target: Block) -> list[tuple[str, str]]:
    return [(slot(depth), f"{slot(depth)} for {target.order}") for depth in range(target.depth)]


def _is_end(block: Block) -> bool:
    return isinstance(block.end, Return) and not (block.end.operand or block.steps)


def _condition(header: Block, inside: Block | None) -> Condition:
    assert header.condition
    condition = after(header.steps, header.condition)
    return condition if inside is header.next else Not(condition)


def _result(branch: If, depth: int) -> str | None:
    """The variable for the top of the stack, if the arms assign that and change no other that lasts."""

    def only_computes(body: Body) -> bool:
        return all(isinstance(each, Do) or (isinstance(each, If) and each.result) for each in body)

    if not (only_computes(branch.then) and only_computes(branch.otherwise)):
        return None
    changes = (it for it in steps(branch.then + branch.otherwise) if it.op in _CHANGES)
    depths = [_depth(it.argument) if it.op == "assign" else -1 for it in changes]
    return slot(depth) if min(depths, default=-1) == depth else None


def _depth(name: str) -> int:
    """The inverse of `slot`, or -1."""
    return int(name[1:]) if name[0] == "$" and name[1:].isdigit() else -1
