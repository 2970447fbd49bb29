"""Stands in for Numba's CUDA target, for code whose imports cannot be edited."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

_MODULES = {
    "numba.cuda": "kopt.cuda",
    "numba.cuda.bf16": "kopt.cuda.bf16",
    "numba.cuda.extending": "kopt.cuda.extending",
    "numba.cuda.cudadrv": "kopt.cuda.cudadrv",
    "numba.cuda.cudadrv.devicearray": "kopt.cuda.cudadrv.devicearray",
    "numba.cuda.libdevice": "kopt.cuda.libdevice",
    "numba.cuda.random": "kopt.cuda.random",
    "numba.cuda.types": "kopt.types",
}


def install() -> None:
    """Makes every later import of `numba.cuda` give `kopt.cuda`, or one of its public modules.

    The rest of Numba is left as it is. Where there is no Numba, `numba` holds just `cuda` and the types, and
    its version is 0.0.0, so that a library that checks it does without.
    """
    try:
        numba = import_module("numba")
    except ModuleNotFoundError as error:
        if error.name != "numba":
            raise
        types = sys.modules["numba.types"] = import_module("kopt.types")
        numba = sys.modules["numba"] = module_from_spec(ModuleSpec("numba", None, is_package=True))
        named = {k: v for k, v in vars(types).items() if isinstance(v, types.Type)}
        vars(numba).update(named, types=types, __version__="0.0.0")
    for name in list(sys.modules):
        if name.startswith("numba.cuda."):
            del sys.modules[name]
    sys.modules.update({name: import_module(own) for name, own in _MODULES.items()})
    vars(numba)["cuda"] = sys.modules["numba.cuda"]
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


class _Finder:
    """Keeps Python from finding kopt's other files under Numba's name, and so running them a second time."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("numba.cuda."):
            message = f"No module named {name!r}; kopt stands in for only {', '.join(_MODULES)}"
            raise ModuleNotFoundError(message, name=name)


_FINDER = _Finder()
