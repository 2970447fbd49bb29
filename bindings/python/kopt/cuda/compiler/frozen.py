"""What a function's globals held at one moment.

Numba compiles a device function that has a signature where it is defined, which fixes its globals. Here it is
compiled with each kernel that calls it, so their values are kept until then.
"""

from __future__ import annotations

import ast
import contextlib
from enum import Enum
from itertools import accumulate
from numbers import Number
from types import FunctionType, NoneType
from typing import Any

import numpy as np

from kopt.cuda.compiler.source import Source

_DATA = (Number, np.generic, np.ndarray, tuple, str, Enum, NoneType)


def freeze(function: FunctionType) -> dict[str, Any]:
    """The value of each free name, and of each path such as `config.SIZE` that leads to data."""
    source, frozen = Source(function), {}
    # Its own name is yet to be assigned.
    unbound = {*source.locals, function.__code__.co_name}
    for path in {dotted(node) for statement in source.body for node in ast.walk(statement)}:
        name, *attributes = path.split(".")
        if not name or name in unbound:
            continue
        # What cannot be read yet is read, or refused, when the function is compiled.
        with contextlib.suppress(Exception):
            *owners, value = accumulate(attributes, getattr, initial=source.lookup(name))
            # The attributes of data are the compiler's to give.
            if not owners or (
                isinstance(value, _DATA) and not any(isinstance(each, _DATA) for each in owners)
            ):
                frozen[path] = value.copy() if isinstance(value, np.ndarray) else value
    return frozen


def dotted(node: ast.AST) -> str:
    """A name with any attributes, as it is written. For any other node it is empty."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
