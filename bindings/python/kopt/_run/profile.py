"""What `--profile` has measured, as plain data that processes can add together."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import kopt


class Source(NamedTuple):
    """Names a kernel in every process."""

    name: str
    file: str
    line: int


class Form(NamedTuple):
    """The code that served a launch, and where it ran."""

    explanation: kopt.Explanation
    device: kopt.Properties
    #: The share of the GPU's threads that can be resident, if that is known.
    occupancy: float | None


@dataclass
class Total:
    """Of some launches or copies."""

    count: int = 0
    seconds: float = 0.0
    #: What the copies moved, or the size of the NumPy arrays that the launches were passed.
    bytes: int = 0
    #: How many launches were passed NumPy arrays.
    with_host_arrays: int = 0
    #: The largest grid.
    blocks: int = 0

    def add(self, other: Total) -> None:
        self.count += other.count
        self.seconds += other.seconds
        self.bytes += other.bytes
        self.with_host_arrays += other.with_host_arrays
        self.blocks = max(self.blocks, other.blocks)


@dataclass
class Profile:
    launches: defaultdict[tuple[Source, Form], Total] = field(default_factory=lambda: defaultdict(Total))
    compiles: defaultdict[Source, Total] = field(default_factory=lambda: defaultdict(Total))
    #: By direction, such as "to the host".
    copies: defaultdict[str, Total] = field(default_factory=lambda: defaultdict(Total))

    def add(self, other: Profile) -> None:
        for table, totals in vars(other).items():
            for key, total in totals.items():
                getattr(self, table)[key].add(total)
