"""Numba's options, as those of the frontend and of the backend."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

import kopt
from kopt._data import Pass, Point
from kopt.cuda import config, omissions
from kopt.cuda.compiler import Compiled, JitOptions
from kopt.cuda.errors import NumbaInvalidConfigWarning
from kopt.cuda.links import as_link


class Keywords(TypedDict, total=False):
    """The options of `cuda.jit` and `cuda.compile`."""

    device: bool
    fastmath: bool
    debug: bool | None
    lineinfo: bool
    opt: bool | int | None
    check: bool
    remarks: bool
    link: Iterable[Any]
    lto: bool | None
    max_registers: int | None
    launch_bounds: int | tuple[int, ...] | None
    inline: bool | str
    forceinline: bool
    cache: bool
    nopython: bool
    nogil: bool
    shared_memory_carveout: int | str | None
    extensions: Iterable[Any]
    passes: Iterable[tuple[Point, Pass]]


class Settings(NamedTuple):
    frontend: JitOptions
    #: The fields of `kopt.Options`, but for the links, which only compiling finds all of.
    backend: dict[str, Any]

    def options(self, compiled: Compiled, arch: str | None = None) -> kopt.Options:
        return kopt.Options(arch=arch, link=[as_link(item) for item in compiled.links], **self.backend)

    def for_launches(self) -> Settings:
        """The same, with the checker on if `KOPT_CHECK` asks for it."""
        return self._replace(backend=self.backend | {"check": True}) if config.is_set("KOPT_CHECK") else self


def read(keywords: Keywords) -> Settings:
    for name in keywords:
        if name not in Keywords.__optional_keys__:
            raise TypeError(
                f"the option '{name}' is not supported; write {', '.join(Keywords.__annotations__)}; "
                f"or {omissions.MANUAL}"
            )
    opt, link, bounds = keywords.get("opt"), keywords.get("link") or (), keywords.get("launch_bounds")
    if opt not in (None, 0, 1, 2, 3):
        raise ValueError(f"opt is True, False or a level from 0 to 3, not {opt!r}")
    if isinstance(link, str | bytes) or not isinstance(link, Iterable):
        raise TypeError(f"link is a list; write link=[{link!r}]")
    if isinstance(bounds, tuple) and len(bounds) not in (1, 2):
        raise ValueError(f"launch_bounds must be max_threads or (max_threads, min_blocks), not {bounds}")
    _check_carveout(keywords.get("shared_memory_carveout"))
    fastmath, check = bool(keywords.get("fastmath")), bool(keywords.get("check"))
    debug = bool(config.CUDA_DEBUGINFO_DEFAULT if keywords.get("debug") is None else keywords["debug"])
    backend = {
        "opt_level": 2 if opt is None or opt is True else int(opt),
        "fast_math": fastmath,
        "reassociate": fastmath,
        "check": check,
        "remarks": bool(keywords.get("remarks")),
        "debug": "full" if debug else "lines" if keywords.get("lineinfo") else "none",
        "lto": bool(keywords.get("lto")),
        "passes": tuple(keywords.get("passes") or ()),
    }
    return Settings(JitOptions(fastmath, debug, tuple(link), keywords.get("max_registers"), bounds), backend)


def _check_carveout(carveout: object) -> None:
    if carveout is None:
        return
    preference = carveout.lower() if isinstance(carveout, str) else carveout
    if preference not in ("default", "maxl1", "maxshared", *range(-1, 101)):
        raise ValueError(
            "shared_memory_carveout must be between -1 and 100, or 'default', 'MaxL1' or 'MaxShared', "
            f"not {carveout!r}"
        )
    if preference not in ("default", -1):
        message = f"kopt leaves shared_memory_carveout to the driver; {omissions.MANUAL}"
        warnings.warn(message, NumbaInvalidConfigWarning, stacklevel=4)


def warn(diagnostics: Iterable[kopt.Diagnostic]) -> None:
    """Gives each of the backend's warnings to Python, at its own line."""
    for each in diagnostics:
        if each.severity == "warning":
            place = each.location or kopt.Location("kopt", 0, 0)
            message = "\n".join([each.message, *map(str, each.notes)])
            warnings.warn_explicit(message, RuntimeWarning, place.file, place.line)
