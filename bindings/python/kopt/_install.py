"""Stands in for Numba's CUDA target, for code whose imports cannot be edited."""

import sys
from importlib import import_module
from types import ModuleType

_MODULES = ["cuda", "cuda.cudadrv", "cuda.cudadrv.devicearray", "cuda.libdevice", "cuda.random"]


def install() -> None:
    """Makes every later import of `numba.cuda` give `kopt.cuda`.

    The rest of Numba is left as it is. Where there is no Numba, `numba` holds just `cuda` and the types.
    """
    try:
        numba = import_module("numba")
    except ModuleNotFoundError as error:
        if error.name != "numba":
            raise
        types = sys.modules["numba.types"] = import_module("kopt.types")
        numba = sys.modules["numba"] = ModuleType("numba")
        vars(numba).update({k: v for k, v in vars(types).items() if isinstance(v, types.Type)}, types=types)
    sys.modules.update({f"numba.{name}": import_module(f"kopt.{name}") for name in _MODULES})
    vars(numba)["cuda"] = sys.modules["numba.cuda"]
