"""Code in memory to link with a kernel, under Numba's names for each kind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import kopt

__all__ = ["LTOIR", "Archive", "CUSource", "Cubin", "Fatbin", "Object", "PTXSource"]


@dataclass(frozen=True)
class LinkableCode:
    """The contents of a file. Diagnostics give it `name`."""

    data: str | bytes
    name: str | None = None
    _ending: ClassVar[str]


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
    if isinstance(item, LinkableCode):
        return kopt.Link((item.name or "code").removesuffix(item._ending) + item._ending, item.data)
    return item if isinstance(item, kopt.Link) else kopt.Link.read(item)
