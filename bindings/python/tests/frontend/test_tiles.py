"""Matrices, asynchronous copies, clusters, block-wide reductions, cache hints and fp8."""

import numpy as np
import pytest

import kopt
from kopt import cuda
from kopt.types import float32


def needs_clusters():
    if cuda.get_current_device().compute_capability < (9, 0):
        pytest.skip("clusters need sm_90")


def product(a, b, c):
    i, j = cuda.blockIdx.x * 16, cuda.blockIdx.y * 16
    total = cuda.matrix.load_c(c, (i, j))
    for k in range(0, a.shape[1], 16):
        total = cuda.matrix.multiply(cuda.matrix.load_a(a, (i, k)), cuda.matrix.load_b(b, (k, j)), total)
    cuda.matrix.store(c, (i, j), total)


@pytest.mark.parametrize("orders", ["CCC", "FCF", "CFC"])
@pytest.mark.parametrize("types", ["eee", "eef", "fff", "ddd", "bbi", "Bbi", "bBi", "BBi"])
def test_matrices(types, orders):
    random, high = np.random.default_rng(2), 256 if types[2] == "i" else 4
    a, b, c = (
        np.asarray(random.integers(0, high, shape).astype(ty), order=order)
        for shape, ty, order in zip([(32, 48), (48, 16), (32, 16)], types, orders, strict=True)
    )
    expected = c + a.astype(int) @ b.astype(int)
    cuda.jit(product)[(2, 1), 32](a, b, c)
    np.testing.assert_array_equal(c, expected)


def test_float32_factors_are_tf32():
    @cuda.jit
    def square(a, c):
        left, right = cuda.matrix.load_a(a, (0, 0)), cuda.matrix.load_b(a, (0, 0))
        cuda.matrix.store(c, (0, 0), cuda.matrix.multiply(left, right, cuda.matrix.fill(float32(0))))

    a, c = np.eye(16, dtype="f4") * np.float32(1 + 2**-11 + 2**-12), np.zeros((16, 16), "f4")
    square[1, 32](a, c)
    np.testing.assert_array_equal(c, np.eye(16))


def test_factors_cannot_change_places():
    @cuda.jit
    def swapped(a):
        left, right = cuda.matrix.load_a(a, (0, 0)), cuda.matrix.load_b(a, (0, 0))
        cuda.matrix.multiply(right, left, cuda.matrix.load_c(a, (0, 0)))

    with pytest.raises(kopt.Error, match="matrix b of float32, matrix a of float32"):
        swapped[1, 32](np.zeros((16, 16), "f4"))


@pytest.mark.parametrize("count", [1, 2, 4])
def test_asynchronous_copies(count):
    size = 32 * count

    @cuda.jit
    def reverse(x, y):
        tiles, t = cuda.shared.array((2, size), float32, 16), cuda.threadIdx.x * count
        for half in range(2):
            cuda.pipeline.memcpy_async(tiles, (half, t), x, half * size + t, count)
            cuda.pipeline.commit()
        cuda.pipeline.wait_prior(1)
        cuda.syncthreads()
        for i in range(t, t + count):
            y[-1 - i] = tiles[0, i]
        cuda.pipeline.wait_prior(0)
        for i in range(t, t + count):
            y[size - 1 - i] = tiles[1, i]

    x = np.arange(2 * size, dtype="f4")
    y = np.zeros_like(x)
    reverse[1, 32](x, y)
    np.testing.assert_array_equal(y, x[::-1])


def test_clusters():
    needs_clusters()

    @cuda.jit
    def neighbours(marks, seen):
        x, y = cuda.blockIdx.x, cuda.blockIdx.y
        if cuda.threadIdx.x == 0:
            marks[x, y] = 100 * cuda.clusterIdx.x + 10 * cuda.clusterIdx.y + cuda.clusterBlockIdx.x
        cuda.synccluster()
        if cuda.threadIdx.x == 63:
            seen[x, y] = marks[x ^ 1, y] + 1000 * cuda.clusterDim.x

    marks, seen = np.zeros((2, 6, 2), "i4")
    neighbours.configure((6, 2), 64, cluster=2)(marks, seen)
    x, y = np.indices(seen.shape)
    np.testing.assert_array_equal(seen, 2000 + 100 * (x // 2) + 10 * y + 1 - x % 2)
    with pytest.raises(kopt.Error, match="cluster"):
        neighbours.configure((5, 2), 64, cluster=2)(marks, seen)


@pytest.mark.parametrize("threads", [1, 33, 96, 1024])
@pytest.mark.parametrize("dtype", ["i4", "u8", "f4", "f8"])
def test_block_reductions(dtype, threads):
    @cuda.jit
    def reduce(x, out):
        i = cuda.grid(1)
        out[0, i] = cuda.block_reduce.add(x[i])
        out[1, i] = cuda.block_reduce.min(x[i])
        out[2, i] = cuda.block_reduce.max(x[i])

    x = np.random.default_rng(3).integers(-99, 99, (2, threads)).astype(dtype)
    out = np.zeros((3, x.size), dtype)
    reduce[2, threads](x.ravel(), out)
    np.testing.assert_array_equal(out, np.repeat([x.sum(1), x.min(1), x.max(1)], threads, axis=1))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "i8", "c8", "c16"])
def test_cache_hints(dtype):
    @cuda.jit
    def copy(x, y):
        i = cuda.grid(1)
        cuda.stwb(y, (0, i), cuda.ldca(x, i))
        cuda.stcg(y, (1, i), cuda.ldcg(x, i))
        cuda.stcs(y, (2, i), cuda.ldcs(x, i))
        cuda.stwt(y, (3, i), cuda.ldlu(x, i))
        y[4, i] = cuda.ldcv(x, i)

    x, y = np.arange(32).astype(dtype), np.zeros((5, 32), dtype)
    copy[1, 32](x, y)
    np.testing.assert_array_equal(y, [x] * 5)


def test_a_loop_polls_with_ldcv():
    @cuda.jit
    def wait(flag, seen):
        if cuda.threadIdx.x == 0:
            while cuda.ldcv(flag, 0) == 0:
                pass
            seen[0] = cuda.ldcv(flag, 0)
        elif cuda.threadIdx.x == 63:
            cuda.atomic.exch(flag, 0, 7)

    flag, seen = np.zeros((2, 1), "i4")
    wait[1, 64](flag, seen)
    assert seen[0] == 7


@pytest.mark.parametrize(
    ("narrow", "widen", "mantissa", "finite"),
    [(cuda.fp8.to_e4m3, cuda.fp8.from_e4m3, 3, 127), (cuda.fp8.to_e5m2, cuda.fp8.from_e5m2, 2, 124)],
)
def test_every_fp8_number_and_tie(each, narrow, widen, mantissa, finite):
    bits = np.arange(finite, dtype="u1")
    exponent, fraction = np.divmod(bits.astype(int), 1 << mantissa)
    bias = (1 << 6 - mantissa) - 1
    values = np.ldexp(fraction + (exponent > 0) * 2.0**mantissa, np.maximum(exponent, 1) - bias - mantissa)
    widened = each(lambda x: widen(x), np.r_[bits, bits | 128, np.uint8(255)])
    np.testing.assert_array_equal(widened, np.r_[values, -values, np.nan])

    for dtype in ("f4", "f8"):
        ties = ((values[:-1] + values[1:]) / 2).astype(dtype)
        given = np.r_[values.astype(dtype), ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)]
        expected = np.r_[bits, bits[1:] & 254, bits[:-1], bits[1:]]
        narrowed = each(lambda x: narrow(x), np.r_[given, -given])
        np.testing.assert_array_equal(narrowed, np.r_[expected, expected | 128])


def test_tensor_maps_follow_cudas_rules():
    needs_clusters()
    array = kopt.Array(cuda.to_device(np.zeros((64, 64), "f4")))
    assert array.tensor_map((8, 32), swizzle=128).nbytes == 128
    with pytest.raises(kopt.Error, match="a multiple of 16 bytes"):
        array.tensor_map((8, 3))
