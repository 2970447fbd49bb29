"""A function's source, and the errors that point into it."""

from __future__ import annotations

import ast
import builtins
import linecache
import os
import time
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from kopt import CompileError, Diagnostic, Location

Node: TypeAlias = ast.stmt | ast.expr
Definition: TypeAlias = ast.FunctionDef | ast.Lambda

_IMPORTED = time.time()


class TypingError(CompileError):
    """A function cannot be compiled. The message shows the line, and names the cause."""

    def __str__(self) -> str:
        return "\n".join(_show(each) for error in self.diagnostics for each in (error, *error.notes))


class PrecisionWarning(UserWarning):
    """A literal turns float32 arithmetic into float64, which a GPU does at half the speed or far less."""


class Refusal(Exception):
    """Why the construct at hand cannot be compiled. Its function adds the place, to make a `TypingError`."""


class NotConstant(Refusal):
    """A value is needed at compile time. A caller that has it as a constant may try again."""


class Unresolved(Refusal):
    """A type is not known yet: that of a variable that a later round assigns, or of a recursive call."""


class Source:
    """A function's syntax tree, and what its free names stand for."""

    def __init__(
        self, function: FunctionType, inner: Definition | None = None, frozen: dict[str, Any] | None = None
    ) -> None:
        #: What free names, and paths from them, stand for regardless of their present values.
        self.frozen = frozen or {}
        self.function, self.file = function, function.__code__.co_filename
        self.tree, self.is_inner = inner or _parse(function), inner is not None
        self.name = getattr(inner, "name", "<lambda>") if inner else function.__name__
        arguments = self.tree.args
        self.positional = [each.arg for each in arguments.posonlyargs + arguments.args]
        self.parameters = self.positional + [each.arg for each in arguments.kwonlyargs]
        self.body = self.tree.body if isinstance(self.tree.body, list) else [_returning(self.tree.body)]
        self._assigned: dict[ast.AST, list[str]] = {}
        code = function.__code__
        assigned = self.assigned(self.tree) if inner else code.co_varnames + code.co_cellvars
        self.locals = {*self.parameters, *assigned}

    def locate(self, node: Node) -> Location:
        return Location(self.file, node.lineno, node.col_offset + 1)

    def assigned(self, node: ast.AST) -> list[str]:
        """The names that are assigned anywhere in `node`."""
        if node not in self._assigned:
            self._assigned[node] = [
                each.name if isinstance(each, ast.FunctionDef) else each.id
                for each in ast.walk(node)
                if (isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load))
                or (isinstance(each, ast.FunctionDef) and each is not node)
            ]
        return self._assigned[node]

    def defaults(self) -> dict[str, Any]:
        if self.is_inner:
            return {}
        last = zip(reversed(self.positional), reversed(self.function.__defaults__ or ()), strict=False)
        return dict(last) | (self.function.__kwdefaults__ or {})

    def lookup(self, name: str) -> Any:
        """The value of a closure's variable, a global or a builtin."""
        if name in self.frozen:
            return self.frozen[name]
        free = self.function.__code__.co_freevars
        try:
            if name in free and self.function.__closure__:
                return self.function.__closure__[free.index(name)].cell_contents
            return (
                self.function.__globals__[name] if name in self.function.__globals__ else vars(builtins)[name]
            )
        except (KeyError, ValueError):
            raise Refusal(f"the name '{name}' is not defined") from None


def _parse(function: FunctionType) -> Definition:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    # The file as `cuda.jit` saw it. A wrapper may have inherited that of the function that it wraps.
    owner, lines = vars(function).get("_kopt_lines", (None, []))
    if owner is not code:
        lines = linecache.getlines(code.co_filename, function.__globals__) or _interactive_lines(code)
    places = [
        (line, column) for line, _, column, end in code.co_positions() if line and column is not None and end
    ]
    # Parsing the function alone takes far less time than parsing its file.
    for text in (_alone(lines, code), "".join(lines)):
        try:
            found = [node for node in ast.walk(ast.parse(text)) if _defines(node, code, places)]
            if found and isinstance(found[-1], Definition) and not _is_edited(lines, code):
                return found[-1]
        except SyntaxError:
            continue
    problem = (
        "has changed since it was imported" if lines else "cannot be found; define it in a file or a notebook"
    )
    place = Location(code.co_filename, code.co_firstlineno, 0)
    raise TypingError([Diagnostic("error", place, f"the source of '{function.__name__}' {problem}")])


def _is_edited(lines: list[str], code: CodeType) -> bool:
    """Whether the file has been saved while this process ran, and no longer compiles to the same code."""
    if not (
        os.path.isfile(code.co_filename) and _IMPORTED < os.path.getmtime(code.co_filename) <= time.time()
    ):
        return False
    codes = [compile("".join(lines), code.co_filename, "exec", dont_inherit=True)]
    for each in codes:
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return code not in codes


def _interactive_lines(code: CodeType) -> list[str]:
    import inspect

    try:
        return inspect.findsource(code)[0]
    except OSError:
        return []


def _alone(lines: list[str], code: CodeType) -> str:
    """The lines of a `def`, at their own numbers and columns."""
    first = code.co_firstlineno - 1
    if code.co_name == "<lambda>" or first >= len(lines):
        return ""
    indent = len(lines[first]) - len(lines[first].lstrip())
    end = max(last or 0 for _, last, _, _ in code.co_positions())
    while end < len(lines) and (not lines[end][: indent + 1].strip() or lines[end].lstrip().startswith("#")):
        end += 1
    return ("if 1:" if indent else "") + "\n" * first + "".join(lines[first:end])


def _defines(node: ast.AST, code: CodeType, places: list[tuple[int, int]]) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0] if node.decorator_list else node
        matches = node.name == code.co_name and first.lineno == code.co_firstlineno
    elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno:
        start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
        matches = all(start <= place < end for place in places)
    else:
        return False
    names = tuple(each.arg for each in node.args.posonlyargs + node.args.args)
    return matches and names == code.co_varnames[: code.co_argcount]


def _returning(value: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Return(value), value)


def _show(diagnostic: Diagnostic) -> str:
    place = diagnostic.location
    head = f"{place}: {diagnostic.severity}: {diagnostic.message}"
    line = linecache.getline(place.file, place.line).rstrip() if place and place.column else ""
    if not (place and line):
        return head
    before = line.encode()[: place.column - 1].decode(errors="replace").lstrip()
    return f"{head}\n    {line.lstrip()}\n    {' ' * len(before)}^"
