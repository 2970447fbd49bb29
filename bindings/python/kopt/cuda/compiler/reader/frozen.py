"""What a function's globals held at one moment.

Numba compiles a device function that has a signature where it is defined, which fixes its globals. Here it is
compiled with each kernel that calls it, so their values are kept until then.
"""

from __future__ import annotations

import contextlib
from enum import Enum
from itertools import accumulate
from numbers import Number
from types import FunctionType, NoneType
from typing import Any

import numpy as np

from kopt.cuda.compiler.reader.source import Source
from kopt.cuda.compiler.reader.tree import Do, steps

_DATA = (Number, np.generic, np.ndarray, tuple, str, Enum, NoneType)


def freeze(function: FunctionType) -> dict[str, Any]:
    """The value of each free name, and of each path such as `config.SIZE` that leads to data."""
    sources, frozen = [Source(function)], {}
    for source in sources:
        for step in steps(source.body):
            if step.op == "function":
                sources.append(Source(function, code=step.argument[0], parent=source))
            path = host_path(source, step)
            name, *attributes = path.split(".")
            # Its own name is yet to be assigned.
            if not name or name == function.__code__.co_name:
                continue
            # What cannot be read yet is read, or refused, when the function is compiled.
            with contextlib.suppress(Exception):
                first = source.lookup(name, is_global=name not in source.code.co_freevars)
                *owners, value = accumulate(attributes, getattr, initial=first)
                # The attributes of data are the compiler's to give.
                if not owners or (
                    isinstance(value, _DATA) and not any(isinstance(it, _DATA) for it in owners)
                ):
                    frozen[path] = snapshot(value)
    return frozen


def snapshot(value: Any) -> Any:
    """The value, with a copy of each of NumPy's arrays and records in it."""
    if isinstance(value, tuple) and not isinstance(value, Enum):
        return getattr(value, "_make", tuple)(map(snapshot, value))
    return value.copy() if isinstance(value, np.ndarray | np.void) else value


def host_path(source: Source, step: Do) -> str:
    """A name of the host's with any attributes, as it is written. For any other step it is empty."""
    if step.op == "attribute":
        return (owner := host_path(source, step.operands[0])) and f"{owner}.{step.argument}"
    is_free = step.op == "global" or (step.op == "read" and not source.owner(step.argument))
    return step.argument if is_free else ""
