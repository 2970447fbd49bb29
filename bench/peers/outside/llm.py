"""Kernels that are modelled on the first versions of llm.c's, and a first matmul in half precision."""

# Numba's kernels carry no annotations.
# mypy: allow-untyped-defs, allow-untyped-decorators

import math
from typing import Any


def define(cuda: Any, types: Any, **options: Any) -> dict[str, Any]:
    jit = cuda.jit(**options)
    f32 = types.float32

    @jit
    def linear(out, x, weight, bias, rows, width, outputs):
        row, o = cuda.grid(2)
        if row < rows and o < outputs:
            total = bias[o]
            for i in range(width):
                total += x[row * width + i] * weight[o * width + i]
            out[row * outputs + o] = total

    @jit
    def layernorm(out, means, scales, x, weight, bias, rows, width):
        row = cuda.grid(1)
        if row < rows:
            mean = f32(0)
            for i in range(width):
                mean += x[row * width + i]
            mean = mean / f32(width)
            variance = f32(0)
            for i in range(width):
                d = x[row * width + i] - mean
                variance += d * d
            scale = f32(1) / math.sqrt(variance / f32(width) + f32(1e-5))
            for i in range(width):
                out[row * width + i] = scale * (x[row * width + i] - mean) * weight[i] + bias[i]
            means[row], scales[row] = mean, scale

    @jit
    def softmax(out, x, rows, width):
        row = cuda.grid(1)
        if row < rows:
            top = f32(-math.inf)
            for j in range(width):
                if x[row * width + j] > top:
                    top = x[row * width + j]
            total = 0.0
            for j in range(width):
                out[row * width + j] = math.exp(x[row * width + j] - top)
                total += out[row * width + j]
            for j in range(width):
                out[row * width + j] /= f32(total)

    @jit
    def attention_qk(scores, qkv, batch, length, width, heads):
        at = cuda.grid(1)
        if at < batch * heads * length * length:
            u, t = at % length, at // length % length
            if u > t:
                scores[at] = -math.inf
                return
            h, b, size = at // (length * length) % heads, at // (heads * length * length), width // heads
            query = b * length * 3 * width + t * 3 * width + h * size
            key = b * length * 3 * width + u * 3 * width + h * size + width
            total = f32(0)
            for i in range(size):
                total += qkv[query + i] * qkv[key + i]
            scores[at] = total * (1.0 / math.sqrt(f32(size)))

    @jit
    def attention_v(out, weights, qkv, batch, length, width, heads):
        at = cuda.grid(1)
        if at < batch * length * heads:
            h, t, b, size = at % heads, at // heads % length, at // (heads * length), width // heads
            to, row = (
                b * length * width + t * width + h * size,
                b * heads * length * length + h * length * length + t * length,
            )
            for i in range(size):
                out[to + i] = 0
            for u in range(t + 1):
                value, w = b * length * 3 * width + u * 3 * width + h * size + 2 * width, weights[row + u]
                for i in range(size):
                    out[to + i] += w * qkv[value + i]

    @jit
    def xent_backward(gradient, losses, chances, targets, batch, length, words):
        at = cuda.grid(1)
        if at < batch * length * words:
            b, t, v = at // (length * words), at // words % length, at % words
            row = b * length * words + t * words
            hit = f32(1) if v == targets[b * length + t] else f32(0)
            gradient[row + v] += (chances[row + v] - hit) * losses[b * length + t]

    @jit
    def hgemm(a, b, c, n):
        j, i = cuda.grid(2)
        if i < n and j < n:
            total = f32(0)
            for k in range(n):
                total += f32(a[i * n + k]) * f32(b[k * n + j])
            c[i * n + j] = total

    return locals()
