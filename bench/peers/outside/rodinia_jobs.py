"""The sizes, arrays and launch shapes of the kernels in `rodinia.py`."""

import math

import numpy as np
from numpy import float32, int32

from outside.job import BYTES_PER_SECOND, Job, Launch, Maker, line, up


def hotspot(make: Maker) -> Job:
    n = make.size(8192, 100)
    power, src, dst = make.rand(n * n, 0, 1), make.rand(n * n, 320, 340), make.zeros(n * n)
    args = [int32(2), power, src, dst, int32(n), int32(2), *map(float32, (0.5, 10, 12, 80, 0.2))]
    return Job([Launch("hotspot", (up(n, 12),) * 2, (16, 16), args)], [dst], 3 * src.nbytes)


def hotspot3d(make: Maker) -> Job:
    n, layers = make.size(2048, 128) // 64 * 64, 8
    p = make.rand(n * n * layers, 0, 1)
    src = make.rand(n * n * layers, 320, 340)
    dst = make.zeros(n * n * layers)
    args = [p, src, dst, float32(0.3), int32(n), int32(layers), float32(0.1), float32(0.05), float32(0.45)]
    return Job([Launch("hotspot3d", (n // 64, n // 4), (64, 4), args)], [dst], 3 * src.nbytes)


def pathfinder(make: Maker) -> Job:
    cols = make.size(4_000_000, 1000)
    wall, src, dst = make.ints(60 * cols, 0, 10), make.ints(cols, 0, 10), make.zeros(cols, "i")
    steps = [[int32(20), wall, src, dst, int32(cols), int32(t), int32(20)] for t in (20, 40)]
    *earlier, last = [Launch("pathfinder", (up(cols, 216),), (256,), args) for args in steps]
    return Job([last], [dst], 22 * src.nbytes, earlier=earlier)


def srad(make: Maker) -> Job:
    rows, cols = make.size((5020, 4580), (50, 45))
    n = rows * cols
    near = [
        make.xp.clip(make.xp.arange(m) + d, 0, m - 1).astype("i")
        for m, d in ((rows, -1), (rows, 1), (cols, 1), (cols, -1))
    ]
    out, image = [make.zeros(n) for _ in range(5)], make.rand(n, 1, 2.7)
    launch = Launch(
        "srad", *line(n, 512), [int32(rows), int32(n), *near, *out[:4], float32(0.05), out[4], image]
    )
    return Job([launch], out, 6 * image.nbytes)


def bp_forward(make: Maker) -> Job:
    blocks = make.size(65535, 8)
    inputs = make.rand(16 * blocks + 1)
    weights = make.rand((16 * blocks + 1) * 17)
    partial = make.zeros(16 * blocks)
    launch = Launch("bp_forward", (1, blocks), (16, 16), [inputs, weights, partial, int32(16)])
    return Job([launch], [weights, partial], 2 * weights.nbytes)


def bp_adjust(make: Maker) -> Job:
    blocks = make.size(65535, 8)
    layer = make.rand(16 * blocks + 1)
    w = make.rand((16 * blocks + 1) * 17)
    old = make.rand((16 * blocks + 1) * 17)
    launch = Launch("bp_adjust", (1, blocks), (16, 16), [make.rand(17), int32(16), layer, w, old])
    return Job([launch], [w, old], 4 * w.nbytes)


def lud(make: Maker) -> Job:
    n = make.size(8192, 192)
    m = make.rand(n * n)
    *earlier, last = [
        Launch("lud", ((n - at) // 16 - 1,) * 2, (16, 16), [m, int32(n), int32(at)]) for at in (16, 32)
    ]
    return Job([last], [m], 2 * m.nbytes, earlier=earlier)


def lavamd(make: Maker) -> Job:
    side = make.size(20, 2)
    cells = np.indices((side,) * 3).reshape(3, -1).T
    steps = np.delete(np.indices((3,) * 3).reshape(3, -1).T - 1, 13, 0)
    around = cells[:, None] + steps
    inside = ((around >= 0) & (around < side)).all(2)
    near = np.take_along_axis(around @ [side * side, side, 1], np.argsort(~inside, 1, kind="stable"), 1)
    n = side**3
    r = make.rand((100 * n, 4), 0.1, 1, "d")
    q = make.rand(100 * n, 0.1, 1, "d")
    f = make.zeros((100 * n, 4), "d")
    counts, near = make.xp.asarray(inside.sum(1), "i"), make.xp.asarray(np.ascontiguousarray(near), "i")
    args = [np.float64(0.5), int32(n), counts, near, r, q, f]
    # Its ceiling is arithmetic: about 32 float64 instructions a pair, at 16.7e12 a second.
    seconds = int(n + inside.sum()) * 1e4 * 32 / 16.7e12
    return Job([Launch("lavamd", (n,), (128,), args)], [f], seconds * BYTES_PER_SECOND)


def gaussian(make: Maker) -> Job:
    n = make.size(4096, 128)
    m, a, b = make.rand(n * n), make.rand(n * n), make.rand(n)
    *earlier, last = [
        Launch("gaussian", (n // 4,) * 2, (4, 4), [m, a, b, int32(n), int32(t)]) for t in (16, 17)
    ]
    return Job([last], [a, b], 2 * a.nbytes, earlier=earlier)


def bfs(make: Maker) -> Job:
    n = make.size(1 << 24, 2000)
    degrees = make.ints(n, 2, 11)
    nodes = make.xp.stack([make.xp.cumsum(degrees) - degrees, degrees], 1).astype("i")
    edges = make.ints(10 * n, 0, n)
    draw = make.rand(n, 0, 1)
    frontier, following, visited = draw < 0.2, make.zeros(n, "?"), draw < 0.4
    cost = make.xp.where(visited, 7, -1).astype("i")
    launch = Launch("bfs", *line(n, 512), [nodes, edges, frontier, following, visited, cost, int32(n)])
    return Job([launch], [cost, frontier, following], n * (8 + 0.2 * 6 * 4 + 4 + 8))


def nn(make: Maker) -> Job:
    n = make.size(42_764_000, 3000)
    places, distances = make.rand((n, 2), 0, 90), make.zeros(n)
    rows = up(up(n, 256), 65535)
    launch = Launch(
        "nn", (up(up(n, 256), rows), rows), (256,), [places, distances, int32(n), float32(30), float32(90)]
    )
    return Job([launch], [distances], 12 * n)


def kmeans(make: Maker) -> Job:
    n, width, k = make.size(1_976_080, 2000), 34, 5
    features, member, side = make.rand(n * width), make.zeros(n, "i"), math.isqrt(up(n, 256) - 1) + 1
    args = [features, int32(width), int32(n), int32(k), make.rand(k * width), member]
    return Job([Launch("kmeans", (side, side), (256,), args)], [member], features.nbytes)


def all_nw(make: Maker) -> Job:
    n = make.size(8192, 64)
    reference, score = make.ints((n + 1) ** 2, -4, 12), make.ints((n + 1) ** 2, -9, 0)
    launches = [
        Launch("nw", (d,), (16,), [reference, score, int32(n + 1), int32(10), int32(d)])
        for d in range(1, n // 16 + 1)
    ]
    return Job(launches, [score], 4 * n * n)


JOBS = [hotspot, hotspot3d, pathfinder, srad, bp_forward, bp_adjust, lud, lavamd, gaussian, bfs, nn, kmeans]
MANY_LAUNCHES = [all_nw]
