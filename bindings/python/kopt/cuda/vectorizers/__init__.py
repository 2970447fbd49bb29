"""`vectorize` and `guvectorize`: functions of elements, or of rows and matrices, applied across arrays.

The rest of this folder is imported when a function is first decorated.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from kopt.cuda.vectorizers.ufuncs import GUFunc, UFunc

__all__ = ["guvectorize", "vectorize"]


@overload
def vectorize(ftylist_or_function: Callable[..., Any], **keywords: Any) -> UFunc: ...
@overload
def vectorize(ftylist_or_function: object = (), **keywords: Any) -> Callable[[Callable[..., Any]], UFunc]: ...
def vectorize(ftylist_or_function: Any = (), **keywords: Any) -> Any:
    """Makes a function of numbers into one of arrays, which broadcast as in NumPy.

    It takes a list of signatures, such as `["float32(float32, float32)"]`; without any, each call is compiled
    for its own types. The keywords are those of `cuda.jit`, and `identity`, which reducing nothing gives.
    """
    from kopt.cuda.vectorizers.ufuncs import UFunc

    if callable(ftylist_or_function) and not hasattr(ftylist_or_function, "return_type"):
        return UFunc(ftylist_or_function, (), keywords)
    return lambda function: UFunc(function, ftylist_or_function, keywords)


def guvectorize(
    ftylist: Any, signature: str | None = None, **keywords: Any
) -> Callable[[Callable[..., Any]], GUFunc]:
    """Makes a function of small arrays, which writes to its last ones, into one of stacks of them.

    `ftylist` is a list of signatures. `signature` is a layout, such as `"(m,n),(n)->(m)"`, which names the
    last axes of each operand. The other axes broadcast, and one thread serves each position along them.
    """
    from kopt.cuda.vectorizers.ufuncs import GUFunc

    if signature is None:
        raise TypeError(
            "guvectorize takes signatures and a layout, as in (['void(float32[:], float32[:])'], '(n)->(n)')"
        )
    return lambda function: GUFunc(function, ftylist, signature, keywords)


def serve(numba: ModuleType) -> None:
    """Makes `numba.vectorize` and `numba.guvectorize` use kopt for `target="cuda"`, and for no other."""
    ufunc = sys.modules.get(f"{numba.__name__}.np.ufunc")
    if ufunc is None:
        # This module only stands in for Numba, whose default target is the CPU.
        vars(numba).update({each.__name__: functools.partial(each, target="cpu") for each in _DECORATORS})
        return
    for decorator, owner in zip(_DECORATORS, (ufunc.Vectorize, ufunc.GUVectorize), strict=True):
        targets = owner.target_registry
        # Both of these dictionaries refuse a key that they already have.
        targets.ondemand.pop("cuda", None)
        targets.pop("cuda", None)
        targets["cuda"] = functools.partial(_Builder, decorator)


_DECORATORS: tuple[Callable[..., Any], ...] = (vectorize, guvectorize)


class _Builder:
    """What Numba's decorators ask of a target: to take signatures one by one, and then give the function."""

    def __init__(
        self,
        decorator: Callable[..., Any],
        function: Callable[..., Any],
        *layout: str,
        targetoptions: dict[str, Any],
        **keywords: Any,
    ) -> None:
        self._decorator, self._function, self._layout = decorator, function, layout
        self._keywords = keywords | targetoptions
        self._keywords.pop("is_dynamic", None)
        self._signatures: list[Any] = []

    def add(self, sig: Any) -> None:
        self._signatures.append(sig)

    def disable_compile(self) -> None:
        """A function that has signatures takes no others in any case."""

    def build_ufunc(self) -> Any:
        return self._decorator(self._signatures, *self._layout, **self._keywords)(self._function)
