"""Prints the seconds that `cuda.jit` takes to read a kernel of each length, as a JSON list.

usage: python3 long_kernel.py REPEATS LINES...
"""

import json
import statistics
import sys
import time
from typing import Any

from kopt import cuda


def seconds(lines: int) -> float:
    steps = "".join(
        f"    if x[i + {step}] > v:\n        x[i] = v = v * {step}.5\n" for step in range(lines // 2)
    )
    names: dict[str, Any] = {"cuda": cuda}
    exec(f"def kernel(x):\n    i, v = cuda.grid(1), 0.5\n{steps}", names)
    start = time.perf_counter()
    cuda.jit("void(float64[::1])")(names["kernel"])
    return time.perf_counter() - start


if __name__ == "__main__":
    repeats, *lengths = map(int, sys.argv[1:])
    print(json.dumps([statistics.median(seconds(lines) for _ in range(repeats)) for lines in lengths]))
