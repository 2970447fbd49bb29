"""Times plain products of halves and of bytes on a GPU, beside cuBLAS. Exits with 1 if one is wrong.

usage: python3 run_products.py [--tune]    --tune also prints the times of the other plans
"""

import importlib
import sys
from typing import Any

import cupy as cp
import gpu
import numpy as np
from accuracy import error
from outside import llm
from outside.report import print_worst

from kopt import cuda, types
from kopt.types import float32, int32

#: The most time that a product of halves may take, by that of cuBLAS.
SLOWEST = 2.5
#: Each with its elements, its side, and how its two operands lie. A flat one is the job of `outside/`.
PRODUCTS = {
    "hgemm": ("float16", 4096, "CC"),
    "hgemm, b transposed": ("float16", 4096, "CF"),
    "hgemm, a transposed": ("float16", 4096, "FC"),
    "hgemm, ragged": ("float16", 4000, "CC"),
    "hgemm, ragged and both transposed": ("float16", 4000, "FF"),
    "hgemm, odd": ("float16", 4095, "CC"),
    "hgemm, flat": ("float16", 4096, "flat"),
    "hgemm, flat and ragged": ("float16", 4000, "flat"),
    "igemm": ("int8", 4096, "CC"),
    "igemm, b transposed": ("int8", 4096, "CF"),
}


@cuda.jit(fastmath=True, remarks=True)
def hgemm(a: Any, b: Any, c: Any) -> None:
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += float32(a[i, k]) * float32(b[k, j])
        c[i, j] = total


flat_hgemm = llm.define(cuda, types, fastmath=True, remarks=True)["hgemm"]


@cuda.jit(remarks=True)
def igemm(a: Any, b: Any, c: Any) -> None:
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = int32(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total


def main(tunes: bool) -> list[str]:
    """Returns the faults."""
    torch, ballast, faults = importlib.import_module("torch"), gpu.make_ballast(), []
    ratios: dict[str, float] = {}
    print(f"{'microseconds':36}{'kopt':>10}{'cuBLAS':>10}{'ratio':>10}")
    for name, (element, n, orders) in PRODUCTS.items():
        ours, theirs, wrong = measure(torch, element, n, orders, ballast, tunes)
        print(f"{name:36}{ours:10.1f}{theirs:10.1f}{ours / theirs:9.2f}x", flush=True)
        faults += [f"{name}: wrong by {wrong:.0e}"] if wrong > (2e-3 if element == "float16" else 0) else []
        ratios |= {name: ours / theirs} if element == "float16" else {}
    print_worst("halves, by cuBLAS", ratios, SLOWEST)
    return faults


def measure(
    torch: Any, element: str, n: int, orders: str, ballast: Any, tunes: bool
) -> tuple[float, float, float]:
    """kopt's microseconds, those of cuBLAS, and the difference of their results."""
    is_half = element == "float16"
    high = 1 if is_half else 127
    a, b = (
        cp.random.uniform(-high, high, (n, n)).astype(element, order=order)
        for order in orders.replace("flat", "CC")
    )
    c, grid = cp.zeros((n, n), element if is_half else "int32"), (-(-n // 16),) * 2
    launch = (hgemm if is_half else igemm)[grid, (16, 16)]
    views: list[Any] = [cuda.as_cuda_array(x) for x in (a, b, c)]
    if orders == "flat":
        launch, views = flat_hgemm[grid, (16, 16)], [*(view.ravel() for view in views), np.int32(n)]
    tensors = [torch.as_tensor(x, device="cuda") for x in (a, b)]
    library = torch.matmul if is_half else torch._int_mm
    launch(*views)
    wrong = error(cp, c.astype("d"), cp.asarray(library(*tensors)).astype("d"))
    works = [lambda: launch(*views), lambda: library(*tensors)]
    ours, theirs = (gpu.median_us(work, lambda: None, ballast) for work in works)
    if tunes:
        print(*(remark.message for remark in launch.tune(*views).diagnostics), sep="\n")
    return ours, theirs, wrong


if __name__ == "__main__":
    sys.exit("\n".join(main("--tune" in sys.argv)) or None)
