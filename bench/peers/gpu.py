"""Times `kernels.py` on a GPU under one Numba-style compiler, and prints a report as JSON.

usage: python3 gpu.py PACKAGE OPTIONS first|all

The package offers `cuda` and `types`, and the options, in JSON, go to `cuda.jit`. The benchmark leaves
`workloads.json` and `nvcc.cubin` beside this file. Kernels are timed as it times them.
"""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import accuracy
import cupy as cp
import kernels
import numpy as np

HERE = Path(__file__).parent

REPEATS, FEW_REPEATS, SLOW_US = 15, 3, 4000

Work = Callable[[], object]


def main(package: str, options: dict[str, Any], extent: str) -> None:
    import_ms = finished_ms(lambda: load(package))
    cuda, types = load(package)
    nvcc, ballast = cp.RawModule(path=str(HERE / "nvcc.cubin")), make_ballast()

    saxpy = kernels.define(cuda, types, **options)["saxpy"]
    a, x, y = np.float32(1), cp.zeros(256, "f4"), cp.zeros(256, "f4")
    first_ms = finished_ms(lambda: saxpy[1, 256](a, x, y))
    if extent == "first":
        return
    x, y = cuda.as_cuda_array(x), cuda.as_cuda_array(y)
    launch_us = statistics.median(
        finished_ms(lambda: [saxpy[1, 256](a, x, y) for _ in range(1000)]) for _ in range(5)
    )

    defined, rows, faults = kernels.define(cuda, types, **options), [], []
    for workload in json.loads((HERE / "workloads.json").read_text()):
        name = workload["name"]
        try:
            rows.append(measure(workload, cuda, defined[name], nvcc.get_function(name), ballast))
        except Exception as error:
            faults.append(f"{name}: {error}")
    times = {"import_ms": import_ms, "first_ms": first_ms, "launch_us": launch_us}
    json.dump({**times, "rows": rows, "faults": faults}, sys.stdout)


def load(package: str) -> tuple[Any, Any]:
    """The package's `cuda` and `types`."""
    # numba-cuda 0.30 still names what NumPy 2.5 dropped.
    vars(np).setdefault("row_stack", np.vstack)
    return importlib.import_module(f"{package}.cuda"), importlib.import_module(f"{package}.types")


def measure(workload: dict[str, Any], cuda: Any, kernel: Any, plain: Any, ballast: Any) -> dict[str, Any]:
    arguments = [make(spec) for spec in workload["inputs"]]
    views = [cuda.as_cuda_array(a) if isinstance(a, cp.ndarray) else a for a in arguments]
    grid, block = tuple(workload["grid"]), tuple(workload["block"])
    output, initial = arguments[-1], arguments[-1].copy()

    def reset() -> None:
        output[...] = initial

    first_ms = finished_ms(lambda: kernel[grid, block](*views))
    us = median_us(lambda: kernel[grid, block](*views), reset, ballast)
    found = output.copy()
    sizes = tuple(map(np.int32, workload["sizes"]))
    nvcc_us = median_us(lambda: plain(grid, block, (*arguments, *sizes)), reset, ballast)
    if not (wrong := error(found, output)) <= workload["tolerance"]:
        raise ValueError(f"wrong by {wrong:.0e}")
    return {"name": workload["name"], "nvcc_us": nvcc_us, "us": us, "compile_ms": first_ms - us / 1e3}


def make(spec: Any) -> Any:
    match spec:
        case {"fill": {"kind": "Zeros"}}:
            return cp.zeros(spec["shape"], kernels.DTYPES[spec["element"]])
        case {"fill": {"kind": "Uniform", "low": low, "high": high}}:
            numbers = cp.random.rand(*spec["shape"], dtype=cp.float32) * (high - low) + low
        case {"fill": {"kind": "Whole", "below": below}}:
            numbers = cp.random.randint(0, below, tuple(spec["shape"]), dtype=cp.int32)
        case {"fill": {"kind": "RowStarts"}}:
            rows = np.arange(spec["shape"][0])
            numbers = cp.asarray(12 * rows + rows * rows % 13)
        case _:
            return np.float32(spec)
    return numbers.astype(kernels.DTYPES[spec["element"]], copy=False)


def error(found: Any, expected: Any) -> float:
    """For integers, the share that differ; for floats, the largest difference over the largest magnitude."""
    if found.dtype.kind != "f":
        return float((found != expected).mean())
    return accuracy.error(cp, found, expected)


def make_ballast() -> Any:
    """Filling this keeps the GPU busy while the host queues a launch, and empties the cache."""
    return cp.zeros(1 << 29, "f4")


def median_us(work: Work, reset: Work, ballast: Any, repeats_if_slow: int = FEW_REPEATS) -> float:
    """The time between CUDA events, with a cold cache."""
    times: list[float] = []
    while len(times) < (repeats_if_slow if all(us > SLOW_US for us in times) else REPEATS):
        start, stop = cp.cuda.Event(), cp.cuda.Event()
        reset()
        ballast.fill(1)
        start.record()
        work()
        stop.record()
        stop.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, stop) * 1e3)
    return statistics.median(times)


def finished_ms(work: Work) -> float:
    cp.cuda.Device().synchronize()
    start = time.perf_counter()
    work()
    cp.cuda.Device().synchronize()
    return (time.perf_counter() - start) * 1e3


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
