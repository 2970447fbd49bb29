"""The benchmark kernels, as a Numba user would first write them.

`define(cuda, t)` takes a Numba-style `cuda` module and its scalar types, so
one source serves every compiler that is compared. The options go to `cuda.jit`.
"""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators

import math
from typing import Any

import numpy as np

DTYPES = {"U8": "u1", "I32": "i4", "F16": "f2", "F32": "f4"}
TAPS = (np.hanning(19)[1:-1] / 9).astype(np.float32)


def define(cuda: Any, t: Any, **options: Any) -> dict[str, Any]:
    f32, jit = t.float32, cuda.jit(**options)

    @jit
    def saxpy(a, x, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            y[i] = a * x[i] + y[i]

    @jit
    def half_fma(x, y, out):
        i = cuda.grid(1)
        if i < x.shape[0]:
            out[i] = cuda.fp16.hfma(x[i], y[i], x[i])

    @jit
    def threshold(src, dst):
        for i in range(cuda.grid(1), src.shape[0], cuda.gridsize(1)):
            dst[i] = 255 if src[i] > 100 else 0

    @jit
    def atomic_sum(x, total):
        i = cuda.grid(1)
        if i < x.shape[0]:
            cuda.atomic.add(total, 0, x[i])

    @jit
    def atomic_max(x, best):
        i = cuda.grid(1)
        if i < x.shape[0]:
            cuda.atomic.max(best, 0, x[i])

    @jit
    def histogram(x, bins):
        for i in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
            cuda.atomic.add(bins, x[i], 1)

    @jit
    def tree_sum(x, partial):
        buf = cuda.shared.array(256, f32)
        tid = cuda.threadIdx.x
        i = cuda.grid(1)
        buf[tid] = x[i] if i < x.shape[0] else f32(0)
        cuda.syncthreads()
        step = cuda.blockDim.x // 2
        while step > 0:
            if tid < step:
                buf[tid] += buf[tid + step]
            cuda.syncthreads()
            step //= 2
        if tid == 0:
            partial[cuda.blockIdx.x] = buf[0]

    @jit
    def softmax(x, out):
        row = cuda.grid(1) // 32
        lane = cuda.laneid
        top = f32(-3.0e38)
        for j in range(lane, x.shape[1], 32):
            top = max(top, x[row, j])
        for k in range(5):
            top = max(top, cuda.shfl_xor_sync(0xFFFFFFFF, top, 16 >> k))
        total = f32(0)
        for j in range(lane, x.shape[1], 32):
            total += math.exp(x[row, j] - top)
        for k in range(5):
            total += cuda.shfl_xor_sync(0xFFFFFFFF, total, 16 >> k)
        for j in range(lane, x.shape[1], 32):
            out[row, j] = math.exp(x[row, j] - top) / total

    @jit
    def transpose(src, dst):
        tile = cuda.shared.array((32, 32), f32)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        x0, y0 = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
        for k in range(0, 32, 8):
            tile[ty + k, tx] = src[y0 + ty + k, x0 + tx]
        cuda.syncthreads()
        for k in range(0, 32, 8):
            dst[x0 + ty + k, y0 + tx] = tile[tx, ty + k]

    @jit
    def stencil(src, dst):
        x, y = cuda.grid(2)
        if 0 < y < src.shape[0] - 1 and 0 < x < src.shape[1] - 1:
            dst[y, x] = f32(0.25) * (src[y - 1, x] + src[y + 1, x] + src[y, x - 1] + src[y, x + 1])

    @jit
    def fir(x, out):
        taps = cuda.const.array_like(TAPS)
        i = cuda.grid(1)
        if i < out.shape[0]:
            acc = f32(0)
            for k in range(17):
                acc += taps[k] * x[i + k]
            out[i] = acc

    @jit
    def matmul_naive(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            c[i, j] = 0
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]

    @jit
    def matmul_tiled(a, b, c):
        sa = cuda.shared.array((16, 16), f32)
        sb = cuda.shared.array((16, 16), f32)
        j, i = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        acc = f32(0)
        for k0 in range(0, a.shape[1], 16):
            sa[ty, tx] = a[i, k0 + tx]
            sb[ty, tx] = b[k0 + ty, j]
            cuda.syncthreads()
            for k in range(16):
                acc += sa[ty, k] * sb[k, tx]
            cuda.syncthreads()
        c[i, j] = acc

    @jit
    def black_scholes(spot, strike, years, call):
        i = cuda.grid(1)
        if i < spot.shape[0]:
            s, k, y = spot[i], strike[i], years[i]
            spread = f32(0.3) * math.sqrt(y)
            d1 = (math.log(s / k) + f32(0.065) * y) / spread
            n1 = f32(0.5) * math.erfc(d1 * f32(-0.70710678))
            n2 = f32(0.5) * math.erfc((d1 - spread) * f32(-0.70710678))
            call[i] = s * n1 - k * math.exp(f32(-0.02) * y) * n2

    @jit
    def nbody(bodies, pull):
        i = cuda.grid(1)
        if i < bodies.shape[0]:
            x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
            ax = ay = az = f32(0)
            for j in range(bodies.shape[0]):
                dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
                square = dx * dx + dy * dy + dz * dz + f32(0.01)
                weight = bodies[j, 3] / (square * math.sqrt(square))
                ax += dx * weight
                ay += dy * weight
                az += dz * weight
            pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az

    @jit
    def convolution(src, weights, dst):
        x, y = cuda.grid(2)
        if y < dst.shape[0] and x < dst.shape[1]:
            total = f32(0)
            for p in range(3):
                for q in range(3):
                    total += weights[p, q] * src[y + p, x + q]
            dst[y, x] = total

    @cuda.jit(device=True)
    def block_sum(own):
        buf = cuda.shared.array(128, f32)
        tid = cuda.threadIdx.x
        buf[tid] = own
        cuda.syncthreads()
        step = cuda.blockDim.x // 2
        while step > 0:
            if tid < step:
                buf[tid] += buf[tid + step]
            cuda.syncthreads()
            step //= 2
        total = buf[0]
        cuda.syncthreads()
        return total

    @jit
    def layer_norm(x, gain, bias, out):
        row, tid, n = cuda.blockIdx.x, cuda.threadIdx.x, x.shape[1]
        total = squares = f32(0)
        for j in range(tid, n, cuda.blockDim.x):
            total += x[row, j]
        mean = block_sum(total) / f32(n)
        for j in range(tid, n, cuda.blockDim.x):
            squares += (x[row, j] - mean) ** 2
        deviation = math.sqrt(block_sum(squares) / f32(n) + f32(1e-5))
        for j in range(tid, n, cuda.blockDim.x):
            out[row, j] = (x[row, j] - mean) / deviation * gain[j] + bias[j]

    @jit
    def spmv(starts, columns, values, x, y):
        row = cuda.grid(1)
        if row < y.shape[0]:
            total = f32(0)
            for k in range(starts[row], starts[row + 1]):
                total += values[k] * x[columns[k]]
            y[row] = total

    @jit
    def scan(x, out):
        buf = cuda.shared.array(256, f32)
        tid = cuda.threadIdx.x
        i = cuda.grid(1)
        buf[tid] = x[i] if i < x.shape[0] else f32(0)
        cuda.syncthreads()
        step = 1
        while step < cuda.blockDim.x:
            earlier = buf[tid - step] if tid >= step else f32(0)
            cuda.syncthreads()
            buf[tid] += earlier
            cuda.syncthreads()
            step *= 2
        if i < x.shape[0]:
            out[i] = buf[tid]

    @jit
    def normalize(mean, scale, src, dst):
        i = cuda.grid(1)
        if i < src.shape[0]:
            dst[i] = (f32(src[i]) - mean) * scale

    @jit
    def kmeans(points, centres, labels):
        i = cuda.grid(1)
        if i < points.shape[0]:
            least, best = f32(3.0e38), 0
            for c in range(centres.shape[0]):
                distance = f32(0)
                for d in range(points.shape[1]):
                    gap = points[i, d] - centres[c, d]
                    distance += gap * gap
                if distance < least:
                    least, best = distance, c
            labels[i] = best

    @jit
    def mandelbrot(pitch, steps):
        x, y = cuda.grid(2)
        if y < steps.shape[0] and x < steps.shape[1]:
            c_re, c_im = f32(x) * pitch - f32(2), f32(y) * pitch - f32(1.1)
            re = im = f32(0)
            n = 0
            while n < 200 and re * re + im * im <= f32(4):
                re, im = re * re - im * im + c_re, f32(2) * re * im + c_im
                n += 1
            steps[y, x] = n

    return locals()
