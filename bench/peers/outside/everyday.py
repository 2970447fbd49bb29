"""Kernels with the habits of public Numba code: `.shape`, `a[i, j]` after `grid(2)`, and float64 sums."""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators, allow-untyped-calls

import math
from typing import Any


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    jit, device = cuda.jit(**options), cuda.jit(device=True)
    f32 = types.float32

    @device
    def widest_gap(p, q):
        gap = f32(0)
        for k in range(p.shape[0]):
            gap = max(gap, abs(p[k] - q[k]))
        return gap

    @jit
    def chebyshev(x, y, out):
        i, j = cuda.grid(2)
        if i < out.shape[0] and j < out.shape[1]:
            out[i, j] = widest_gap(x[i], y[j])

    @jit
    def bottleneck(a, out):
        i, j = cuda.grid(2)
        n = a.shape[0]
        if i >= n or j >= n:
            return
        best, k = -math.inf, 0
        while k < n:
            best = max(best, min(a[i, k], a[k, j]))
            k += 1
        out[i, j] = best

    @jit
    def rbf_gram(x, gamma, out):
        i, j = cuda.grid(2)
        if i <= j < x.shape[0]:
            total = 0.0
            for k in range(x.shape[1]):
                d = x[i, k] - x[j, k]
                total += d * d
            out[i, j] = out[j, i] = math.exp(-gamma * total)

    @jit
    def tanimoto(x, y, out):
        i, j = cuda.grid(2)
        if i < x.shape[0] and j < y.shape[0]:
            both, either = 0, 0
            for k in range(x.shape[1]):
                both += cuda.popc(x[i, k] & y[j, k])
                either += cuda.popc(x[i, k] | y[j, k])
            out[i, j] = both / either

    @jit
    def drawdown(prices, out):
        i = cuda.grid(1)
        if i < prices.shape[0]:
            peak, worst = prices[i, 0], 0.0
            for t in range(1, prices.shape[1]):
                if prices[i, t] > peak:
                    peak = prices[i, t]
                worst = max(worst, (peak - prices[i, t]) / peak)
            out[i] = worst

    @jit
    def biquad(x, c, y):
        channel = cuda.grid(1)
        if channel < x.shape[0]:
            z1, z2 = 0.0, 0.0
            for t in range(x.shape[1]):
                v = c[0] * x[channel, t] + z1
                z1 = c[1] * x[channel, t] - c[3] * v + z2
                z2 = c[2] * x[channel, t] - c[4] * v
                y[channel, t] = v

    @jit
    def standardize(a, out):
        j = cuda.grid(1)
        rows, columns = a.shape
        if j < columns:
            mean, variance = 0.0, 0.0
            for i in range(rows):
                mean += a[i, j]
            mean /= rows
            for i in range(rows):
                variance += (a[i, j] - mean) ** 2
            deviation = math.sqrt(variance / rows)
            for i in range(rows):
                out[i, j] = (a[i, j] - mean) / deviation

    @jit
    def logsumexp(a, out):
        for i in range(cuda.grid(1), a.shape[0], cuda.gridsize(1)):
            top, total = a[i, 0], 0.0
            for j in range(1, a.shape[1]):
                top = max(top, a[i, j])
            for j in range(a.shape[1]):
                total += math.exp(a[i, j] - top)
            out[i] = top + math.log(total)

    @jit
    def erode(image, radius, out):
        i, j = cuda.grid(2)
        rows, columns = image.shape
        if i < rows and j < columns:
            least = 255
            for u in range(i - radius, i + radius + 1):
                for v in range(j - radius, j + radius + 1):
                    if u < 0 or u >= rows or v < 0 or v >= columns:
                        continue
                    least = min(least, image[u, v])
            out[i, j] = least

    @jit
    def bilateral(image, space, sharpness, out):
        i, j = cuda.grid(2)
        rows, columns = image.shape
        radius = space.shape[0] // 2
        if i < rows and j < columns:
            total, weights = f32(0), f32(0)
            for u in range(-radius, radius + 1):
                for v in range(-radius, radius + 1):
                    other = image[min(max(i + u, 0), rows - 1), min(max(j + v, 0), columns - 1)]
                    d = other - image[i, j]
                    weight = space[u + radius, v + radius] * math.exp(-sharpness * d * d)
                    total += weight * other
                    weights += weight
            out[i, j] = total / weights

    @jit
    def bisect(table, keys, out):
        i = cuda.grid(1)
        if i < keys.shape[0]:
            low, high = 0, table.shape[0]
            while low < high:
                middle = (low + high) // 2
                if table[middle] < keys[i]:
                    low = middle + 1
                else:
                    high = middle
            out[i] = low

    @jit
    def pagerank(starts, sources, shares, out):
        for v in range(cuda.grid(1), out.shape[0], cuda.gridsize(1)):
            total = 0.0
            for e in range(starts[v], starts[v + 1]):
                total += shares[sources[e]]
            out[v] = 0.15 / out.shape[0] + 0.85 * total

    return {name: kernel for name, kernel in locals().items() if kernel is not widest_gap}
