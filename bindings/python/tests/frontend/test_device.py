"""The device namespace."""

import ctypes
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kopt import cuda, types

ALL = 0xFFFFFFFF
LANES = np.arange(32)


def mask(lanes):
    return sum(1 << lane for lane in np.flatnonzero(lanes).tolist())


def test_positions():
    @cuda.jit
    def k(out):
        x, y, z = cuda.grid(3)
        thread, block = cuda.threadIdx, cuda.blockIdx
        out[z, y, x, :8] = thread.x, thread.y, thread.z, block.x, block.y, block.z, cuda.laneid, cuda.warpsize
        out[z, y, x, 8:11] = cuda.blockDim.x, cuda.blockDim.y, cuda.blockDim.z
        out[z, y, x, 11:] = cuda.gridDim.x, cuda.gridDim.y, cuda.gridDim.z, *cuda.gridsize(3)

    out = np.zeros((6, 4, 15, 17), int)
    k[(3, 1, 2), (5, 4, 3)](out)
    for z, y, x in np.ndindex(6, 4, 15):
        lane = (x % 5 + 5 * y + 20 * (z % 3)) % 32
        assert out[z, y, x].tolist() == [
            x % 5,
            y,
            z % 3,
            x // 5,
            0,
            z // 3,
            lane,
            32,
            5,
            4,
            3,
            3,
            1,
            2,
            15,
            4,
            6,
        ]


def test_counting_barriers(each):
    def f(i):
        tests = cuda.syncthreads_and(i), cuda.syncthreads_and(i + 1), cuda.syncthreads_or(i == 63)
        return cuda.syncthreads_count(i % 3 == 0), *tests, cuda.syncthreads_or(i < 0)

    assert np.array(each(f, range(64))).T.tolist() == [[22, 0, 1, 1, 0]] * 64


def test_threads_that_return_hold_up_no_barrier():
    @cuda.jit
    def k(a):
        i = cuda.threadIdx.x
        if i >= len(a):
            return
        other = a[len(a) - 1 - i]
        cuda.syncthreads()
        a[i] = other

    a = np.arange(50)
    k[1, 96](a)
    assert_array_equal(a, np.arange(50)[::-1])


def test_a_lock_of_atomics_and_fences():
    @cuda.jit(check=True)
    def k(lock, total):
        while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
            cuda.nanosleep(20)
        cuda.threadfence()
        total[0] += 1
        cuda.threadfence_block()
        cuda.threadfence_system()
        cuda.atomic.exch(lock, 0, 0)

    total = np.zeros(1, int)
    k[4, 8](np.zeros(1, np.int32), total)
    assert total[0] == 32


def test_the_grid_and_the_warp_wait():
    @cuda.jit(check=True)
    def k(rows):
        i, grid = cuda.grid(1), cuda.cg.this_grid()
        rows[0, i] = i
        cuda.syncwarp()
        rows[1, i] = rows[0, i ^ 1]
        cuda.syncwarp(ALL)
        grid.sync()
        rows[2, i] = rows[1, 63 - i]

    rows = np.zeros((3, 64), int)
    k[2, 32](rows)
    assert_array_equal(rows[2], np.arange(64)[::-1] ^ 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.float32, np.float64, np.complex64])
def test_shuffles(each, dtype):
    def f(x):
        shifted = cuda.shfl_up_sync(ALL, x, 3), cuda.shfl_down_sync(-1, x, 3)
        return cuda.shfl_sync(ALL, x, 5), *shifted, cuda.shfl_xor_sync(ALL, x, 9)

    values = (LANES * 0x100000007).astype(dtype)
    sources = [LANES * 0 + 5, LANES - 3 * (LANES >= 3), LANES + 3 * (LANES < 29), LANES ^ 9]
    assert_array_equal(each(f, values), values[sources], strict=True)


def test_shuffles_take_keywords(each):
    def f(x):
        x = cuda.shfl_down_sync(ALL, cuda.shfl_xor_sync(ALL, x, lane_mask=1), delta=2)
        return cuda.shfl_sync(mask=ALL, value=x, src_lane=4)

    assert set(each(f, LANES)) == {7}


def test_raw_shuffles(each):
    def f(x):
        raw = cuda.shfl_sync_intrinsic
        return (
            *raw(ALL, 0, x, 2, 0x181F),
            *raw(ALL, 1, x, 2, 0),
            *raw(ALL, 2, x, 2, 0x181F),
            *raw(ALL, 3, x, 1, 31),
        )

    up, down, always = LANES >= 2, LANES % 8 < 6, LANES >= 0
    expected = [LANES // 8 * 8 + 2, always, LANES - 2 * up, up, LANES + 2 * down, down, LANES ^ 1, always]
    assert_array_equal(each(f, LANES), expected)


def test_votes(each):
    def f(i):
        votes = cuda.all_sync(ALL, i), cuda.any_sync(ALL, i), cuda.eq_sync(ALL, i < 0), cuda.eq_sync(ALL, i)
        raw = cuda.vote_sync_intrinsic(ALL, 1, i)[1], cuda.vote_sync_intrinsic(ALL, 3, i < 4)[0]
        return *votes, *raw, np.uint32(cuda.ballot_sync(ALL, i % 2))

    assert np.array(each(f, LANES)).T.tolist() == [[0, 1, 1, 0, 1, 15, 0xAAAAAAAA]] * 32


def test_matches_and_masks(each):
    def f(i):
        active = cuda.activemask()
        same = cuda.match_any_sync(ALL, i % 3), cuda.match_any_sync(ALL, i // 16 * 0.5)
        return (
            *same,
            *cuda.match_all_sync(ALL, 7),
            *cuda.match_all_sync(ALL, i),
            cuda.lanemask_lt(),
            active >> i & 1,
        )

    results = np.array(each(f, LANES), int).T & ALL
    for i, row in enumerate(results.tolist()):
        assert row == [
            mask(i % 3 == LANES % 3),
            mask(i // 16 == LANES // 16),
            ALL,
            1,
            0,
            0,
            mask(i > LANES),
            1,
        ]


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_bits(each, dtype):
    values, width = np.array([0, 1, 40, -1, -256]).astype(dtype), np.iinfo(dtype).bits
    unsigned = np.dtype(f"u{width // 8}").type
    results = each(lambda x: (cuda.popc(x), cuda.clz(x), cuda.ffs(x), cuda.brev(unsigned(x))), values)
    for at, value in enumerate(values.tolist()):
        bits = f"{value % 2**width:0{width}b}"
        expected = [
            bits.count("1"),
            width - len(bits.lstrip("0")),
            bits[::-1].find("1") + 1,
            int(bits[::-1], 2),
        ]
        assert [int(result[at]) for result in results] == expected


def test_selp_fma_and_cbrt(each):
    results = each(
        lambda x: (cuda.selp(x > 1, x, 2), cuda.fma(x, x, -1 - 2.0**-29), cuda.cbrt(-8.0)), [1 + 2.0**-30]
    )
    assert np.ravel(results).tolist() == [1 + 2.0**-30, 2.0**-60, -2]


ATOMICS = {
    "add": (operator.add, "i4 u4 i8 u8 f2 f4 f8"),
    "sub": (operator.sub, "i4 u8 f4 f8"),
    "and_": (operator.and_, "i4 u8"),
    "or_": (operator.or_, "u4 i8"),
    "xor": (operator.xor, "i4 u8"),
    "max": (max, "i4 u4 i8 u8 f4 f8"),
    "min": (min, "i4 u4 i8 u8 f4 f8"),
    "nanmax": (max, "u4 f4 f8"),
    "nanmin": (min, "i8 f4 f8"),
    "exch": (lambda old, new: new, "i4 u8 f4"),
    "inc": (lambda old, limit: 0 if old >= limit else old + 1, "u4 u8"),
    "dec": (lambda old, limit: limit if old == 0 or old > limit else old - 1, "u4 u8"),
}


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, ty) for name, (_, all) in ATOMICS.items() for ty in all.split()]
)
def test_atomics_update_a_cell_and_give_what_it_held(name, dtype):
    atomic = getattr(cuda.atomic, name)

    @cuda.jit
    def k(cells, values, olds):
        for i, value in enumerate(values):
            olds[i] = atomic(cells, (1, -1), value)

    values = np.array([7, -3, 12, 5, 5]).astype(dtype)
    cells, olds = np.full((2, 3), 6, dtype), np.zeros_like(values)
    k[1, 1](cells, values, olds)
    expected = [cells.dtype.type(6)]
    with np.errstate(over="ignore"):
        for value in values:
            expected.append(cells.dtype.type(ATOMICS[name][0](expected[-1], value)))
    assert [*olds, cells[1, 2]] == expected


def test_atomics_under_contention_on_shared_memory_and_views():
    @cuda.jit
    def k(data, out):
        bins = cuda.shared.array(4, types.int32)
        i = cuda.threadIdx.x
        if i < 4:
            bins[i] = 0
        cuda.syncthreads()
        cuda.atomic.add(bins, data[cuda.grid(1)], 1)
        cuda.syncthreads()
        if i < 4:
            cuda.atomic.add(out[1, ::-1], i, bins[i])

    data, out = np.random.default_rng(0).integers(0, 4, 256, np.uint8), np.zeros((2, 4))
    k[4, 64](data, out)
    assert_array_equal(out[1], np.bincount(data)[::-1])


def test_compare_and_swap_and_nans():
    @cuda.jit
    def k(words, reals):
        words[2] = cuda.atomic.cas(words, 1, 5, 9) + 10 * cuda.atomic.cas(words, 0, 4, 9)
        cuda.atomic.max(reals, 0, 1)
        cuda.atomic.nanmax(reals, 1, 1)
        cuda.atomic.nanmin(reals, 2, np.nan)

    words, reals = np.array([3, 5, 0]), np.array([np.nan, np.nan, 2])
    k[1, 1](words, reals)
    assert_array_equal([words, reals], [[3, 9, 35], [np.nan, 1, 2]])


def test_halves(each, pairs):
    def f(a, b):
        h = cuda.fp16
        sums = (
            h.hadd(a, b),
            h.hsub(a, b),
            h.hmul(a, b),
            h.hdiv(a, b),
            h.hfma(a, b, a),
            h.hmax(a, b),
            h.hmin(a, b),
        )
        exact = h.hneg(a), h.habs(a), h.hfloor(a), h.hceil(a), h.hrint(a), h.htrunc(a)
        powers = (
            h.hexp(a),
            h.hexp2(a),
            h.hexp10(a),
            h.hlog(b),
            h.hlog2(b),
            h.hlog10(b),
            h.hsqrt(b),
            h.hrsqrt(b),
        )
        tests = h.heq(a, b), h.hne(a, b), h.hlt(a, b), h.hle(a, b), h.hgt(a, b), h.hge(a, b)
        return *sums, *exact, *powers, h.hrcp(b), h.hsin(a), h.hcos(a), *tests

    halves = pairs(np.float16([-1.5, 0.3, 2.5]), np.float16([0.3, 3]))
    a, b = np.float64(halves)
    expected = [a + b, a - b, a * b, a / b, a * b + a, np.maximum(a, b), np.minimum(a, b), -a, abs(a)]
    expected += [np.floor(a), np.ceil(a), np.rint(a), np.trunc(a), np.exp(a), 2**a, 10**a]
    expected += [np.log(b), np.log2(b), np.log10(b), b**0.5, b**-0.5, 1 / b, np.sin(a), np.cos(a)]
    assert_allclose(each(f, *halves), [*expected, a == b, a != b, a < b, a <= b, a > b, a >= b], 2**-10)


def test_vectors(each):
    @cuda.jit(device=True)
    def swapped(v):
        return cuda.float2(v.y, v.x)

    def f(n):
        pair = cuda.float32x2(n, 0.5)
        for _ in range(n):
            pair = swapped(pair)
        four, three = cuda.float4(1, pair, 4), cuda.uchar3(cuda.int2(n, 456), cuda.long1(3))
        return four.x, four.y, four.z, four.w, three.x, three.y * 2, three.z

    assert np.array(each(f, [1, 2])).T.tolist() == [[1, 0.5, 1, 4, 1, 400, 3], [1, 2, 0.5, 4, 2, 400, 3]]


def test_print(capfd):
    @cuda.jit
    def k(a, n, x):
        print("100%", a[0], n, x, a[0] > 1, None, (n, 2))
        print(np.uint64(n), np.float16(x), sep="|", end="!")
        print()

    k[1, 1](np.uint8([200]), -1, np.float32(0.5))
    cuda.synchronize()
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == f"100% 200 -1 0.500000 True None (-1, 2)\n{2**64 - 1}|0.500000!\n"


def test_a_declared_function_with_the_c_abi(each):
    hypot = cuda.declare_device("__nv_hypotf", "float32(float32, float32)", abi="c")
    assert each(lambda x: hypot(x, 4), [3]).tolist() == [5]


@pytest.mark.parametrize("abi", ["c", "numba"])
def test_a_function_that_is_exported_and_linked_again(gpu, abi):
    def dot(a, n):
        total = types.float32(0)
        for i in range(n):
            total += a[i] * a[i]
        return total

    class FFI:
        def from_buffer(self, array): ...

    signature, ffi = types.float32(types.CPointer(types.float32), types.int32), FFI()
    ptx, _ = cuda.compile_ptx(dot, signature, device=True, abi=abi, abi_info={"abi_name": "dot"})
    linked = cuda.declare_device("dot", signature, link=cuda.PTXSource(ptx), abi=abi)

    @cuda.jit
    def k(a):
        a[0] = linked(ffi.from_buffer(a[1:]), 2)

    a = np.float32([0, 3, 4])
    k[1, 1](a)
    assert a[0] == 25


def test_a_pointer_is_indexed():
    class FFI:
        def from_buffer(self, array): ...

    ffi = FFI()

    @cuda.jit
    def k(a):
        pointer = ffi.from_buffer(a[1:])
        pointer[1] += pointer[-1]

    a = np.array([1 + 2j, 0, 3j])
    k[1, 1](a)
    assert a[2] == 1 + 5j
