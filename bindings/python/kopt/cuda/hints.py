"""`In`, `Out` and `InOut`, which say which way a launch copies an array of the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from kopt.cuda.devicearray import is_cuda_array, to_device

__all__ = ["In", "InOut", "Out"]


class ArgHint:
    """An argument of a launch. Only an array or a record of the host is copied."""

    _copies_in: ClassVar[bool]
    _copies_out: ClassVar[bool]

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, ArgHint) else value

    @property
    def _is_copied(self) -> bool:
        return isinstance(self.value, np.ndarray | np.void) and not is_cuda_array(self.value)

    def _send(self, returns: list[Callable[[], object]]) -> Any:
        """What the kernel gets. It adds to `returns` what must follow the launch."""
        if not self._is_copied:
            return self.value
        copy = to_device(self.value, copy=self._copies_in)
        if self._copies_out:
            returns.append(lambda: copy.copy_to_host(self.value))
        return copy


class In(ArgHint):
    """Copied to the device. What the kernel writes to it is lost."""

    _copies_in, _copies_out = True, False


class Out(ArgHint):
    """Copied from the device, where it starts as zeros."""

    _copies_in, _copies_out = False, True


class InOut(ArgHint):
    """Copied both ways."""

    _copies_in, _copies_out = True, True


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    """The argument with its own hint, or else with `default`."""
    return value if isinstance(value, ArgHint) else default(value)
