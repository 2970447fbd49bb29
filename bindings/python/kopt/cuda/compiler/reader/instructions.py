"""Bytecode as a graph of instructions that are the same for every release of Python.

All that differs among the releases is here.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType
from typing import Any, TypeAlias

#: An op and its argument. `blocks.py` says what each op does to the stack.
_Step: TypeAlias = tuple[str, Any]

# fmt: off
_IGNORED = {
    "CACHE", "COPY_FREE_VARS", "EXTENDED_ARG", "MAKE_CELL", "NOP", "NOT_TAKEN", "PRECALL", "RESUME",
    "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT",
}
_PLAIN = {
    "LOAD_CONST": "constant", "LOAD_SMALL_INT": "constant", "LOAD_FAST": "local", "LOAD_FAST_CHECK": "local",
    "LOAD_FAST_BORROW": "local", "LOAD_CLOSURE": "local", "LOAD_DEREF": "read", "LOAD_FAST_AND_CLEAR": "save",
    "STORE_FAST": "assign", "STORE_DEREF": "assign", "DELETE_FAST": "delete", "DELETE_DEREF": "delete",
    "STORE_ATTR": "set_attribute", "BINARY_SUBSCR": "item", "STORE_SUBSCR": "set_item",
    "TO_BOOL": "truth", "COPY": "copy", "SWAP": "swap", "PUSH_NULL": "null", "BUILD_TUPLE": "tuple",
    "BUILD_LIST": "list", "BUILD_SLICE": "slice", "BUILD_MAP": "keywords", "BUILD_CONST_KEY_MAP": "named",
    "LIST_APPEND": "append", "LIST_EXTEND": "extend", "LIST_TO_TUPLE": "freeze", "UNPACK_SEQUENCE": "unpack",
    "CALL": "call", "SET_FUNCTION_ATTRIBUTE": "equip", "RAISE_VARARGS": "raise", "RETURN_VALUE": "return",
    "INTRINSIC_LIST_TO_TUPLE": "freeze", "COMPARE_OP": "compare",
}
_UNARY = {
    "UNARY_POSITIVE": "+", "INTRINSIC_UNARY_POSITIVE": "+", "UNARY_NEGATIVE": "-", "UNARY_INVERT": "~",
    "UNARY_NOT": "not",
}
# By the start of the instruction's name.
_UNSUPPORTED = {
    "BUILD_SET": "a set", "SET_": "a set", "MAP_ADD": "a dict comprehension", "DICT_": "'**'",
    "FORMAT_": "an f-string", "CONVERT_VALUE": "an f-string", "BUILD_STRING": "an f-string",
    "BUILD_INTERPOLATION": "a t-string", "BUILD_TEMPLATE": "a t-string", "UNPACK_EX": "a starred target",
    "IMPORT_": "'import'", "LOAD_BUILD_CLASS": "a class", "STORE_GLOBAL": "assigning to a global",
    "DELETE_": "'del' of anything but a name", "BEFORE_": "'with'", "LOAD_SPECIAL": "'with'",
    "MATCH_": "this pattern", "YIELD_VALUE": "'yield'",
    "LOAD_SUPER_ATTR": "'super'",
}
# fmt: on


class Instruction:
    """It goes on to `next`. A `branch` does so if its operand is true, and a `next` if there is an item."""

    __slots__ = ("argument", "next", "op", "order", "otherwise", "positions")

    def __init__(self, op: str, argument: Any, positions: dis.Positions | None, order: int) -> None:
        self.op, self.argument, self.order = op, argument, order
        #: `None` where Python has joined two instructions, and kept only the first one's.
        self.positions = positions
        self.next: Instruction | None = None
        self.otherwise: Instruction | None = None


def read(code: CodeType) -> list[Instruction]:
    """The instructions in their order. Those that only pass control on are `nothing`."""
    bytecode, result = dis.Bytecode(code), list[Instruction]()
    raw = list(bytecode)
    handlers = {each.offset for each in raw if each.opname == "PUSH_EXC_INFO"}
    entries = [it for it in vars(bytecode)["exception_entries"] if it.target in handlers]
    tried = {offset for entry in entries for offset in range(entry.start, entry.end)}
    starts: dict[int, int] = {}
    jumps: list[tuple[Instruction, str, int]] = []
    for each in raw:
        starts[each.offset] = len(result)
        is_tried = each.offset in tried
        steps = [_refusal("'try'")] if is_tried else list(_steps(each, code)) or [("nothing", None)]
        for position, (op, argument) in enumerate(steps):
            is_joined = position and isinstance(each.argval, tuple) and "FAST" in each.opname
            result.append(Instruction(op, argument, None if is_joined else each.positions, len(result)))
        if each.opcode in dis.hasjrel and not is_tried:
            last = next(it for it in reversed(result[-len(steps) :]) if it.op != "pop" or len(steps) == 1)
            is_taken_if_true = each.opname.endswith(("IF_TRUE", "IF_NONE", "TRUE_OR_POP"))
            is_next = is_taken_if_true or last.op == "nothing"
            jumps.append((last, "next" if is_next else "otherwise", each.argval))
    for instruction, following in pairwise(result):
        if instruction.op not in ("return", "raise", "refuse"):
            instruction.next = following
    for instruction, edge, offset in jumps:
        if instruction.op == "branch" and edge == "next":
            instruction.otherwise = instruction.next
        if instruction.op != "refuse":
            setattr(instruction, edge, result[starts[offset]])
    return result


def _steps(raw: dis.Instruction, code: CodeType) -> Iterator[_Step]:
    name = raw.argrepr if raw.opname == "CALL_INTRINSIC_1" else raw.opname
    value, flag = raw.argval, bool((raw.arg or 0) & 1)
    if name in _PLAIN:
        yield _PLAIN[name], value
    elif name in _UNARY:
        yield "unary", _UNARY[name]
    elif name in _IGNORED:
        return
    elif name.startswith("POP_JUMP"):
        yield from [("constant", None), ("compare", "is")] * name.endswith("NONE")
        yield "branch", None
    elif name.startswith("JUMP_IF"):
        yield from [("copy", 1), ("branch", None), ("pop", 1)]
    elif name.count("_FAST") == 2:
        yield "assign" if name.startswith("STORE") else "local", value[0]
        yield "assign" if name.endswith("STORE_FAST") else "local", value[1]
    elif name in ("POP_TOP", "POP_ITER", "END_FOR"):
        yield "pop", -_effect(raw)
    elif name == "GET_ITER":
        yield from [("null", None)] * _effect(raw)
    elif name == "FOR_ITER":
        yield "next", _effect(raw, jump=True)
    elif name == "LOAD_GLOBAL":
        yield from [("global", value), ("null", None)][: 1 + flag][
            :: 1 if sys.version_info >= (3, 13) else -1
        ]
    elif name in ("LOAD_ATTR", "LOAD_METHOD"):
        yield from [("attribute", value), ("null", None)][: 1 + _effect(raw)]
    elif name == "LOAD_ASSERTION_ERROR":
        yield "constant", AssertionError
    elif name == "LOAD_COMMON_CONSTANT":
        yield "constant", vars(dis)["_common_constants"][raw.arg]
    elif name == "BINARY_OP":
        yield ("item", None) if raw.argrepr == "[]" else ("binary", raw.argrepr)
    elif name in ("IS_OP", "CONTAINS_OP"):
        yield "compare", (("is", "is not") if name == "IS_OP" else ("in", "not in"))[flag]
    elif name in ("BINARY_SLICE", "STORE_SLICE"):
        yield from [("slice", 2), ("item" if name == "BINARY_SLICE" else "set_item", None)]
    elif name == "KW_NAMES":
        yield from [("constant", code.co_consts[raw.arg or 0]), ("names", None)]
    elif name == "CALL_KW":
        yield from [("names", None), ("call", value)]
    elif name == "CALL_FUNCTION_EX":
        yield from [("null", None)] * (not flag and sys.version_info < (3, 14))
        yield "spread_call", None
    elif name == "MAKE_FUNCTION":
        yield "function", None
        yield from (("equip", 1 << bit) for bit in (3, 2, 1, 0) if (raw.arg or 0) >> bit & 1)
    elif name in ("RETURN_CONST",):
        yield from [("constant", value), ("return", None)]
    elif name == "RETURN_GENERATOR":
        yield "constant", None
    elif name == "YIELD_VALUE" and code.co_name == "<genexpr>":
        yield "yield", None
    elif what := next((what for start, what in _UNSUPPORTED.items() if name.startswith(start)), None):
        yield _refusal(what)
    else:
        release = "{}.{}".format(*sys.version_info)
        yield "refuse", f"kopt does not know the instruction {name} of Python {release}"


def _effect(raw: dis.Instruction, jump: bool | None = None) -> int:
    return dis.stack_effect(raw.opcode, raw.arg, jump=jump)


def _refusal(what: str) -> _Step:
    return "refuse", f"{what} is not supported in device code"
