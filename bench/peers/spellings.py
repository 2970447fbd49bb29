"""Computations, each in several ordinary spellings that should take the same time."""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators

from collections.abc import Callable
from typing import Any

import numpy as np
from outside.job import Job, Launch, Maker, line, up

TILE = 16, 16


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    jit = cuda.jit(**options)
    f32 = types.float32

    @jit
    def stencil_yx(a, b):
        x, y = cuda.grid(2)
        if 0 < x < a.shape[1] - 1 and 0 < y < a.shape[0] - 1:
            b[y, x] = a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1] + a[y, x]

    @jit
    def stencil_flat(a, b, w, h):
        x, y = cuda.grid(2)
        if 0 < x < w - 1 and 0 < y < h - 1:
            i = y * w + x
            b[i] = a[i - w] + a[i + w] + a[i - 1] + a[i + 1] + a[i]

    @jit
    def stencil_ij(a, b):
        i, j = cuda.grid(2)
        if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
            b[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1] + a[i, j]

    @jit
    def stencil_1d_grid(a, b):
        t = cuda.grid(1)
        y, x = t // a.shape[1], t % a.shape[1]
        if 0 < x < a.shape[1] - 1 and 0 < y < a.shape[0] - 1:
            b[y, x] = a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1] + a[y, x]

    @jit
    def add_yx(a, b):
        x, y = cuda.grid(2)
        if x < a.shape[1] and y < a.shape[0]:
            b[y, x] += a[y, x]

    @jit
    def add_flat(a, b, w, h):
        x, y = cuda.grid(2)
        if x < w and y < h:
            b[y * w + x] += a[y * w + x]

    @jit
    def add_1d_grid(a, b):
        t = cuda.grid(1)
        y, x = t // a.shape[1], t % a.shape[1]
        if y < a.shape[0]:
            b[y, x] += a[y, x]

    @jit
    def add_ij(a, b):
        i, j = cuda.grid(2)
        if i < a.shape[0] and j < a.shape[1]:
            b[i, j] += a[i, j]

    @jit
    def mm_yx(a, b, c):
        x, y = cuda.grid(2)
        if y < c.shape[0] and x < c.shape[1]:
            s = f32(0)
            for k in range(a.shape[1]):
                s += a[y, k] * b[k, x]
            c[y, x] = s

    @jit
    def mm_ij(a, b, c):
        i, j = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            s = f32(0)
            for k in range(a.shape[1]):
                s += a[i, k] * b[k, j]
            c[i, j] = s

    @jit
    def mm_1d_grid(a, b, c):
        t = cuda.grid(1)
        y, x = t // c.shape[1], t % c.shape[1]
        if y < c.shape[0]:
            s = f32(0)
            for k in range(a.shape[1]):
                s += a[y, k] * b[k, x]
            c[y, x] = s

    @jit
    def with_break(steps, a, b):
        i = cuda.grid(1)
        for s in range(steps):
            b[i] += a[i + s]
            if s == steps - 1:
                break
            cuda.syncthreads()

    @jit
    def without_break(steps, a, b):
        i = cuda.grid(1)
        for s in range(steps):
            b[i] += a[i + s]
            if s != steps - 1:
                cuda.syncthreads()

    @jit
    def blocks_along_x(a, b):
        i = cuda.blockIdx.x * 256 + cuda.threadIdx.x
        v = a[i]
        cuda.syncthreads()
        b[i] = v

    @jit
    def blocks_along_y(a, b):
        i = cuda.blockIdx.y * 256 + cuda.threadIdx.x
        v = a[i]
        cuda.syncthreads()
        b[i] = v

    @jit
    def plain_copy(a, b):
        i = cuda.grid(1)
        if i < a.size:
            b[i] = a[i]

    @jit
    def stride_copy(a, b):
        for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
            b[i] = a[i]

    return locals()


def stencil(make: Maker) -> list[Job]:
    n = make.size(8192, 64)
    a, b = whole(make, (n, n)), whole(make, (n, n))
    launches = [
        Launch("stencil_yx", tiles(n, n), TILE, [a, b]),
        Launch("stencil_flat", tiles(n, n), TILE, [a.ravel(), b.ravel(), n, n]),
        Launch("stencil_ij", tiles(n, n), TILE, [a, b]),
        Launch("stencil_1d_grid", *line(n * n), [a, b]),
    ]
    return [Job([launch], [b]) for launch in launches]


def add(make: Maker) -> list[Job]:
    n = make.size(8192, 64)
    return additions(make, n, n)


def add_wide(make: Maker) -> list[Job]:
    return additions(make, *make.size((20000, 3360), (80, 32)))


def additions(make: Maker, width: int, height: int) -> list[Job]:
    a, b = whole(make, (height, width)), whole(make, (height, width))
    launches = [
        Launch("add_yx", tiles(width, height), TILE, [a, b]),
        Launch("add_flat", tiles(width, height), TILE, [a.ravel(), b.ravel(), width, height]),
        Launch("add_1d_grid", *line(width * height), [a, b]),
        Launch("add_ij", tiles(height, width), TILE, [a, b]),
    ]
    return [Job([launch], [b]) for launch in launches]


def product(make: Maker) -> list[Job]:
    n = make.size(2048, 64)
    a, b, c = (whole(make, (n, n)) for _ in range(3))
    launches = [
        Launch("mm_yx", tiles(n, n), TILE, [a, b, c]),
        Launch("mm_ij", tiles(n, n), TILE, [a, b, c]),
        Launch("mm_1d_grid", *line(n * n), [a, b, c]),
    ]
    return [Job([launch], [c]) for launch in launches]


def loop_exit(make: Maker) -> list[Job]:
    n, steps = make.size(8192 * 8192, 1024), 4
    a, b = whole(make, n + steps), whole(make, n)
    arguments = [np.int32(steps), a, b]
    return [Job([Launch(name, *line(n), arguments)], [b]) for name in ("with_break", "without_break")]


def block_axis(make: Maker) -> list[Job]:
    """A grid has at most 65,535 blocks along y, which is too little to time. So each row has a launch."""
    rows, blocks = 4, make.size(61440, 8)
    a, b = whole(make, (rows, 256 * blocks)), whole(make, (rows, 256 * blocks))
    return [
        Job([Launch(name, grid, (256,), [a[row], b[row]]) for row in range(rows)], [b])
        for name, grid in (("blocks_along_x", (blocks,)), ("blocks_along_y", (1, blocks)))
    ]


def copy(make: Maker) -> list[Job]:
    n, blocks = make.size((8192 * 8192, 1024), (4096, 4))
    a, b = whole(make, n), whole(make, n)
    launches = [Launch("plain_copy", *line(n), [a, b]), Launch("stride_copy", (blocks,), (256,), [a, b])]
    return [Job([launch], [b]) for launch in launches]


def whole(make: Maker, shape: int | tuple[int, ...]) -> Any:
    """Small whole numbers as floats: their sums are exact, so every spelling must give the same bits."""
    return make.ints(shape, -8, 9).astype("f")


def tiles(along_x: int, along_y: int) -> tuple[int, int]:
    return up(along_x, TILE[0]), up(along_y, TILE[1])


#: Each gives a job for every spelling. The jobs of a group share their arrays.
GROUPS: dict[str, Callable[[Maker], list[Job]]] = {
    group.__name__: group for group in (stencil, add, add_wide, product, loop_exit, block_axis, copy)
}
