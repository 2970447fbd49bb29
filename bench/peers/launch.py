"""Times `import kopt`, and launches from Python beside CuPy's RawKernel. Its argument is saxpy's MLIR."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import numpy as np

import kopt

SIZE, LAUNCHES, ROUNDS = 256, 500, 21
SAXPY = """extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""


def main() -> None:
    script = "import time; start = time.perf_counter(); import kopt; print(time.perf_counter() - start)"
    seconds = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7)
    )
    print(f"import kopt {seconds * 1e3:.0f} ms, under 100 ms: {verdict(seconds < 0.1)}")
    if kopt.gpu_count() and find_spec("cupy"):
        launches(kopt.Device("gpu"))
    else:
        print("launches from Python skipped (they need a GPU and CuPy)")


def launches(device: kopt.Device) -> None:
    kernel = device.load(kopt.Module.parse(sys.argv[1])).kernel("saxpy")
    dispatcher = kopt.Dispatcher(lambda types: kernel)
    cupy, a, n = import_module("cupy"), np.float32(1), np.int32(SIZE)
    raw, x, y = cupy.RawKernel(SAXPY, "saxpy"), cupy.ones(SIZE, "f"), cupy.zeros(SIZE, "f")
    peer = microseconds(device, lambda: raw((1,), (SIZE,), (a, x, y, n)))
    print(f"CuPy {cupy.__version__} RawKernel {peer:.2f} us")

    def compare(name: str, wrap: Callable[[kopt.Array], object], most: int) -> None:
        total = kopt.Array.zeros(device, SIZE, "float32")
        x, y = wrap(kopt.Array.from_numpy(device, np.ones(SIZE, "f"))), wrap(total)
        ways = {
            "Kernel.launch": lambda: kernel.launch(1, SIZE, a, x, y),
            "dispatcher[…](…)": lambda: dispatcher[1, SIZE](a, x, y),
        }
        for way, launch in ways.items():
            ours = microseconds(device, launch)
            target = f"at most {most}x: {verdict(ours <= most * peer)}"
            print(f"{way:17} {name:7} arrays {ours:6.2f} us {ours / peer:5.2f}x, {target}")
        if not (total.to_numpy() == len(ways) * ROUNDS * LAUNCHES).all():
            sys.exit(f"not every launch on {name} arrays ran")

    compare("kopt", lambda array: array, 1)
    compare("CuPy", cupy.asarray, 2)
    if find_spec("torch"):
        compare("PyTorch", import_module("torch").from_dlpack, 2)


def microseconds(device: kopt.Device, launch: Callable[[], object]) -> float:
    rounds = []
    for _ in range(ROUNDS):
        device.synchronize()
        start = time.perf_counter()
        for _ in range(LAUNCHES):
            launch()
        rounds.append((time.perf_counter() - start) / LAUNCHES * 1e6)
    return statistics.median(rounds)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


if __name__ == "__main__":
    main()
