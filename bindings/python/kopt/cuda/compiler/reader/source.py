"""A function's code, and what its free names stand for."""

from __future__ import annotations

import builtins
import functools
import linecache
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType
from typing import Any

from kopt import Location
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.reader import blocks, graph, instructions
from kopt.cuda.compiler.reader.duplicates import Merger
from kopt.cuda.compiler.reader.rewritten import restore_assertions
from kopt.cuda.compiler.reader.structure import structure
from kopt.cuda.compiler.reader.tree import Body, Place


class Source:
    """A function of the host, or with a `parent`, the `code` of one that is defined in it."""

    def __init__(
        self,
        function: FunctionType,
        frozen: dict[str, Any] | None = None,
        code: CodeType | None = None,
        parent: Source | None = None,
    ) -> None:
        #: What free names, and paths from them, stand for regardless of their present values.
        self.frozen = frozen or {}
        #: The free names that have been looked up, with what they stood for.
        self.bindings: dict[str, Any] = {}
        self.function, self.parent = function, parent
        self.code = code = code or function.__code__
        self.name, self.file = code.co_name if parent else function.__name__, code.co_filename
        self.depth: int = parent.depth + 1 if parent else 0
        self.place = Place(_def_line(code), 1)
        self.positional = code.co_varnames[: code.co_argcount]
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        #: The name of `*args`.
        self.rest = code.co_varnames[len(self.parameters)] if code.co_flags & CO_VARARGS else None
        self.takes_keywords = bool(code.co_flags & CO_VARKEYWORDS)
        self.body = _read(code, id(code))

    def locate(self, place: Place) -> Location:
        return Location(self.file, place.line, place.column)

    def defaults(self) -> dict[str, Any]:
        if self.parent:
            return {}
        last = zip(reversed(self.positional), reversed(self.function.__defaults__ or ()), strict=False)
        return dict(last) | (self.function.__kwdefaults__ or {})

    def owner(self, name: str) -> Source | None:
        """The function that has the variable, which is this one or one around it. `None` for the host."""
        if name not in self.code.co_freevars:
            return self
        return self.parent.owner(name) if self.parent else None

    def lookup(self, name: str, is_global: bool = True) -> Any:
        """The value of a global or a builtin, or else of a variable in the host's closure."""
        if name not in self.bindings:
            self.bindings[name] = self.frozen[name] if name in self.frozen else self._find(name, is_global)
        return self.bindings[name]

    def _find(self, name: str, is_global: bool) -> Any:
        function = self.function
        try:
            if not is_global:
                return (function.__closure__ or ())[function.__code__.co_freevars.index(name)].cell_contents
            return function.__globals__[name] if name in function.__globals__ else vars(builtins)[name]
        except (KeyError, ValueError):
            raise Refusal(f"the name '{name}' is not defined") from None


def _def_line(code: CodeType) -> int:
    """A function's first line is that of its first decorator. Only a source says where its `def` is."""
    first = code.co_firstlineno
    body = min((line for _, _, line in code.co_lines() if line and line > first), default=first)
    texts = {line: linecache.getline(code.co_filename, line) for line in range(first, body + 1)}
    return next((line for line, text in texts.items() if text.lstrip().startswith("def ")), first)


@functools.lru_cache(maxsize=256)
def _read(code: CodeType, identity: int) -> Body:
    """Code objects may be equal though their lines differ."""
    read = instructions.read(code)
    entry = blocks.build(code, Merger(read).merge(read))
    restore_assertions(graph.reachable(entry))
    return structure(graph.simplify(entry))
