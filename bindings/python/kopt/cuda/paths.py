"""The modules of `numba.cuda` that programs import, for `kopt.install` to bind."""

from __future__ import annotations

import functools
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from kopt import cuda, types
from kopt.cuda import ahead, config, errors, omissions

#: The paths under `numba.cuda` that are one of kopt's modules. Numba has no public one for its fp8.
_MODULES = {
    "_internal.cuda_bf16": "kopt.cuda.bf16",
    "_internal.cuda_fp8": "kopt.cuda.float8",
    "api": "kopt.cuda",
    "args": "kopt.cuda.hints",
    "bf16": "kopt.cuda.bf16",
    "core.config": "kopt.cuda.config",
    "core.errors": "kopt.cuda.errors",
    "cudadrv": "kopt.cuda.cudadrv",
    "cudadrv.devicearray": "kopt.cuda.cudadrv.devicearray",
    "cudadrv.devices": "kopt.cuda.cudadrv.devices",
    "cudadrv.driver": "kopt.cuda.cudadrv.driver",
    "cudadrv.error": "kopt.cuda.cudadrv.error",
    "cudadrv.linkable_code": "kopt.cuda.links",
    "cudadrv.runtime": "kopt.cuda.cudadrv.runtime",
    "dispatcher": "kopt.cuda.dispatcher",
    "errors": "kopt.cuda.errors",
    "extending": "kopt.cuda.extending",
    "libdevice": "kopt.cuda.libdevice",
    "random": "kopt.cuda.random",
    "types": "kopt.types",
    "vectorizers": "kopt.cuda.vectorizers",
}


@functools.cache
def modules() -> dict[str, ModuleType]:
    """Each by its full name, and as an attribute of its parent, unless kopt has another use for that."""
    found = {path: import_module(own) for path, own in _MODULES.items()}
    found |= {path: _module(f"numba.cuda.{path}", names) for path, names in _gathered().items()}
    for path, module in found.items():
        parent, _, name = path.rpartition(".")
        vars(found[parent] if parent else cuda).setdefault(name, module)
    return {"numba.cuda": cuda} | {f"numba.cuda.{path}": module for path, module in found.items()}


def _gathered() -> dict[str, dict[str, Any]]:
    """The paths whose names come from several of kopt's modules."""
    return {
        "_internal": {},
        "compiler": {name: getattr(ahead, name) for name in ahead.__all__},
        "core": {"config": config, "errors": errors},
        "decorators": {"jit": cuda.jit, "declare_device": cuda.declare_device},
        "misc": {},
        "misc.special": {"literal_unroll": cuda.intrinsics.literal_unroll},
        "np": {},
        "np.numpy_support": {
            "as_dtype": _as_dtype,
            "carray": cuda.intrinsics.carray,
            "farray": cuda.intrinsics.farray,
            "from_dtype": types.from_dtype,
            "numpy_version": tuple(map(int, np.__version__.split(".")[:2])),
        },
        "typing": {"signature": _signature},
        "typing.templates": {"signature": _signature},
        "typing.typeof": {"typeof": cuda.typeof},
    }


def _module(name: str, names: dict[str, Any]) -> ModuleType:
    def refuse(attribute: str) -> NoReturn:
        raise omissions.missing(f"module {name!r}", attribute)

    module = module_from_spec(ModuleSpec(name, None, is_package=True))
    vars(module).update(names, __getattr__=refuse)
    return module


def _as_dtype(ty: Any) -> np.dtype[Any]:
    dtype = getattr(types.as_type(ty), "numpy", None)
    if not isinstance(dtype, np.dtype):
        raise TypeError(f"NumPy has no dtype for {ty}")
    return dtype


def _signature(return_type: Any, *args: Any) -> types.Signature:
    return types.Signature(return_type, args)
