"""The same kernels under kopt and under numba-cuda, on a GPU. Each gives a row of results for each thread."""

import cmath
import importlib
import math
import warnings

import numpy as np
import pytest

ALL, THREADS, COLUMNS = 0xFFFFFFFF, 64, 24
TAPS = np.float32([0.25, 0.5, -0.125])


def define(cuda, types, random):
    def integers(a, b, out):
        i = cuda.grid(1)
        x, y = a[i], b[i]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3], out[i, 4] = x + y, x - y, x * y, x // y, x % y
        out[i, 5], out[i, 6], out[i, 7], out[i, 8], out[i, 9] = x & y, x ^ y, -x, ~x, x >> 3
        out[i, 10], out[i, 11] = x << (y & 31), x**2
        out[i, 12], out[i, 13], out[i, 14], out[i, 15] = min(x, y), abs(x), x < y, x == y
        out[i, 16], out[i, 17], out[i, 18] = types.int8(x), types.uint16(x), (x > 0) + (y > 0)
        out[i, 19], out[i, 20], out[i, 21] = cuda.popc(x), cuda.clz(x), a[types.uint8(x) % 64 - 64]

    def reals(a, b, out):
        i = cuda.grid(1)
        x, y = a[i], b[i]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x * y, x / y, x * 0.1, x * i
        out[i, 4], out[i, 5], out[i, 6], out[i, 7] = x**3, abs(x) ** y, min(x, y), max(x, 0)
        out[i, 8], out[i, 9], out[i, 10], out[i, 11] = int(x), round(x), math.floor(x), math.fmod(x, y)
        out[i, 12], out[i, 13], out[i, 14] = math.exp(x), math.sin(x), math.log(abs(x))
        out[i, 15], out[i, 16], out[i, 17] = math.atan2(x, y), math.erf(x), math.sqrt(abs(x))
        out[i, 18], out[i, 19], out[i, 20] = cuda.fma(x, y, x), math.hypot(x, y), np.tanh(x)
        out[i, 21], out[i, 22], out[i, 23] = cuda.libdevice.fast_expf(x), math.pow(abs(x), y), x * 10**-3

    def inexact(a, b, out):
        i = cuda.grid(1)
        x, y, z = a[i], b[i], complex(a[i], b[i])
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x // y, x % y, round(x, 2), abs(z)
        out[i, 4], out[i, 5], out[i, 6], out[i, 7] = z * z, 1 / z, z**2, z.conjugate()
        out[i, 8], out[i, 9], out[i, 10], out[i, 11] = (
            cmath.exp(z),
            cmath.sqrt(z),
            cmath.log(z),
            cmath.asin(z),
        )

    def halves(a, b, out):
        i = cuda.grid(1)
        x, y, h = a[i], b[i], cuda.fp16
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x + y, x * y, -x, x * 0.1
        out[i, 4], out[i, 5], out[i, 6], out[i, 7] = h.hfma(x, y, x), h.hmax(x, y), h.hlt(x, y), h.habs(x)

    @cuda.jit(device=True)
    def collatz(n, limit=50):
        for steps in range(limit):
            if n <= 1:
                return steps, n
            n = 3 * n + 1 if n % 2 else n // 2
        return -1, n

    def control(a, b, out):
        i = cuda.grid(1)
        out[i, 0], out[i, 1] = collatz(abs(a[i] + 0), 30)
        own, total = cuda.local.array((2, 4), types.float32), 0
        own[:] = 0
        for j, (x, y) in enumerate(zip(a[i::-7], b[-9:])):  # noqa: B905
            if x < 0 <= y:
                continue
            own[j % 2, -1 - j % 4] += cuda.const.array_like(TAPS)[j % 3] * types.int8(x)
            total += own[0, 1]
        out[i, 2], out[i, 3], out[i, 4] = total, own[1, 2], len(a[i : b[i]])

    def cooperation(a, b, out):
        i, x = cuda.grid(1), a[cuda.grid(1)]
        bins = cuda.shared.array(THREADS, types.int32)
        bins[i] = 0
        cuda.syncthreads()
        cuda.atomic.add(bins, x % 8, b[i])
        cuda.atomic.max(bins, 8 + x % 8, b[i])
        out[i, 0] = cuda.syncthreads_count(x & 1)
        out[i, 1], out[i, 2] = bins[i], cuda.shfl_sync(ALL, x, 3)
        out[i, 3], out[i, 4] = cuda.shfl_down_sync(ALL, x, 5), cuda.shfl_xor_sync(ALL, x * 0.5, 6)
        out[i, 5], out[i, 6] = cuda.ballot_sync(ALL, x > 0), cuda.match_any_sync(ALL, x % 3)
        out[i, 7], out[i, 8], out[i, 9] = cuda.any_sync(ALL, x == 0), cuda.lanemask_lt(), cuda.ffs(x)
        out[i, 10], out[i, 11] = cuda.brev(types.uint32(x)), cuda.float32x2(x, i).x

    def draws(states, _, out):
        i = cuda.grid(1)
        for at in range(0, COLUMNS, 4):
            out[i, at] = random.xoroshiro128p_uniform_float32(states, i)
            out[i, at + 1] = random.xoroshiro128p_uniform_float64(states, i)
            out[i, at + 2] = random.xoroshiro128p_normal_float32(states, i)
            out[i, at + 3] = random.xoroshiro128p_normal_float64(states, i)

    kernels = integers, reals, inexact, halves, control, cooperation, draws
    return {kernel.__name__: cuda.jit(kernel) for kernel in kernels}


# A kernel, and the types of its operands and its results.
CASES = [
    *[("integers", a, b, "i8") for a, b in [("i4", "i4"), ("u1", "i1"), ("u4", "i4"), ("i8", "u2")]],
    *[("reals", real, real, "f8") for real in ("f4", "f8")],
    *[("inexact", real, real, "c16") for real in ("f4", "f8")],
    ("halves", "f2", "f2", "f8"),
    ("control", "i4", "i4", "f8"),
    ("cooperation", "i4", "i4", "f8"),
    ("draws", None, None, "f8"),
]


@pytest.fixture
def compilers(gpu, monkeypatch):
    monkeypatch.setattr(
        np, "row_stack", np.vstack, raising=False
    )  # numba-cuda names it; NumPy has dropped it.
    pytest.importorskip("numba_cuda")
    warnings.simplefilter("ignore")
    return [
        [importlib.import_module(f"{package}.{part}") for part in ("cuda", "types", "cuda.random")]
        for package in ("kopt", "numba")
    ]


def operand(seed, dtype):
    rng = np.random.default_rng(seed)
    if dtype[0] == "f":
        return rng.uniform(-4, 4, THREADS).astype(dtype)
    return np.append(rng.integers(-300, 300, THREADS - 4), np.roll([0, -1, 200, 2**31 - 1], seed)).astype(
        dtype
    )


@pytest.mark.parametrize(("name", "a", "b", "result"), CASES)
def test_a_kernel_gives_numbas_results(compilers, name, a, b, result):
    results = []
    for cuda, types, random in compilers:
        operands = (
            (operand(0, a), operand(1, b)) if a else (random.create_xoroshiro128p_states(THREADS, 5, 2), 0)
        )
        results.append(np.zeros((THREADS, COLUMNS), result))
        define(cuda, types, random)[name][1, THREADS](*operands, results[-1])
    assert results[1].any()
    ours, theirs = results
    tolerance = 64 * np.finfo(a).eps if name == "inexact" else 0
    agree = (ours == theirs) | (np.isclose(ours, theirs, tolerance, tolerance, True) & (result != "i8"))
    columns = np.flatnonzero(~agree.all(axis=0))
    assert not columns.size, str(
        {j: np.c_[ours[:, j], theirs[:, j]][~agree[:, j]][:2].tolist() for j in columns}
    )


def test_a_reduction_gives_numbas_result(compilers):
    values = np.random.default_rng(0).integers(-9, 9, 100_003)
    ours, theirs = (cuda.reduce(lambda a, b: a + b)(values, size=99_999, init=7) for cuda, _, _ in compilers)
    assert ours == theirs
