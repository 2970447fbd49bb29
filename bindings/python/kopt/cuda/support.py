"""What a package asks about the machine before it uses CUDA, and the switches around its work."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

import kopt
from kopt import _native
from kopt.cuda.devices import DISABLED, get_current_device, is_disabled

__all__ = [
    "cuda_error",
    "defer_cleanup",
    "is_bfloat16_supported",
    "is_float16_supported",
    "is_fp8_supported",
    "is_supported_version",
    "profile_start",
    "profile_stop",
    "profiling",
    "require_context",
]

_P = ParamSpec("_P")
_T = TypeVar("_T")

_OLDEST_RELEASE = (12, 0)


def runtime_version() -> tuple[int, int]:
    """The CUDA release of the compiler libraries. The simulator needs none, and then gives the oldest."""
    try:
        return _native.toolkit_version()
    except kopt.UnavailableError:
        if kopt.gpu_count():
            raise
        return _OLDEST_RELEASE


def is_supported_version() -> bool:
    """Whether the libraries that kernels need are there, in a release that kopt can use."""
    try:
        return runtime_version() >= _OLDEST_RELEASE
    except kopt.UnavailableError:
        return False


def cuda_error() -> str | None:
    """Why the driver cannot be used. Having no driver or no GPU is no error, since the simulator runs."""
    if is_disabled():
        return DISABLED
    try:
        _native.try_gpu_count()
    except kopt.UnavailableError as error:
        return str(error)
    return None


def is_float16_supported() -> bool:
    return True


def is_bfloat16_supported() -> bool:
    """Whether the current device has instructions for `bfloat16`."""
    return get_current_device().supports_bfloat16


def is_fp8_supported() -> bool:
    """Whether the current device has instructions for floats of 8 bits."""
    return get_current_device().compute_capability >= (8, 9)


@contextlib.contextmanager
def defer_cleanup() -> Iterator[None]:
    """A block in which freeing an array does not wait for the device. In kopt that holds everywhere."""
    yield


def require_context(fn: Callable[_P, _T]) -> Callable[_P, _T]:
    """A decorator that opens the current device before each call."""

    @functools.wraps(fn)
    def opened(*args: _P.args, **keywords: _P.kwargs) -> _T:
        get_current_device()
        return fn(*args, **keywords)

    return opened


def profile_start() -> None:
    """Tells an attached profiler, such as Nsight, to record the current GPU. None watches the simulator."""
    _switch_profiler(True)


def profile_stop() -> None:
    _switch_profiler(False)


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """A block for an attached profiler to record."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()


def _switch_profiler(is_on: bool) -> None:
    from kopt.cuda import libcuda

    if (device := get_current_device())._native.is_gpu:
        libcuda.switch_profiler(device.id, is_on)
