"""Runs at the start of each process under `python -m kopt`, and binds `numba.cuda` when Numba is imported.

Most children never import Numba, so this imports nothing that Python has not already loaded. Any other Python
that inherits `PYTHONPATH` runs it too, so its syntax is that of old releases, and its annotations are quoted.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

#: The variable that holds `sys.prefix` of the Python whose processes are bound.
PREFIX = "KOPT_RUN_PREFIX"
#: The variables that hold the file to which children add their profiles, and the process that reports them.
PROFILE_FILE, PROFILE_OWNER = "KOPT_RUN_PROFILE", "KOPT_RUN_PROFILE_OWNER"

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def is_exported() -> bool:
    return os.environ.get(PREFIX) == sys.prefix


def watch_imports() -> None:
    """Binds `numba.cuda`, and starts any profile, as soon as the program needs them."""
    actions = {"numba": _install}
    if PROFILE_FILE in os.environ:
        actions["kopt.cuda"] = _start_profile
    sys.meta_path.insert(0, _Finder(actions))
    for name, action in actions.items():
        if name in sys.modules:
            action()


class _Finder:
    """Finds what the later finders would, with a loader that calls the module's action afterwards."""

    def __init__(self, actions: "dict[str, Callable[[], None]]") -> None:
        self._actions = actions

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in self._actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            # A folder that merely has the name has no loader.
            if spec is not None and spec.loader is not None:
                loader: Any = _Loader(spec.loader, self._actions[name])
                spec.loader = loader
                return spec
        if name != "numba":
            return None
        from importlib.machinery import ModuleSpec

        stand_in: Any = _StandIn(self._actions)
        return ModuleSpec(name, stand_in, is_package=True)


class _Loader:
    def __init__(self, loader: "Any", action: "Callable[[], None]") -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action()


class _StandIn:
    """Loads `numba` where it is not installed. An import gives whatever `install` leaves in `sys.modules`."""

    def __init__(self, actions: "dict[str, Callable[[], None]]") -> None:
        self._actions = actions

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        del sys.modules["numba"]
        self._actions.pop("numba", _install)()


def _install() -> None:
    _kopt().install()


def _start_profile() -> None:
    from kopt._run import observe

    observe.start()


def _report_profile() -> None:
    """A forked child inherits this handler."""
    if str(os.getpid()) == _OWNER:
        _kopt()
        from kopt._run import recorder

        recorder.report(_PROFILE)


def _kopt() -> "Any":
    """The package may have been found through a folder that was current only at the start."""
    from importlib.util import find_spec

    if "kopt" not in sys.modules and find_spec("kopt") is None:
        sys.path.append(os.path.normpath(os.path.join(_FOLDER, "..", "..", "..")))
    import kopt

    return kopt


def _run_hidden_sitecustomize() -> None:
    """Imports the module that this one hides. If there is none, `site` ignores the error as usual."""
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    del sys.modules["sitecustomize"]
    import sitecustomize  # type: ignore[import-not-found]  # noqa: F401


_PROFILE, _OWNER = os.environ.get(PROFILE_FILE, ""), os.environ.get(PROFILE_OWNER)

if __name__ == "sitecustomize":
    if is_exported():
        watch_imports()
        if str(os.getpid()) == _OWNER:
            import atexit

            atexit.register(_report_profile)
    _run_hidden_sitecustomize()
