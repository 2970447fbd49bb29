"""Kernels that are modelled on Rodinia's, with its algorithms, its indexing and its float64 literals."""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators

import math
from typing import Any


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    jit = cuda.jit(**options)
    f32, f64, i32 = types.float32, types.float64, types.int32

    @jit
    def hotspot(steps, power, src, dst, n, border, cap, rx, ry, rz, dt):
        temp, watts, fresh = (
            cuda.shared.array((16, 16), f32),
            cuda.shared.array((16, 16), f32),
            cuda.shared.array((16, 16), f32),
        )
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        rate, gx, gy, gz = dt / cap, f32(1) / rx, f32(1) / ry, f32(1) / rz
        top, left = (16 - 2 * steps) * cuda.blockIdx.y - border, (16 - 2 * steps) * cuda.blockIdx.x - border
        y, x = top + ty, left + tx
        if 0 <= y <= n - 1 and 0 <= x <= n - 1:
            temp[ty, tx] = src[n * y + x]
            watts[ty, tx] = power[n * y + x]
        cuda.syncthreads()
        y0, y1, x0, x1 = max(-top, 0), min(n - 1 - top, 15), max(-left, 0), min(n - 1 - left, 15)
        north, south, west, east = max(ty - 1, y0), min(ty + 1, y1), max(tx - 1, x0), min(tx + 1, x1)
        done = False
        for s in range(steps):
            done = False
            if s + 1 <= tx <= 14 - s and s + 1 <= ty <= 14 - s and x0 <= tx <= x1 and y0 <= ty <= y1:
                done = True
                fresh[ty, tx] = temp[ty, tx] + rate * (
                    watts[ty, tx]
                    + (temp[south, tx] + temp[north, tx] - 2.0 * temp[ty, tx]) * gy
                    + (temp[ty, east] + temp[ty, west] - 2.0 * temp[ty, tx]) * gx
                    + (f32(80) - temp[ty, tx]) * gz
                )
            cuda.syncthreads()
            if s == steps - 1:
                break
            if done:
                temp[ty, tx] = fresh[ty, tx]
            cuda.syncthreads()
        if done:
            dst[n * y + x] = fresh[ty, tx]

    @jit
    def hotspot3d(p, src, dst, rate, n, layers, side, vertical, centre):
        i, j = cuda.grid(2)
        c, plane = i + j * n, n * n
        west, east = c if i == 0 else c - 1, c if i == n - 1 else c + 1
        north, south = c if j == 0 else c - n, c if j == n - 1 else c + n
        below = here = src[c]
        above = src[c + plane]
        dst[c] = (
            centre * here
            + side * src[west]
            + side * src[east]
            + side * src[south]
            + side * src[north]
            + vertical * below
            + vertical * above
            + rate * p[c]
            + vertical * f32(80)
        )
        c, west, east, north, south = c + plane, west + plane, east + plane, north + plane, south + plane
        for _ in range(1, layers - 1):
            below, here, above = here, above, src[c + plane]
            dst[c] = (
                centre * here
                + side * src[west]
                + side * src[east]
                + side * src[south]
                + side * src[north]
                + vertical * below
                + vertical * above
                + rate * p[c]
                + vertical * f32(80)
            )
            c, west, east, north, south = c + plane, west + plane, east + plane, north + plane, south + plane
        below, here = here, above
        dst[c] = (
            centre * here
            + side * src[west]
            + side * src[east]
            + side * src[south]
            + side * src[north]
            + vertical * below
            + vertical * above
            + rate * p[c]
            + vertical * f32(80)
        )

    @jit
    def pathfinder(steps, wall, src, dst, cols, first, border):
        old, new = cuda.shared.array(256, i32), cuda.shared.array(256, i32)
        t = cuda.threadIdx.x
        left = (256 - 2 * steps) * cuda.blockIdx.x - border
        x, x0, x1 = left + t, max(-left, 0), min(cols - 1 - left, 255)
        west, east, valid = max(t - 1, x0), min(t + 1, x1), x0 <= t <= x1
        if 0 <= x <= cols - 1:
            old[t] = src[x]
        cuda.syncthreads()
        done = False
        for s in range(steps):
            done = False
            if s + 1 <= t <= 254 - s and valid:
                done = True
                new[t] = min(min(old[west], old[t]), old[east]) + wall[cols * (first + s) + x]
            cuda.syncthreads()
            if s == steps - 1:
                break
            if done:
                old[t] = new[t]
            cuda.syncthreads()
        if done:
            dst[x] = new[t]

    @jit
    def srad(rows, count, up, down, right, left, dn, ds, de, dw, q0, coefficient, image):
        e = cuda.blockIdx.x * 512 + cuda.threadIdx.x
        row, col = (e + 1) % rows - 1, (e + 1) // rows
        if (e + 1) % rows == 0:
            row, col = rows - 1, col - 1
        if e < count:
            v = image[e]
            n, s = image[up[row] + rows * col] - v, image[down[row] + rows * col] - v
            w, east = image[row + rows * left[col]] - v, image[row + rows * right[col]] - v
            g, lap = (n * n + s * s + w * w + east * east) / (v * v), (n + s + w + east) / v
            num, den = f32(0.5 * g - 0.0625 * (lap * lap)), f32(1 + 0.25 * lap)
            den = (num / (den * den) - q0) / (q0 * (f32(1) + q0))
            c = f32(1.0 / (1.0 + den))
            if c < 0:
                c = f32(0)
            elif c > 1:
                c = f32(1)
            dn[e], ds[e], dw[e], de[e], coefficient[e] = n, s, w, east, c

    @jit
    def bp_forward(inputs, weights, partial, hidden):
        node, tile = cuda.shared.array(16, f32), cuda.shared.array((16, 16), f32)
        by, tx, ty = cuda.blockIdx.y, cuda.threadIdx.x, cuda.threadIdx.y
        at = (hidden + 1) * 16 * by + (hidden + 1) * ty + tx + 1 + (hidden + 1)
        if tx == 0:
            node[ty] = inputs[16 * by + ty + 1]
        cuda.syncthreads()
        tile[ty, tx] = weights[at]
        cuda.syncthreads()
        tile[ty, tx] = tile[ty, tx] * node[ty]
        cuda.syncthreads()
        for level in range(1, 5):
            span = 1 << level
            if ty % span == 0:
                tile[ty, tx] = tile[ty, tx] + tile[ty + span // 2, tx]
            cuda.syncthreads()
        weights[at] = tile[ty, tx]
        cuda.syncthreads()
        if tx == 0:
            partial[by * hidden + ty] = tile[tx, ty]

    @jit
    def bp_adjust(delta, hidden, layer, w, old):
        by, tx, ty = cuda.blockIdx.y, cuda.threadIdx.x, cuda.threadIdx.y
        at, y, x = (
            (hidden + 1) * 16 * by + (hidden + 1) * ty + tx + 1 + (hidden + 1),
            16 * by + ty + 1,
            tx + 1,
        )
        w[at] += 0.3 * delta[x] * layer[y] + 0.3 * old[at]
        old[at] = 0.3 * delta[x] * layer[y] + 0.3 * old[at]
        cuda.syncthreads()
        if ty == 0 and by == 0:
            w[x] += 0.3 * delta[x] + 0.3 * old[x]
            old[x] = 0.3 * delta[x] + 0.3 * old[x]

    @jit
    def lud(m, n, offset):
        upper, lower = cuda.shared.array((16, 16), f32), cuda.shared.array((16, 16), f32)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        row, col = offset + (cuda.blockIdx.y + 1) * 16, offset + (cuda.blockIdx.x + 1) * 16
        upper[ty, tx] = m[(offset + ty) * n + col + tx]
        lower[ty, tx] = m[(row + ty) * n + offset + tx]
        cuda.syncthreads()
        total = f32(0)
        for k in range(16):
            total += lower[ty, k] * upper[k, tx]
        m[(row + ty) * n + col + tx] -= total

    @jit
    def nw(reference, score, cols, penalty, diagonal):
        tile, match = cuda.shared.array((17, 17), i32), cuda.shared.array((16, 16), i32)
        bx, t = cuda.blockIdx.x, cuda.threadIdx.x
        corner = cols * 16 * (diagonal - 1 - bx) + 16 * bx
        at = corner + t + cols + 1
        if t == 0:
            tile[0, 0] = score[corner]
        for y in range(16):
            match[y, t] = reference[at + cols * y]
        cuda.syncthreads()
        tile[t + 1, 0] = score[corner + cols + cols * t]
        cuda.syncthreads()
        tile[0, t + 1] = score[corner + t + 1]
        cuda.syncthreads()
        for m in range(16):
            if t <= m:
                x, y = t + 1, m - t + 1
                tile[y, x] = max(
                    tile[y - 1, x - 1] + match[y - 1, x - 1],
                    tile[y, x - 1] - penalty,
                    tile[y - 1, x] - penalty,
                )
            cuda.syncthreads()
        for m in range(14, -1, -1):
            if t <= m:
                x, y = t + 16 - m, 16 - t
                tile[y, x] = max(
                    tile[y - 1, x - 1] + match[y - 1, x - 1],
                    tile[y, x - 1] - penalty,
                    tile[y - 1, x] - penalty,
                )
            cuda.syncthreads()
        for y in range(16):
            score[at + y * cols] = tile[y + 1, t + 1]

    @jit
    def lavamd(alpha, boxes, counts, near, r, q, f):
        home, other, charge = (
            cuda.shared.array((100, 4), f64),
            cuda.shared.array((100, 4), f64),
            cuda.shared.array(100, f64),
        )
        box, t = cuda.blockIdx.x, cuda.threadIdx.x
        if box < boxes:
            a2 = 2.0 * alpha * alpha
            for w in range(t, 100, 128):
                for c in range(4):
                    home[w, c] = r[box * 100 + w, c]
            cuda.syncthreads()
            for k in range(1 + counts[box]):
                first = 100 * (box if k == 0 else near[box, k - 1])
                for w in range(t, 100, 128):
                    for c in range(4):
                        other[w, c] = r[first + w, c]
                    charge[w] = q[first + w]
                cuda.syncthreads()
                for w in range(t, 100, 128):
                    for j in range(100):
                        r2 = (
                            home[w, 0]
                            + other[j, 0]
                            - (home[w, 1] * other[j, 1] + home[w, 2] * other[j, 2] + home[w, 3] * other[j, 3])
                        )
                        v = math.exp(-(a2 * r2))
                        fx, fy, fz = (
                            2 * v * (home[w, 1] - other[j, 1]),
                            2 * v * (home[w, 2] - other[j, 2]),
                            2 * v * (home[w, 3] - other[j, 3]),
                        )
                        f[box * 100 + w, 0] += charge[j] * v
                        f[box * 100 + w, 1] += charge[j] * fx
                        f[box * 100 + w, 2] += charge[j] * fy
                        f[box * 100 + w, 3] += charge[j] * fz
                cuda.syncthreads()

    @jit
    def gaussian(m, a, b, n, t):
        x, y = cuda.grid(2)
        if x >= n - 1 - t or y >= n - t:
            return
        a[n * (x + 1 + t) + y + t] -= m[n * (x + 1 + t) + t] * a[n * t + y + t]
        if y == 0:
            b[x + 1 + t] -= m[n * (x + 1 + t) + y + t] * b[t]

    @jit
    def bfs(nodes, edges, frontier, following, visited, cost, n):
        v = cuda.blockIdx.x * 512 + cuda.threadIdx.x
        if v < n and frontier[v]:
            frontier[v] = False
            for e in range(nodes[v, 0], nodes[v, 0] + nodes[v, 1]):
                w = edges[e]
                if not visited[w]:
                    cost[w] = cost[v] + 1
                    following[w] = True

    @jit
    def nn(places, distances, n, lat, lng):
        i = cuda.blockDim.x * (cuda.gridDim.x * cuda.blockIdx.y + cuda.blockIdx.x) + cuda.threadIdx.x
        if i < n:
            distances[i] = math.sqrt(
                (lat - places[i, 0]) * (lat - places[i, 0]) + (lng - places[i, 1]) * (lng - places[i, 1])
            )

    @jit
    def kmeans(features, width, n, k, centres, member):
        p = (cuda.gridDim.x * cuda.blockIdx.y + cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x
        if p < n:
            best, least = -1, f32(3e38)
            for c in range(k):
                total = f32(0)
                for j in range(width):
                    d = features[p + j * n] - centres[c * width + j]
                    total += d * d
                if total < least:
                    best, least = c, total
            member[p] = best

    return locals()
