"""The sizes, arrays and launch shapes of the kernels in `llm.py`."""

import math
from typing import Any

from numpy import int32

from outside.job import Job, Launch, Library, Maker, line


def linear(make: Maker) -> Job:
    rows, width, outputs = make.size((8192, 768, 3072), (128, 64, 256))
    out = make.zeros(rows * outputs)
    x = make.rand((rows, width))
    weight = make.rand((outputs, width))
    bias = make.rand(outputs)
    args = [out, x.ravel(), weight.ravel(), bias, int32(rows), int32(width), int32(outputs)]
    best = Library(lambda torch, *a: torch.nn.functional.linear(*a), [x, weight, bias])
    return Job([Launch("linear", (rows // 16, outputs // 16), (16, 16), args)], [out], library=best)


def layernorm(make: Maker) -> Job:
    rows, width = make.size((32768, 768), (256, 768))
    out = [make.zeros(rows * width), make.zeros(rows), make.zeros(rows)]
    x = make.rand((rows, width))
    weight = make.rand(width)
    bias = make.rand(width)
    best = Library(
        lambda torch, x, w, b: torch.nn.functional.layer_norm(x, (width,), w, b), [x, weight, bias]
    )
    launch = Launch("layernorm", *line(rows), [*out, x.ravel(), weight, bias, int32(rows), int32(width)])
    return Job([launch], out, 2 * x.nbytes, best)


def softmax(make: Maker) -> Job:
    rows, width = make.size((8192, 50257), (64, 1501))
    out, x = make.zeros(rows * width), make.rand((rows, width), -4, 4)
    launch = Launch("softmax", *line(rows), [out, x.ravel(), int32(rows), int32(width)])
    return Job([launch], [out], 2 * x.nbytes, Library(lambda _, x: x.softmax(1), [x]))


def attention(make: Maker) -> tuple[Any, ...]:
    b, t, c, h = make.size((8, 1024, 768, 12), (2, 128, 128, 2))
    qkv = make.rand((b, t, 3, h, c // h))
    return b, t, c, h, qkv.ravel(), qkv.transpose(2, 0, 3, 1, 4), [int32(b), int32(t), int32(c), int32(h)]


def attention_qk(make: Maker) -> Job:
    """The library gets its operands already permuted, and neither masks nor scales."""
    b, t, _, h, qkv, parts, sizes = attention(make)
    scores = make.zeros(b * h * t * t)
    best = Library(
        lambda _, q, k: q @ k.mT,
        [parts[0], parts[1]],
        lambda s: (s / 8).masked_fill(s.new_ones(t, t).triu(1) > 0, -math.inf),
    )
    launch = Launch("attention_qk", *line(scores.size), [scores, qkv, *sizes])
    return Job([launch], [scores], scores.nbytes, best)


def attention_v(make: Maker) -> Job:
    b, t, c, h, qkv, parts, sizes = attention(make)
    out = make.zeros(b * t * c)
    weights = make.zeros((b, h, t, t)) if make.blank else make.xp.tril(make.rand((b, h, t, t), 0, 1))
    best = Library(lambda _, w, v: w @ v, [weights, parts[2]], lambda o: o.transpose(1, 2))
    launch = Launch("attention_v", *line(b * t * h), [out, weights.ravel(), qkv, *sizes])
    return Job([launch], [out], weights.nbytes / 2, best)


def xent_backward(make: Maker) -> Job:
    b, t, v = make.size((8, 1024, 50257), (2, 8, 1001))
    gradient, chances = make.rand(b * t * v), make.rand(b * t * v, 0, 1)
    args = [gradient, make.rand(b * t), chances, make.ints(b * t, 0, v), int32(b), int32(t), int32(v)]
    return Job([Launch("xent_backward", *line(b * t * v), args)], [gradient], 3 * gradient.nbytes)


def hgemm(make: Maker) -> Job:
    n = make.size(4096, 128)
    a, b, c = make.rand((n, n), dtype="e"), make.rand((n, n), dtype="e"), make.zeros(n * n, "e")
    launch = Launch("hgemm", (n // 16,) * 2, (16, 16), [a.ravel(), b.ravel(), c, int32(n)])
    return Job([launch], [c], library=Library(lambda _, a, b: a @ b, [a, b]), tolerance=2e-3)


JOBS = [linear, layernorm, softmax, attention_qk, attention_v, xent_backward, hgemm]
