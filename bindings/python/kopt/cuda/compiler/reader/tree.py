"""Structured code, whose expressions are flat lists of steps.

    out[i] = a if c else b          t0 = read c
                                    if t0: t1 = read a; $0 = t1
                                    else:  t2 = read b; $0 = t2
                                    t3 = read $0; t4 = read out; t5 = read i; set_item t3, t4, t5

A step's result is known only up to the next branch. What Python keeps on its stack across one is a variable
whose name starts with `$`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias


class Place:
    """Where in the source something is. Each statement has its own, which also tells it from others."""

    __slots__ = ("column", "line", "text")

    def __init__(self, line: int, column: int, text: str = "") -> None:
        self.line, self.column = line, column
        #: For a number, a global or arithmetic on those, how it is written.
        self.text = text


class Do:
    """A step. `walk/steps.py` has a method for each `op`."""

    __slots__ = ("argument", "op", "operands", "place")

    def __init__(self, op: str, argument: Any, operands: tuple[Do, ...], place: Place) -> None:
        self.op, self.argument, self.operands, self.place = op, argument, operands, place


class Test(NamedTuple):
    """The truth of a step's result, after some steps."""

    steps: list[Do]
    operand: Do


class Not(NamedTuple):
    operand: Condition


class Junction(NamedTuple):
    """An `and`, or an `or`."""

    is_and: bool
    operands: list[Condition]


Condition: TypeAlias = Test | Not | Junction


@dataclass(eq=False)
class If:
    place: Place
    condition: Condition
    then: Body
    otherwise: Body
    #: If the arms only work out the value of an expression, the variable that gets it.
    result: str | None = None


@dataclass(eq=False)
class While:
    place: Place
    #: `None` for a loop that only a jump ends.
    condition: Condition | None
    body: Body


@dataclass(eq=False)
class For:
    place: Place
    iterable: Do
    #: The variable that gets each item.
    item: str
    body: Body
    #: Whether it adds to a list that was there before it.
    collects: bool


@dataclass(eq=False)
class Jump:
    """A `break` or a `continue`."""

    place: Place
    is_break: bool


@dataclass(eq=False)
class Return:
    place: Place
    operand: Do | None
    #: Whether nothing follows, so that it need not jump.
    is_last: bool = False


@dataclass(eq=False)
class Raise:
    place: Place
    operand: Do


@dataclass(eq=False)
class Refuse:
    """What cannot be compiled. It is an error only if it is reached."""

    place: Place
    message: str


Statement: TypeAlias = Do | If | While | For | Jump | Return | Raise | Refuse
Body: TypeAlias = list[Statement]


def slot(depth: int) -> str:
    """The variable for a place on Python's stack."""
    return f"${depth}"


def steps(code: Body | Condition) -> Iterator[Do]:
    """At any depth."""
    pending: list[Any] = [code]
    while pending:
        match each := pending.pop():
            case Do():
                yield each
            case list():
                pending += each[::-1]
            case Test():
                pending.append(each.steps)
            case Not():
                pending.append(each.operand)
            case Junction():
                pending.append(each.operands)
            case If():
                pending += [each.otherwise, each.then, each.condition]
            case While():
                pending += [each.body, each.condition]
            case For():
                pending.append(each.body)


def assigned(code: Body | Condition) -> list[str]:
    changes = (step for step in steps(code) if step.op in ("assign", "delete", "alias"))
    return [*dict.fromkeys(step.argument[1] if step.op == "alias" else step.argument for step in changes)]
