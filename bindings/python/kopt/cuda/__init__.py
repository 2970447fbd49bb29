"""Numba's CUDA interface on kopt: write `from kopt import cuda, types` in place of Numba's import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import kopt
from kopt import types as types
from kopt.cuda import cudadrv as cudadrv
from kopt.cuda import devicearray, devices, hostarray, intrinsics, links, streams
from kopt.cuda import libdevice as libdevice
from kopt.cuda.ahead import compile as compile
from kopt.cuda.ahead import compile_for_current_device as compile_for_current_device
from kopt.cuda.ahead import compile_ptx as compile_ptx
from kopt.cuda.ahead import compile_ptx_for_current_device as compile_ptx_for_current_device
from kopt.cuda.compiler import PrecisionWarning as PrecisionWarning
from kopt.cuda.compiler import TypingError as TypingError
from kopt.cuda.compiler import declare_device as declare_device
from kopt.cuda.devicearray import *  # noqa: F403
from kopt.cuda.devices import *  # noqa: F403
from kopt.cuda.dispatcher import jit as jit
from kopt.cuda.hostarray import *  # noqa: F403
from kopt.cuda.intrinsics import *  # noqa: F403
from kopt.cuda.links import *  # noqa: F403
from kopt.cuda.reduction import Reduce as Reduce
from kopt.cuda.streams import *  # noqa: F403

reduce = Reduce
CudaSupportError = kopt.UnavailableError

_TYPES = {name: ty for name, ty in vars(types).items() if isinstance(ty, types.Type)}
globals().update(_TYPES)

# A type checker would miss the computed names. `random` is left out, since it would hide Python's own.
if not TYPE_CHECKING:
    __all__ = [
        "CudaSupportError",
        "PrecisionWarning",
        "Reduce",
        "TypingError",
        "compile",
        "compile_for_current_device",
        "compile_ptx",
        "compile_ptx_for_current_device",
        "cudadrv",
        "declare_device",
        "jit",
        "libdevice",
        "reduce",
        "types",
        *_TYPES,
    ]
    for _module in (devicearray, devices, hostarray, intrinsics, links, streams):
        __all__ += _module.__all__


def __getattr__(name: str) -> Any:
    """Imports some modules when they are first used, which keeps this module's import fast."""
    if name in ("bf16", "extending", "random"):
        return import_module(f"kopt.cuda.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
