"""Times jobs under each compiler and in PyTorch, and prints a line of JSON for each job."""

import gc
import importlib
import importlib.util
import json
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import cupy as cp
import gpu
import numpy as np
from accuracy import error

import outside
from outside import cpp
from outside.job import BYTES_PER_SECOND, Library
from outside.row import CPP, LIBRARY, NUMBA, NVCC, OPT1, OPT2, Row
from outside.timing import Trial, host_ms, in_cpp, in_python, python_calls, viewer


class Compiler(NamedTuple):
    cuda: Any
    types: Any
    options: dict[str, Any]

    def define(self) -> dict[str, Any]:
        return outside.define(self.cuda, self.types, **self.options)

    def warm_up(self) -> None:
        """Compiles a kernel, so that no job's first launch includes loading the compiler."""
        self.define()["lu_row"][1, 32](np.int32(1), self.cuda.to_device(np.ones(1, "f")), np.int32(0))


def main(sizes: str, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # CuPy would add -ftz=true, so nvcc runs by itself, and while the peers are imported.
        source, cubin = Path(folder, "twins.cu"), Path(folder, "twins.cubin")
        source.write_text(outside.twins())
        flags = ["-O3", "-std=c++17", "-cubin", f"-arch=sm_{cp.cuda.Device().compute_capability}"]
        with subprocess.Popen(["nvcc", *flags, source, "-o", cubin], stdout=subprocess.DEVNULL) as nvcc:
            compilers, torch = load_compilers(), load_torch(names)
            for compiler in compilers.values():
                compiler.warm_up()
        if nvcc.returncode:
            raise SystemExit("nvcc failed")
        by_nvcc, ballast = cp.RawModule(path=str(cubin)), gpu.make_ballast()
        # Or a collection that walks all the imported modules would count towards some first launch.
        gc.freeze()
        for name in names:
            row = measure(Trial(outside.make(name, cp, sizes), ballast), by_nvcc, compilers, torch)
            row["faults"] += check_simulator(name, by_nvcc)
            print(json.dumps(row), flush=True)


def load_compilers() -> dict[str, Compiler]:
    cuda, types = gpu.load("kopt")
    # The float64 literals are the suites' own.
    warnings.simplefilter("ignore", cuda.PrecisionWarning)
    numba = {NUMBA: Compiler(*gpu.load("numba"), {})} if importlib.util.find_spec("numba_cuda") else {}
    return numba | {OPT1: Compiler(cuda, types, {"opt": 1}), OPT2: Compiler(cuda, types, {"opt": 2})}


def load_torch(names: list[str]) -> Any:
    """PyTorch, if it is installed for the GPU and a job needs it: the import takes seconds."""
    is_needed = any(outside.make(name, np, "small", blank=True).library for name in names)
    if not is_needed or not importlib.util.find_spec("torch"):
        return None
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    return torch if torch.cuda.is_available() else None


def measure(trial: Trial, by_nvcc: Any, compilers: dict[str, Compiler], torch: Any) -> Row:
    job = trial.job
    row = Row(
        floor_us=job.fewest_bytes / BYTES_PER_SECOND * 1e6, us={}, first_ms={}, longest_ms={}, faults=[]
    )
    work = in_cpp(by_nvcc, job.launches)
    row["us"][NVCC] = trial.median_us(work, trial.once_ms(work))
    for column in [*compilers, CPP, *([LIBRARY] if torch and job.library else [])]:
        try:
            if column in compilers:
                times = time_compiler(trial, compilers[column])
                row["us"][column], row["first_ms"][column], row["longest_ms"][column] = times
            elif column == CPP:
                row["us"][column] = time_twins(trial, compilers[OPT2].cuda)
            elif job.library:
                row["us"][column] = time_library(trial, job.library, torch)
        except Exception as fault:
            # After a fault on the GPU this raises too, and so ends a process that can do no more.
            cp.cuda.Device().synchronize()
            row["faults"].append(f"{column}: {fault}")
    return row


def time_compiler(trial: Trial, compiler: Compiler) -> tuple[float, float, float]:
    """Microseconds in the kernels; milliseconds in all first launches beyond later ones, and in one."""
    kernels = compiler.define()
    earlier = in_python(compiler.cuda, kernels, trial.job.earlier)
    work = in_python(compiler.cuda, kernels, trial.job.launches)
    calls = python_calls(compiler.cuda, kernels, [*trial.job.earlier, *trial.job.launches])
    each_ms: list[float] = []
    first_ms = trial.once_ms(lambda: each_ms.extend(map(host_ms, calls)))
    earlier_ms = trial.once_ms(earlier) if trial.job.earlier else 0
    once_ms = trial.once_ms(work)
    check(trial, trial.job.outputs)
    return trial.median_us(work, once_ms), first_ms - earlier_ms - once_ms, max(each_ms)


def time_twins(trial: Trial, cuda: Any) -> float:
    earlier, launches = trial.job.earlier, trial.job.launches
    calls = cpp.calls("gpu", [*earlier, *launches], viewer(cuda.as_cuda_array, [*earlier, *launches]))

    def work() -> Any:
        return [call() for call in calls[len(earlier) :]]

    trial.once_ms(lambda: [call() for call in calls])
    once_ms = trial.once_ms(work)
    check(trial, trial.job.outputs)
    return trial.median_us(work, once_ms)


def check_simulator(name: str, by_nvcc: Any) -> list[str]:
    """Holds the twins on the simulator to nvcc's results, at the small size. Returns the faults."""
    job = outside.make(name, np, "small")
    launches = [*job.earlier, *job.launches]
    # An array and its flat view start at one address.
    copies = {a.ctypes.data: cp.asarray(a) for launch in launches for a in launch.arguments if np.ndim(a)}
    on_gpu = viewer(lambda array: copies[array.ctypes.data], launches)
    in_cpp(by_nvcc, [launch._replace(arguments=[*map(on_gpu, launch.arguments)]) for launch in launches])()
    found = cpp.simulate(job).outputs
    wrong = max(error(np, a.ravel(), cp.asnumpy(copies[a.ctypes.data]).ravel()) for a in found)
    return [f"{CPP} on the simulator: wrong by {wrong:.0e}"] if wrong > job.tolerance else []


def time_library(trial: Trial, library: Library, torch: Any) -> float:
    # The tensors share the job's memory where they can, so resetting also undoes a call that works in place.
    operands = [cp.ascontiguousarray(operand) for operand in library.operands]
    tensors = [torch.as_tensor(operand, device="cuda") for operand in operands]

    def work() -> Any:
        return library.call(torch, *tensors)

    trial.reset()
    check(trial, [cp.asarray(library.finish(work()).contiguous())])
    return trial.median_us(work, trial.once_ms(work))


def check(trial: Trial, found: list[Any]) -> None:
    if (wrong := trial.error(found)) > trial.job.tolerance:
        raise ValueError(f"wrong by {wrong:.0e}")
