"""Code in memory to link with a kernel, under Numba's names for each kind."""

from __future__ import annotations

import os
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any, ClassVar

import kopt
from kopt.cuda import config, omissions

__all__ = ["LTOIR", "Archive", "CUSource", "Cubin", "Fatbin", "LinkableCode", "Object", "PTXSource"]


@dataclass(frozen=True)
class LinkableCode:
    """The contents of a file. Diagnostics give it `name`."""

    data: str | bytes
    name: str | None = None
    _: KW_ONLY
    setup_callback: InitVar[None] = None
    teardown_callback: InitVar[None] = None
    _ending: ClassVar[str]

    def __post_init__(self, setup_callback: None, teardown_callback: None) -> None:
        if setup_callback is not None or teardown_callback is not None:
            raise NotImplementedError(f"kopt leaves out the callbacks of linked code; {omissions.MANUAL}")

    @staticmethod
    def from_path(path: str | os.PathLike[str]) -> LinkableCode:
        """Reads a file, whose ending says which kind it is."""
        kinds = {kind._ending: kind for kind in LinkableCode.__subclasses__()}
        if (ending := os.path.splitext(path)[1]) not in kinds:
            raise ValueError(f"cannot link {path}; a file to link ends in one of {', '.join(kinds)}")
        with open(path, "rb") as file:
            return kinds[ending](file.read(), os.fspath(path))

    @property
    def kind(self) -> str:
        """The ending of such a file, without the dot."""
        return self._ending[1:]


class CUSource(LinkableCode):
    _ending = ".cu"


class PTXSource(LinkableCode):
    _ending = ".ptx"


class Cubin(LinkableCode):
    _ending = ".cubin"


class Fatbin(LinkableCode):
    _ending = ".fatbin"


class Archive(LinkableCode):
    _ending = ".a"


class Object(LinkableCode):
    _ending = ".o"


class LTOIR(LinkableCode):
    _ending = ".ltoir"


def as_link(item: Any) -> kopt.Link:
    """Reads an item of `link=`: a path, code in memory, or a `kopt.Link`."""
    includes = [folder for folder in (config.CUDA_NVRTC_EXTRA_SEARCH_PATHS or "").split(":") if folder]
    if isinstance(item, LinkableCode):
        name = (item.name or "code").removesuffix(item._ending) + item._ending
        return kopt.Link(name, item.data, includes=includes)
    return item if isinstance(item, kopt.Link) else kopt.Link.read(item, includes=includes)
