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
    ending: ClassVar[str]


class CUSource(LinkableCode):
    ending = ".cu"


class PTXSource(LinkableCode):
    ending = ".ptx"


class Cubin(LinkableCode):
    ending = ".cubin"


class Fatbin(LinkableCode):
    ending = ".fatbin"


class Archive(LinkableCode):
    ending = ".a"


class Object(LinkableCode):
    ending = ".o"


class LTOIR(LinkableCode):
    ending = ".ltoir"


def as_link(item: Any) -> kopt.Link:
    """Reads an item of `link=`: a path, code in memory, or a `kopt.Link`."""
    if isinstance(item, LinkableCode):
        return kopt.Link((item.name or "code").removesuffix(item.ending) + item.ending, item.data)
    return item if isinstance(item, kopt.Link) else kopt.Link.read(item)
