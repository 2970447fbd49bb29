"""Jobs that are modelled on PolyBench/GPU, Rodinia, llm.c and public Numba code: other people's kernels.

Every kernel is written twice, in Python and in CUDA C++, with the algorithm, the flat indexing, the 32-bit
scalars, the float64 literals and the launch shape of the suite that it follows. Importing needs only NumPy.

    job, kernels = outside.make("gemm", numpy, "small"), outside.define(cuda, types, opt=3)
    for kernel, grid, block, arguments, _ in [*job.earlier, *job.launches]:
        kernels[kernel][grid, block](*arguments)
"""

from pathlib import Path
from typing import Any

from outside import everyday, everyday_jobs, llm, llm_jobs, polybench, polybench_jobs, rodinia, rodinia_jobs
from outside.job import Job, Maker

_IN_MEAN = [*polybench_jobs.JOBS, *rodinia_jobs.JOBS, *llm_jobs.JOBS]
_MANY_LAUNCHES = [*polybench_jobs.MANY_LAUNCHES, *rodinia_jobs.MANY_LAUNCHES]
_JOBS = {job.__name__: job for job in _IN_MEAN + everyday_jobs.JOBS + _MANY_LAUNCHES}

NAMES = list(_JOBS)
#: The jobs of hundreds of launches are in no mean, since they time the host as much as the kernels.
IN_MEAN = [job.__name__ for job in _IN_MEAN]
EVERYDAY = [job.__name__ for job in everyday_jobs.JOBS]
RODINIA = [job.__name__ for job in rodinia_jobs.JOBS]


def make(name: str, xp: Any, sizes: str = "full", blank: bool = False) -> Job:
    """The job, with arrays of `xp`: random, but the same each time. See `Maker` for the other arguments."""
    xp.random.seed(1)
    return _JOBS[name](Maker(xp, sizes, blank))


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    """Every kernel by name, not yet compiled, for a Numba-style `cuda`. The options go to `cuda.jit`."""
    return {
        name: kernel
        for suite in (polybench, rodinia, llm, everyday)
        for name, kernel in suite.define(cuda, types, **options).items()
        if hasattr(kernel, "py_func")
    }


def twins() -> str:
    """Every kernel in CUDA C++, as one file."""
    return "".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.cu")))
