"""Prints Numba's version, and the seconds that its simulator takes over `kernels/matmul_tiled.mlir`'s job.

Run as `NUMBA_ENABLE_CUDASIM=1 python cudasim.py SIZE`. It fails if the product is wrong.
"""

import sys
import time
from typing import Any

import numba
import numpy as np
from numba import cuda

TILE = 16


def matmul_tiled(a: Any, b: Any, c: Any) -> None:
    a_tile = cuda.shared.array((TILE, TILE), numba.float32)
    b_tile = cuda.shared.array((TILE, TILE), numba.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = np.float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x] = a[row, start + x]
        b_tile[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    c[row, column] = total


def main(size: int) -> None:
    a, b = np.random.default_rng(1).random((2, size, size), np.float32)
    c = np.zeros_like(a)
    launch = cuda.jit(matmul_tiled)[(size // TILE, size // TILE), (TILE, TILE)]
    start = time.perf_counter()
    launch(a, b, c)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    print(numba.__version__, seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]))
