"""Runs and times a job on a GPU, in any of its forms."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cupy as cp
from accuracy import error
from gpu import FEW_REPEATS, Work, finished_ms, median_us

from outside.job import Job, Launch

#: Work that takes longer than this is timed only once.
VERY_SLOW_MS = 20


class Trial:
    """Starts every run of a job from the same arrays. The first result is the one that others must match."""

    def __init__(self, job: Job, ballast: Any) -> None:
        self.job, self.ballast = job, ballast
        self.initial = [output.copy() for output in job.outputs]
        self.expected: list[Any] = []

    def reset(self) -> None:
        for output, initial in zip(self.job.outputs, self.initial, strict=True):
            output[...] = initial

    def once_ms(self, work: Work) -> float:
        """The time of one run by the host's clock. The run's results stay in the outputs."""
        self.reset()
        ms = finished_ms(work)
        self.expected = self.expected or [output.copy() for output in self.job.outputs]
        return ms

    def median_us(self, work: Work, once_ms: float) -> float:
        return median_us(work, self.reset, self.ballast, 1 if once_ms > VERY_SLOW_MS else FEW_REPEATS)

    def error(self, found: Sequence[Any]) -> float:
        """The worst of these arrays, which stand for the first so many outputs."""
        return max(error(cp, a.ravel(), b.ravel()) for a, b in zip(found, self.expected, strict=False))


def in_cpp(module: Any, launches: Sequence[Launch]) -> Work:
    calls = [
        (module.get_function(name), grid, block, (*given, *map(cp.int32, sizes)))
        for name, grid, block, given, sizes in launches
    ]
    return lambda: [function(grid, block, arguments) for function, grid, block, arguments in calls]


def in_python(cuda: Any, kernels: dict[str, Any], launches: Sequence[Launch]) -> Work:
    calls = python_calls(cuda, kernels, launches)
    return lambda: [call() for call in calls]


def python_calls(cuda: Any, kernels: dict[str, Any], launches: Sequence[Launch]) -> list[Work]:
    view = viewer(cuda.as_cuda_array, launches)
    return [
        partial(kernels[name][grid, block], *map(view, arguments))
        for name, grid, block, arguments, _ in launches
    ]


def viewer(convert: Callable[[Any], Any], launches: Sequence[Launch]) -> Callable[[Any], Any]:
    """Converts each array of the launches once, and leaves their numbers as they are."""
    arrays = {id(a): a for launch in launches for a in launch.arguments if getattr(a, "ndim", 0)}
    views = {key: convert(array) for key, array in arrays.items()}
    return lambda argument: views.get(id(argument), argument)


def host_ms(work: Work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3
