"""Why a function cannot be compiled, and where."""

from __future__ import annotations

import linecache
import os
import warnings

from kopt import CompileError, Diagnostic


class TypingError(CompileError):
    """A function cannot be compiled. The message names the cause, and shows the line if there is a source."""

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


def warn_of_widening(literals: dict[tuple[str, int], str]) -> None:
    """Gives one warning for them all. Those in installed packages are not the user's to change."""
    own = [place for place in literals if not {"site-packages", "dist-packages"} & {*place[0].split(os.sep)}]
    if not own:
        return
    (file, line), *others = own
    text = literals[file, line]
    message = f"{text} makes float32 arithmetic float64; to keep it float32, write float32({text})"
    if others:
        places = (f"line {at}" if name == file else f"{name}:{at}" for name, at in others)
        message += f". So do literals at {', '.join(places)}"
    warnings.warn_explicit(message, PrecisionWarning, file, line)


def _show(diagnostic: Diagnostic) -> str:
    place = diagnostic.location
    head = f"{place}: {diagnostic.severity}: {diagnostic.message}"
    line = linecache.getline(place.file, place.line).rstrip() if place and place.column else ""
    if not (place and line):
        return head
    before = line.encode()[: place.column - 1].decode(errors="replace").lstrip()
    return f"{head}\n    {line.lstrip()}\n    {' ' * len(before)}^"
