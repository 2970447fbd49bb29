"""The launches that go through Python, for a kernel that waits or has extensions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import kopt
from kopt.cuda.arguments import typeof
from kopt.cuda.devices import Device


class Launcher:
    """A `kopt.Launcher` with steps around it.

    Each extension, from the last to the first, may replace each argument: its `prepare_args(ty, val, stream=,
    retr=)` gives the new type and value, and may add to `retr` functions to call after the launch.

    With a device to wait for, a fault is raised by the launch that caused it.
    """

    def __init__(self, native: kopt.Launcher, extensions: Sequence[Any], waits_for: Device | None) -> None:
        self._native, self._extensions, self._waits_for = native, extensions, waits_for
        self.griddim, self.blockdim = native.griddim, native.blockdim
        self.stream, self.sharedmem = native.stream, native.sharedmem

    def __call__(self, *args: object) -> None:
        afterwards: list[Callable[[], object]] = []
        self._native(*self._extended(args, afterwards))
        if self._waits_for:
            self._waits_for.synchronize()
        for step in afterwards:
            step()

    def prepare(self, *args: object) -> kopt.Explanation:
        return self._native.prepare(*self._extended(args, []))

    def tune(self, *args: object) -> kopt.Explanation:
        return self._native.tune(*self._extended(args, []))

    def _extended(self, args: Sequence[object], afterwards: list[Callable[[], object]]) -> Sequence[object]:
        def extend(value: object) -> object:
            ty = _type_if_any(value)
            for extension in reversed(self._extensions):
                ty, value = extension.prepare_args(ty, value, stream=self.stream or 0, retr=afterwards)
            return value

        return [extend(each) for each in args] if self._extensions else args


def _type_if_any(value: object) -> object:
    """`None` for an object that a launch would refuse, since an extension may make something of it."""
    try:
        return typeof(value)
    except kopt.InvalidError:
        return None
