"""The layout of a generalized ufunc, and the shapes that it gives a call.

    layout (m,n),(n)->(m)    inputs (7, 1, 2, 3) and (5, 3)    loop (7, 5)    output (7, 5, 2)

The axes that the layout names are an operand's core. Those before them broadcast to the shape of the loop.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]
#: The names of an operand's last axes. A number stands for that size.
Core: TypeAlias = tuple[str, ...]

_CORE = r"\((?:\w+(?:,\w+)*,?)?\)"
_LAYOUT = re.compile(rf"({_CORE}(?:,{_CORE})*)->({_CORE}(?:,{_CORE})*)?")


class Layout(NamedTuple):
    inputs: tuple[Core, ...]
    outputs: tuple[Core, ...]

    def shapes(self, inputs: Sequence[Shape], outputs: Sequence[Shape | None]) -> tuple[Shape, list[Shape]]:
        """The shape of the loop, and of each output. `None` is an output that the caller has not given."""
        sizes = {name: int(name) for core in self.inputs + self.outputs for name in core if name.isdigit()}
        loops = [_outer(f"input {at}", shape, self.inputs[at], sizes) for at, shape in enumerate(inputs)]
        for at, shape in enumerate(outputs):
            if shape is not None:
                loops.append(_outer(f"output {at}", shape, self.outputs[at], sizes))
        try:
            loop = loops[0] if len(set(loops)) == 1 else np.broadcast_shapes(*loops)
        except ValueError:
            raise ValueError(f"the shapes {', '.join(map(str, loops))} do not broadcast together") from None

        results = []
        for at, (shape, core) in enumerate(zip(outputs, self.outputs, strict=True)):
            for name in core:
                if name not in sizes:
                    raise ValueError(f"no input gives the size of '{name}', so output {at} must be passed")
            result = (*loop, *(sizes[name] for name in core))
            # As in Numba, an output need not have the axes of a loop that has only one position.
            if shape not in (None, result) and set(loop) != {1}:
                raise ValueError(f"output {at} has shape {shape}, but the result has shape {result}")
            results.append(result if shape is None else shape)
        return loop, results


def parse(text: str) -> Layout:
    match = _LAYOUT.fullmatch("".join(text.split())) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f"{text!r} is not a layout; write one as '(m,n),(n)->(m)'")
    return Layout(_cores(match[1]), _cores(match[2] or ""))


def _cores(text: str) -> tuple[Core, ...]:
    return tuple(tuple(re.findall(r"\w+", core)) for core in re.findall(_CORE, text))


def _outer(operand: str, shape: Shape, core: Core, sizes: dict[str, int]) -> Shape:
    """The axes before the core, whose own sizes are checked against `sizes` and added to it."""
    rank = len(shape) - len(core)
    if rank < 0:
        raise ValueError(f"{operand} has shape {shape}, with too few axes for ({','.join(core)})")
    for name, size in zip(core, shape[rank:], strict=True):
        if sizes.setdefault(name, size) != size:
            raise ValueError(f"{operand} has shape {shape}, where '{name}' is {size} and not {sizes[name]}")
    return shape[:rank]
