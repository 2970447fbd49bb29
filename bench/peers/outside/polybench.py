"""Kernels that are modelled on PolyBench/GPU's, with its algorithms and its flat indexing."""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators

from typing import Any


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    jit = cuda.jit(**options)
    f32 = types.float32

    @jit
    def gemm(n, alpha, beta, a, b, c):
        j, i = cuda.grid(2)
        if i < n and j < n:
            c[i * n + j] *= beta
            for k in range(n):
                c[i * n + j] += alpha * a[i * n + k] * b[k * n + j]

    @jit
    def syrk(n, alpha, beta, a, c):
        j, i = cuda.grid(2)
        if i < n and j < n:
            c[i * n + j] *= beta
            for k in range(n):
                c[i * n + j] += alpha * a[i * n + k] * a[j * n + k]

    @jit
    def syr2k(n, alpha, beta, a, b, c):
        j, i = cuda.grid(2)
        if i < n and j < n:
            c[i * n + j] *= beta
            for k in range(n):
                c[i * n + j] += alpha * a[i * n + k] * b[j * n + k] + alpha * b[i * n + k] * a[j * n + k]

    @jit
    def atax_rows(n, a, x, y):
        i = cuda.grid(1)
        if i < n:
            y[i] = 0
            for j in range(n):
                y[i] += a[i * n + j] * x[j]

    @jit
    def atax_cols(n, a, x, y):
        j = cuda.grid(1)
        if j < n:
            y[j] = 0
            for i in range(n):
                y[j] += a[i * n + j] * x[i]

    @jit
    def gesummv(n, alpha, beta, a, b, x, tmp, y):
        i = cuda.grid(1)
        if i < n:
            for j in range(n):
                tmp[i] += a[i * n + j] * x[j]
                y[i] += b[i * n + j] * x[j]
            y[i] = alpha * tmp[i] + beta * y[i]

    @jit
    def covariance(n, data, cov):
        p = cuda.grid(1)
        if p < n:
            for q in range(p, n):
                cov[p * n + q] = 0
                for i in range(n):
                    cov[p * n + q] += data[i * n + p] * data[i * n + q]
                cov[q * n + p] = cov[p * n + q]

    @jit
    def conv2d(n, a, b):
        j, i = cuda.grid(2)
        if i < n - 1 and j < n - 1 and i > 0 and j > 0:
            b[i * n + j] = (
                f32(0.2) * a[(i - 1) * n + j - 1]
                + f32(0.5) * a[(i - 1) * n + j]
                + f32(-0.8) * a[(i - 1) * n + j + 1]
                + f32(-0.3) * a[i * n + j - 1]
                + f32(0.6) * a[i * n + j]
                + f32(-0.9) * a[i * n + j + 1]
                + f32(0.4) * a[(i + 1) * n + j - 1]
                + f32(0.7) * a[(i + 1) * n + j]
                + f32(0.1) * a[(i + 1) * n + j + 1]
            )

    @jit
    def conv3d(n, a, b, i):
        k, j = cuda.grid(2)
        if 0 < i < n - 1 and 0 < j < n - 1 and 0 < k < n - 1:
            c, p = i * (n * n) + j * n + k, n * n
            b[c] = (
                f32(-1) * a[c - p - n - 1]
                + f32(21) * a[c + p - n - 1]
                + f32(-3) * a[c - n]
                + f32(6) * a[c]
                + f32(-9) * a[c + n]
                + f32(2) * a[c - p - n + 1]
                + f32(4) * a[c + p - n + 1]
                + f32(5) * a[c - p + 1]
                + f32(7) * a[c + p + 1]
                + f32(-8) * a[c - p + n + 1]
                + f32(10) * a[c + p + n + 1]
            )

    @jit
    def fdtd_ey(n, source, ey, hz, t):
        j, i = cuda.grid(2)
        if i < n and j < n:
            if i == 0:
                ey[i * n + j] = source[t]
            else:
                ey[i * n + j] = ey[i * n + j] - f32(0.5) * (hz[i * n + j] - hz[(i - 1) * n + j])

    @jit
    def fdtd_ex(n, ex, hz):
        j, i = cuda.grid(2)
        if i < n and j < n and j > 0:
            ex[i * n + j] = ex[i * n + j] - f32(0.5) * (hz[i * n + j] - hz[i * n + j - 1])

    @jit
    def fdtd_hz(n, ex, ey, hz):
        j, i = cuda.grid(2)
        if i < n - 1 and j < n - 1:
            hz[i * n + j] = hz[i * n + j] - f32(0.7) * (
                ex[i * n + j + 1] - ex[i * n + j] + ey[(i + 1) * n + j] - ey[i * n + j]
            )

    @jit
    def jacobi_sweep(n, a, b):
        j, i = cuda.grid(2)
        if i >= 1 and i < n - 1 and j >= 1 and j < n - 1:
            b[i * n + j] = f32(0.2) * (
                a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j] + a[(i - 1) * n + j]
            )

    @jit
    def jacobi_copy(n, a, b):
        j, i = cuda.grid(2)
        if i >= 1 and i < n - 1 and j >= 1 and j < n - 1:
            a[i * n + j] = b[i * n + j]

    @jit
    def gramschmidt(n, a, r, q, k):
        j = cuda.grid(1)
        if j > k and j < n:
            r[k * n + j] = 0
            for i in range(n):
                r[k * n + j] += q[i * n + k] * a[i * n + j]
            for i in range(n):
                a[i * n + j] -= q[i * n + k] * r[k * n + j]

    @jit
    def lu_row(n, a, k):
        j = cuda.grid(1)
        if j > k and j < n:
            a[k * n + j] = a[k * n + j] / a[k * n + k]

    @jit
    def lu_update(n, a, k):
        j, i = cuda.grid(2)
        if i > k and j > k and i < n and j < n:
            a[i * n + j] = a[i * n + j] - a[i * n + k] * a[k * n + j]

    return locals()
