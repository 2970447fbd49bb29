"""Compiles Python functions to the `kernel` dialect.

Its folders are layers, each of which imports only those before it:
`reader`, `model`, `operations`, `namespace`, `walk`.

A kernel's parameters are its arguments in order, with each tuple flattened and each `None` left out. An array
of layout `C` has the identity layout; one of `F` has a first stride of 1; one of `A` has any strides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from kopt.cuda.compiler.errors import PrecisionWarning, TypingError
from kopt.cuda.compiler.model.functions import (
    Compiled,
    JitOptions,
    Jitted,
    declare_device,
    jitted_function,
    parse_signature,
)
from kopt.cuda.compiler.reader.frozen import freeze
from kopt.types import Type

__all__ = [
    "Compiled",
    "JitOptions",
    "Jitted",
    "PrecisionWarning",
    "TypingError",
    "compile_device",
    "compile_kernel",
    "declare_device",
    "freeze",
    "jitted_function",
    "parse_signature",
]


def compile_kernel(function: Callable[..., Any], args: Sequence[Type], options: JitOptions) -> Compiled:
    """A module with one kernel. Parameters past the end of `args` take their default values."""
    from kopt.cuda.compiler.walk.program import Program

    return Program(function, options).kernel(tuple(args))


def compile_device(
    function: Callable[..., Any],
    args: Sequence[Type],
    options: JitOptions,
    return_type: Type | None = None,
    abi: str = "numba",
    name: str | None = None,
) -> Compiled:
    """A module that exports one device function, as `name` or else under its own.

    With `abi="c"` it returns its result. With `abi="numba"` it returns a status of 0, and stores its result
    through a first pointer.
    """
    from kopt.cuda.compiler.walk.exports import export
    from kopt.cuda.compiler.walk.program import Program

    return export(Program(function, options), tuple(args), return_type, abi, name)
