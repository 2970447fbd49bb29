"""The names of Numba's that kopt leaves out, and what a program that asks for one is told."""

from __future__ import annotations

from typing import NoReturn

MANUAL = "see docs/numba.md#not-supported in kopt's manual"


def missing(owner: str, name: str) -> AttributeError:
    """For a module's `__getattr__`, which cannot tell a name of Numba's from a misspelling."""
    return AttributeError(f"{owner} has no attribute {name!r}; if Numba has, kopt leaves it out: {MANUAL}")


class LeftOut:
    """An attribute of a class that says why it is not there. `hasattr` is false for it."""

    def __init__(self, feature: str) -> None:
        self._feature = feature

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(f"kopt leaves out {self._feature}, and so has no {self._name!r}; {MANUAL}")
