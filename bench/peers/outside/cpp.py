"""Runs a job's twins in CUDA C++ under kopt."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import kopt
import outside
from outside.job import Job, Launch

#: What clang made of the twins, for a machine that has no clang.
CARRIED = Path(__file__).with_name("twins.ll")


@cache
def load(device: str) -> kopt.Program:
    if CARRIED.exists():
        return kopt.Device(device).load(kopt.Module.parse(CARRIED.read_text(), CARRIED.name))
    return kopt.Device(device).load(kopt.Module.parse_cuda(outside.twins(), "twins.cu"))


def calls(device: str, launches: Sequence[Launch], view: Callable[[Any], Any]) -> list[Callable[[], None]]:
    """`view` makes an argument of each array or number."""
    return [
        partial(load(device).kernel(name).launch, grid, block, *map(view, arguments), *sizes)
        for name, grid, block, arguments, sizes in launches
    ]


def simulate(job: Job) -> Job:
    for call in calls("cpu", [*job.earlier, *job.launches], lambda argument: argument):
        call()
    return job
