"""Which signature serves a call, and the conversion of its scalars."""

from __future__ import annotations

import functools
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

_Conversion: TypeAlias = tuple[np.dtype[Any], np.dtype[Any]]


class Given(NamedTuple):
    """An input, as far as it decides the signature."""

    dtype: np.dtype[Any]
    #: How it may be converted, in NumPy's terms. A scalar's is `unsafe`, since `as_scalar` checks its value.
    casting: Literal["safe", "same_kind", "unsafe"]


@functools.lru_cache(maxsize=1024)
def choose(declared: tuple[tuple[np.dtype[Any], ...], ...], given: tuple[Given, ...]) -> int | None:
    """The position of the signature that fits best; of several, the first."""
    costs = [(cost, at) for at, dtypes in enumerate(declared) if (cost := _cost(dtypes, given))]
    return min(costs)[1] if costs else None


def as_scalar(position: int, value: Any, dtype: np.dtype[Any]) -> Any:
    """A host's array of rank 0 as a scalar of that dtype. A float may be rounded; nothing else may change."""
    if value.dtype == dtype:
        return value[()]
    with np.errstate(invalid="ignore"):
        converted = value.astype(dtype)
    is_missing = dtype.kind in "mM" and np.isnat(converted)
    if dtype.kind in "biumM" and converted != value and not is_missing:
        raise ValueError(f"input {position} is {value}, which {dtype} cannot hold")
    return converted[()]


def _cost(dtypes: tuple[np.dtype[Any], ...], given: tuple[Given, ...]) -> tuple[bool, ...] | None:
    """What the conversions lose, worst first; `None` if one is not allowed.

    As in NumPy, a scalar follows the arrays unless it is of a higher kind: with an array of `float32`, 0.5 is
    a `float32`, but with an array of `int32` it asks for a signature of floats.
    """
    arrays: list[_Conversion] = []
    scalars: list[_Conversion] = []
    for (source, casting), target in zip(given, dtypes, strict=True):
        if not _is_allowed(source, target, casting):
            return None
        (scalars if casting == "unsafe" else arrays).append((source, target))
    return (
        any(not np.can_cast(source, target) for source, target in arrays),
        any(_rank(source) > _rank(target) for source, target in scalars),
        any(source != target for source, target in arrays),
        not arrays and any(not np.can_cast(source, target) for source, target in scalars),
        any(source != target for source, target in scalars),
    )


def _is_allowed(source: np.dtype[Any], target: np.dtype[Any], casting: Any) -> bool:
    if casting == "unsafe" and not (source.kind in "biuf" and target.kind in "biuf"):
        casting = "same_kind"
    return np.can_cast(source, target, casting)


def _rank(dtype: np.dtype[Any]) -> int:
    return {"b": 0, "i": 1, "u": 1, "c": 3}.get(dtype.kind, 2)
