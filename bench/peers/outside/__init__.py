"""Jobs that are modelled on PolyBench/GPU, Rodinia and llm.c: does the optimiser help other people's kernels?

Every kernel is written twice, in Python and in CUDA C++, with the algorithm, the flat indexing, the 32-bit
scalars, the float64 literals and the launch shape of the suite that it follows. Importing needs only NumPy.

    job, kernels = outside.make("gemm", numpy, "small"), outside.define(cuda, types, opt=3)
    for kernel, grid, block, arguments in [*job.earlier, *job.launches]:
        kernels[kernel][grid, block](*arguments)
"""

from pathlib import Path
from typing import Any

from outside import llm, llm_jobs, polybench, polybench_jobs, rodinia, rodinia_jobs
from outside.job import Job, Maker

_IN_MEAN = [*polybench_jobs.JOBS, *rodinia_jobs.JOBS, *llm_jobs.JOBS]
_MANY_LAUNCHES = [*polybench_jobs.MANY_LAUNCHES, *rodinia_jobs.MANY_LAUNCHES]
_JOBS = {job.__name__: job for job in _IN_MEAN + _MANY_LAUNCHES}

NAMES = list(_JOBS)
#: The others are of hundreds of launches, so they time the host as much as the kernels.
IN_MEAN = [job.__name__ for job in _IN_MEAN]
RODINIA = [job.__name__ for job in rodinia_jobs.JOBS]


def make(name: str, xp: Any, sizes: str = "full", blank: bool = False) -> Job:
    """The job, with arrays of `xp`: random, but the same each time. See `Maker` for the other arguments."""
    xp.random.seed(1)
    return _JOBS[name](Maker(xp, sizes, blank))


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    """Every kernel by name, not yet compiled, for a Numba-style `cuda`. The options go to `cuda.jit`."""
    return {
        name: kernel
        for suite in (polybench, rodinia, llm)
        for name, kernel in suite.define(cuda, types, **options).items()
        if hasattr(kernel, "py_func")
    }


def twins() -> str:
    """Every kernel in CUDA C++, as one file."""
    return "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.cu")))
