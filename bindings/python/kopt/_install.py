"""Stands in for Numba's CUDA target, for code whose imports cannot be edited."""

import sys
import warnings
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import FunctionType, ModuleType

_MAX_NAMED = 5


def install() -> None:
    """Makes every later import of `numba.cuda` give `kopt.cuda`, or one of its public modules.

    It warns of the modules that have imported Numba's own already, since they go on using that.

    The rest of Numba is left as it is, but that its ufuncs for `target="cuda"` are kopt's. Where there is no
    Numba, `numba` holds just `cuda`, the types and those ufuncs' decorators, and its version is 0.0.0, so
    that a library that checks it does without.
    """
    from kopt.cuda import errors, paths, vectorizers

    numba = _numba()
    if holders := _holders():
        names = ", ".join(holders[:_MAX_NAMED]) + (" and others" if holders[_MAX_NAMED:] else "")
        message = f"Numba's own cuda stays in use in {names}; call kopt.install() before importing it"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    # Numba's other modules stay if they are loaded, since what they have registered with it may import them.
    sys.modules.update(paths.modules())
    vars(numba)["cuda"] = sys.modules["numba.cuda"]
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    vectorizers.serve(numba)
    # Programs catch what cannot be compiled by Numba's class.
    if theirs := sys.modules.get("numba.core.errors"):
        errors.TypingError.__bases__ = (errors.NumbaError, theirs.TypingError)


def _numba() -> ModuleType:
    try:
        return import_module("numba")
    except ModuleNotFoundError as error:
        if error.name != "numba":
            raise
    types = sys.modules["numba.types"] = import_module("kopt.types")
    numba = sys.modules["numba"] = module_from_spec(ModuleSpec("numba", None, is_package=True))
    named = {k: v for k, v in vars(types).items() if isinstance(v, types.Type)}
    vars(numba).update(named, types=types, __version__="0.0.0")
    return numba


def _holders() -> list[str]:
    """The modules, but for Numba's own, with a global that came from Numba's `cuda`."""
    if getattr(sys.modules.get("numba.cuda"), "__name__", None) != "numba.cuda":
        return []
    return [
        name
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name.partition(".")[0] not in ("numba", "numba_cuda")
        and any(map(_is_from_numba_cuda, list(vars(module).values())))
    ]


def _is_from_numba_cuda(value: object) -> bool:
    """It asks a value for nothing but its type, since a lazy one would run code."""
    kind = type(value)
    if kind is ModuleType:
        origin = vars(value).get("__name__")
    else:
        origin = value.__module__ if kind is FunctionType else kind.__module__
    return isinstance(origin, str) and f"{origin}.".startswith("numba.cuda.")


class _Finder:
    """Keeps Python from finding kopt's other files under Numba's name, and so running them a second time."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("numba.cuda."):
            from kopt.cuda.omissions import MANUAL

            raise ModuleNotFoundError(f"No module named {name!r}; kopt leaves it out: {MANUAL}", name=name)


_FINDER = _Finder()
