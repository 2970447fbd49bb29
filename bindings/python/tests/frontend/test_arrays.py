"""Indices, views and the kinds of array. Each kernel also runs in Python, on NumPy's arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kopt import FaultError, cuda, types

TABLE = np.arange(12, dtype=np.int16).reshape(3, 4).T


def as_in_numpy(function, *arguments):
    expected = [np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments]
    function(*expected)
    cuda.jit(function, check=True)[1, 1](*arguments)
    for result, wanted in zip(arguments, expected, strict=True):
        assert_array_equal(result, wanted)


def cube(layout):
    whole = np.arange(240.0).reshape(4, 6, 10)
    return {"C": whole[:, :3, :5].copy(), "F": whole[:, :3, :5].copy("F"), "A": whole[::-1, ::2, 5:]}[layout]


@pytest.mark.parametrize("layout", "CFA")
def test_indices_and_views(layout):
    def k(a, out, i):
        out[0] = a[1, 2, 3] + a[-1, -2, -3] + a[i, i, -i]
        out[1] = a[1][i][2]
        out[2] = a[:, 1][i, 2]
        out[3] = a[..., i][2, 1]
        out[4] = a[1:, ::-1, 1:4:2][i, 0, 1]
        out[5] = a.T[4, 1, 0] + a.transpose(1, 0, 2)[2, 3, i]
        where = (i, 1, i)
        a[where] += 0.5
        a[2, :, 1][i] = -1
        out[6] = a.ndim + 10 * a.size + 1000 * len(a) + a.shape[-1] + a[0].shape[1] + a.itemsize + a.nbytes

    as_in_numpy(k, cube(layout), np.zeros(7), -2)


@pytest.mark.parametrize("layout", "CFA")
def test_loops_over_arrays(layout):
    def k(a, out):
        for i, plane in enumerate(a):
            for row in plane:
                for x, y in zip(row, out[::-1]):  # noqa: B905
                    out[i] = out[i] // 2 + x - y // 4
        x, y, z = a[0, :, 0]
        out[0] = x + 2 * y + 3 * z

    as_in_numpy(k, cube(layout), np.zeros(7))


def test_slices_clamp_as_in_python():
    def k(a, bounds, out):
        for i, (start, stop, step) in enumerate(bounds):
            for j, view in enumerate((a[start:stop:step], a[start::step], a[:stop:step], a[start:stop])):
                out[i, j] = len(view)
                for x in view:
                    out[i, j] = 10 * out[i, j] + x

    ends = [-9, -5, -2, 0, 1, 4, 5, 9]
    bounds = np.stack(np.meshgrid(ends, ends, [-7, -2, -1, 1, 3]), -1).reshape(-1, 3)
    as_in_numpy(k, np.arange(5), bounds, np.zeros((len(bounds), 4), int))


def test_assigning_to_slices():
    def k(a, b):
        a[0] = 7
        a[1, 1:] = b[:3]
        a[2:, ::2] = b[:2]
        a[3] = (1, 2.5, 3, 4)
        b[1:] = b[:-1]
        b[:-2] = b[2:]
        a[:, 3].fill(9)

    as_in_numpy(k, np.zeros((4, 4), np.float32), np.arange(6))


@pytest.mark.parametrize(
    ("target", "source"), [(slice(None), slice(None, None, -1)), (slice(0, 6, 2), slice(1, 4))]
)
def test_an_overlapping_copy_is_right_or_fails(target, source):
    @cuda.jit
    def k(a, target, source):
        a[slice(*target)] = a[slice(*source)]

    a, expected = np.arange(6), np.arange(6)
    expected[target] = expected[source]
    try:
        k[1, 1](a, *[(each.start, each.stop, each.step) for each in (target, source)])
    except FaultError as error:
        assert "overlap" in str(error)
    else:
        assert_array_equal(a, expected)


def test_reshaping():
    def k(a, out):
        out[0] = a.reshape(6, 10)[4, 7] + a.reshape((-1, 2))[9, 1]
        out[1] = a.ravel()[17] + a.flat[31] + a[2].reshape(15)[8]
        out[2] = a.strides[0] + a[:, ::2].strides[1]

    as_in_numpy(k, cube("C"), np.zeros(3))


@pytest.mark.parametrize("layout", "CFA")
def test_any_layout_is_walked_in_row_major_order(layout):
    def k(a, out):
        for at, x in enumerate(a.flat):
            out[0] += at * x
        for index in np.ndindex(a.shape):
            out[1] = out[1] / 2 + a[index]
        for (i, j), x in np.ndenumerate(a[1]):
            out[2] += (i * 7 + j) * x
        for i, j in np.ndindex(2, len(a)):
            out[3] = out[3] * 3 + i - j
        for _ in np.ndindex(len(a[:0]), 2):
            out[3] = 0
        a.flat[17] += a.flat[-7] * 9
        out[4], out[5], out[6] = a.argmax(), a.argmin(), a[1:2, 2:3, 3].item()

    as_in_numpy(k, cube(layout), np.zeros(7))


def test_attributes_as_functions_and_dtypes_compared():
    def k(a, z, out):
        out[:5] = np.shape(a)[1], np.size(a), np.ndim(a), np.real(z), np.imag(z)
        out[5:] = a.dtype == out.dtype, a.dtype == np.float32, TABLE.dtype != a.dtype

    as_in_numpy(k, cube("A"), 1 + 2j, np.zeros(8))


def test_a_slice_and_a_range_from_the_host():
    inner, odd = slice(1, -1), range(5, 0, -2)

    def k(a):
        a[inner] = 7
        for i in odd:
            a[i] += i

    as_in_numpy(k, np.zeros(6))


def test_arrays_merge_and_pass_through_functions():
    @cuda.jit(device=True)
    def longer(a, b):
        if len(a) > len(b):
            return a
        return b

    @cuda.jit
    def k(a, b):
        own = cuda.local.array(3, a.dtype)
        own[:] = 5
        for _ in range(3):
            a, b = b, a
            a[0] += 1
        longer(a[::2], b)[1] = (own if a[0] else b)[2]

    a, b = np.zeros(4), np.zeros(6)
    k[1, 1](a, b)
    assert (a.tolist(), b.tolist()) == ([1, 5, 0, 0], [2, 0, 0, 0, 0, 0])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.complex64, np.complex128])
def test_each_kind_of_element_in_each_kind_of_array(dtype):
    table = np.array([0, 1, 200]).astype(dtype)

    @cuda.jit
    def k(zero_dimensions, out):
        shared, local = cuda.shared.array(3, dtype), cuda.local.array(shape=(2, 3), dtype=out.dtype)
        i = cuda.threadIdx.x
        shared[i] = cuda.const.array_like(table)[i]
        cuda.syncthreads()
        local[1, i] = shared[2 - i]
        out[i] = local[1, i] if i != 1 else zero_dimensions[()]

    out = np.zeros(3, dtype)
    k[1, 3](np.ones((), dtype), out)
    assert_array_equal(out, table[::-1])


def test_a_global_array_is_a_constant():
    def k(out):
        out[:] = TABLE[1:, 2]
        out[0] += TABLE.shape[0] + TABLE[-1, 0]

    as_in_numpy(k, np.zeros(3))


def test_sizes_of_arrays_fold_through_arithmetic_and_calls():
    tile = 4

    @cuda.jit(device=True)
    def last(size, dtype):
        own = cuda.local.array(size, dtype)
        return len(own)

    @cuda.jit
    def k(out):
        side = tile * 2 + 1
        shared = cuda.shared.array((side, max(tile, 2) // 2), types.float32, alignment=16)
        out[:] = (*shared.shape, last(side, np.int8), last(2, "f4"), len(cuda.local.array(shared.size, int)))

    out = np.zeros(5, int)
    k[1, 1](out)
    assert out.tolist() == [9, 2, 9, 2, 18]


def test_dynamic_shared_memory():
    @cuda.jit
    def k(out):
        whole = cuda.shared.array(0, np.float32)
        reals, counts = whole[:4], whole[4:].view(np.int64)
        i = cuda.threadIdx.x
        reals[i], counts[i] = i + 0.5, 10 * i
        cuda.syncthreads()
        out[i] = (reals[3 - i], counts[3 - i], len(whole), len(counts), cuda.shared.array(0, np.int32)[6])

    out = np.zeros((4, 5))
    k[1, 4, 0, 48](out)
    assert out.tolist() == [[3.5 - i, 30 - 10 * i, 12, 4, 10] for i in range(4)]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_folds(dtype):
    def k(a, out):
        row = a[1]
        out[0, :] = a.sum(), np.prod(row), a.mean(), a.min(), np.max(a), a.argmin(), a.argmax()
        out[1, :] = a.any(), a.all(), row.all(), min(row), max(row), 200 in a, 4 in a
        out[2, 0] = sum(a[0, :2], 0.5)

    a, out, expected = np.array([[3, 0, 200], [200, 100, 7]], dtype), np.zeros((3, 7)), np.zeros((3, 7))
    k(a, expected)
    cuda.jit(k)[1, 1](a, out)
    assert_allclose(out, expected)


def test_tuples_of_arrays_as_arguments():
    @cuda.jit
    def k(arrays, scales):
        for array, scale in zip(arrays, scales):  # noqa: B905
            array[0] *= scale

    a, b = np.ones(1), np.ones(1)
    k[1, 1]((a, b), (2, 3))
    assert (a[0], b[0]) == (2, 3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda a: a[4], "out of bounds"),
        (lambda a: a[-5], "out of bounds"),
        (lambda a: a[1:3][2], "out of bounds"),
        (lambda a: a[np.uint8(-1)], "255"),
        (lambda a: a.reshape(3, -1)[0, 0], "cannot reshape 4 elements"),
        (lambda a: a.reshape(-2, -2)[0, 0], "negative"),
        (lambda a: a[:0].max(), "empty array"),
        (lambda a: np.add(a, a[:2], a)[0], "cannot broadcast a size of 2 to 4"),
    ],
)
def test_faults_name_their_line(body, message):
    line, body = body.__code__.co_firstlineno, cuda.jit(body, device=True)

    @cuda.jit(check=True)
    def k(a):
        a[0] = body(a)

    with pytest.raises(FaultError, match=message) as caught:
        k[1, 1](np.zeros(4))
    assert f"test_arrays.py:{line}:" in str(caught.value)


def test_a_source_that_may_be_constant_may_still_overlap():
    table = np.arange(4.0)

    @cuda.jit
    def shift(a, uses_table):
        a[1:] = table if uses_table else a[:-1]

    shift[1, 1](a := np.arange(5.0), False)
    assert a.tolist() == [0, 0, 1, 2, 3]


def test_a_signature_fixes_the_arrays_in_a_global_tuple():
    tables = (np.zeros(1),)
    read = cuda.jit("float64()", device=True)(lambda: tables[0][0])
    tables[0][0] = 1

    @cuda.jit
    def kernel(out):
        out[0] = read()

    kernel[1, 1](out := np.ones(1))
    assert out[0] == 0
