"""Numba's CUDA interface on kopt: write `from kopt import cuda, types` in place of Numba's import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import kopt
from kopt import types as types
from kopt.cuda import (
    ahead,
    devicearray,
    devices,
    hints,
    hostarray,
    intrinsics,
    links,
    omissions,
    streams,
    support,
)
from kopt.cuda import config as config
from kopt.cuda import cudadrv as cudadrv
from kopt.cuda import errors as errors
from kopt.cuda import libdevice as libdevice
from kopt.cuda.ahead import *  # noqa: F403
from kopt.cuda.arguments import typeof as typeof
from kopt.cuda.compiler import PrecisionWarning as PrecisionWarning
from kopt.cuda.compiler import TypingError as TypingError
from kopt.cuda.compiler import declare_device as declare_device
from kopt.cuda.devicearray import *  # noqa: F403
from kopt.cuda.devices import *  # noqa: F403
from kopt.cuda.dispatcher import jit as jit
from kopt.cuda.hints import *  # noqa: F403
from kopt.cuda.hostarray import *  # noqa: F403
from kopt.cuda.intrinsics import *  # noqa: F403
from kopt.cuda.links import *  # noqa: F403
from kopt.cuda.reduction import Reduce as Reduce
from kopt.cuda.streams import *  # noqa: F403
from kopt.cuda.support import *  # noqa: F403

reduce = Reduce
runtime = cudadrv.runtime.runtime
CudaSupportError = kopt.UnavailableError

_UFUNCS = ("guvectorize", "vectorize")
_TYPES = {name: ty for name, ty in vars(types).items() if isinstance(ty, types.Type)}
globals().update(_TYPES)

# A type checker would miss the computed names. `random` is left out, since it would hide Python's own.
if not TYPE_CHECKING:
    __all__ = [
        "CudaSupportError",
        "PrecisionWarning",
        "Reduce",
        "TypingError",
        "config",
        "cudadrv",
        "declare_device",
        "errors",
        "jit",
        "libdevice",
        "reduce",
        "runtime",
        "typeof",
        "types",
        *_UFUNCS,
        *_TYPES,
    ]
    for _module in (ahead, devicearray, devices, hints, hostarray, intrinsics, links, streams, support):
        __all__ += _module.__all__


def __getattr__(name: str) -> Any:
    """Imports some modules when they are first used, which keeps this module's import fast."""
    if name in ("bf16", "extending", "float8", "random", "vectorizers"):
        return import_module(f"kopt.cuda.{name}")
    if name in _UFUNCS:
        return getattr(import_module("kopt.cuda.vectorizers"), name)
    raise omissions.missing(f"module {__name__!r}", name)
