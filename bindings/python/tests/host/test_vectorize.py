"""`vectorize` and `guvectorize`, against NumPy."""

import pickle
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import kopt
from kopt import cuda
from kopt.cuda.vectorizers import guvectorize, loops, serve, vectorize

equal = np.testing.assert_array_equal


@vectorize(["i4(i4, i4)", "f4(f4, f4)", "f8(f8, f8)", "c16(c16, c16)"], identity=0)
def add(a, b):
    return a + b


@guvectorize(["void(f8[:, :], f8[:], f8[:])"], "(m,n),(n)->(m)")
def matvec(matrix, vector, out):
    for i in range(len(out)):
        out[i] = 0
        for j in range(len(vector)):
            out[i] += matrix[i, j] * vector[j]


@guvectorize(["(f4[:], f4, f4[:], i8[:])"], "(n),()->(n),()")
def clip(row, limit, clipped, count):
    count[0] = 0
    for i in range(len(row)):
        clipped[i] = min(row[i], limit)
        count[0] += row[i] > limit


def numbers(*shape, dtype=np.float64):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((300,), (300,)),
        ((4, 5, 6), (6,)),
        ((4, 1, 6), (5, 1)),
        ((2, 1, 3, 1), (4, 1, 5)),
        ((3,), ()),
        ((), ()),
        ((1, 1), (1,)),
        ((0, 3), (3,)),
    ],
)
@pytest.mark.parametrize("place", [np.asarray, cuda.to_device])
def test_inputs_broadcast(left, right, place):
    a, b = numbers(*left) + 1, np.asarray(numbers(*right) * 1000 + 7)
    result = add(place(a), place(b))
    assert cuda.is_cuda_array(result) == (place is cuda.to_device)
    equal(np.asarray(result), a + b, strict=True)


def test_views_of_any_strides():
    a = numbers(6, 8)
    d, columns = cuda.to_device(a), cuda.to_device(np.asfortranarray(a))
    equal(add(d[::-2, 1::2], columns[:3, :4]).copy_to_host(), a[::-2, 1::2] + a[:3, :4])
    equal(add(np.broadcast_to(a[0], a.shape), np.broadcast_to(a[1], a.shape)), [a[0] + a[1]] * 6)
    add(d, 1, out=columns)
    equal(columns.copy_to_host(), a + 1)


def test_contiguous_operands_need_one_axis_and_broadcast_ones_only_their_own(monkeypatch):
    asked, kernel = [], loops._kernel
    monkeypatch.setattr(loops, "_kernel", lambda *args: asked.append(args[1:3]) or kernel(*args))
    add(numbers(4, 5, 6), 2.0)
    add(numbers(4, 5, 6), numbers(6))
    assert asked == [(1, ((0,), None, (0,))), (2, ((0, 1), (1,), (0, 1)))]


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        (np.float32([1]), np.float32([2]), "f4"),
        (np.float32([1]), 0.5, "f4"),
        (np.int32([1]), 2, "i4"),
        (np.int32([1]), 0.5, "f8"),
        (np.int16([1]), np.int8([2]), "i4"),
        (np.int64([1]), np.float32([2]), "f8"),
        (np.float32([1]), 2j, "c16"),
        ([1.5], (2.5,), "f8"),
    ],
)
def test_the_signature_that_loses_least_is_taken(a, b, dtype):
    expected = np.add(a, b).astype(dtype)
    equal(add(a, b), expected, strict=True)
    equal(add(cuda.to_device(a), b).copy_to_host(), expected, strict=True)


def test_scalars_give_a_scalar():
    result = add(0.1, 0.2)
    assert type(result) is np.float64
    assert result == 0.1 + 0.2


def test_an_input_is_not_changed_to_fit():
    @vectorize("u1(u1, u1)")
    def either(a, b):
        return a | b

    equal(either(np.uint8([1]), 2.0), [3])
    for scalar in (2.5, 256, -1, np.nan):
        with pytest.raises(ValueError, match=r"input 1 is .*, which uint8 cannot hold"):
            either(np.uint8([1]), scalar)
    with pytest.raises(TypeError, match=r"no signature of 'either' takes \(int64, int64\).*\(uint8, uint8\)"):
        either(np.int64([1]), 1)


def test_without_signatures_each_call_has_its_own_types():
    @vectorize
    def larger(a, b):
        assert a == a
        return a if a > b else b

    equal(larger(np.int8([1, 5]), np.int8([3])), np.int8([3, 5]), strict=True)
    equal(larger(np.float32([1, 5]), np.float32(3)), np.float32([3, 5]), strict=True)
    assert larger.reduce(np.int8([1, 5, 2])) == 5


def test_times():
    @vectorize(["(NPDatetime('h'), NPDatetime('h'))"])
    def between(start, end):
        return end - start

    days = np.arange("2024-02-27", "2024-03-04", dtype="M8[D]").reshape(2, 3)
    noon = np.datetime64("2024-03-01T12")
    equal(between(days, noon), noon - days, strict=True)
    equal(
        between(cuda.to_device(days), days[0]).copy_to_host(), (days[0] - days).astype("m8[h]"), strict=True
    )


@pytest.mark.parametrize("dtype", ["f8", "f4", "c16"])
@pytest.mark.parametrize("place", [np.asarray, cuda.to_device])
def test_out_is_filled_and_returned(place, dtype):
    whole = place(np.zeros((2, 6), dtype))
    out = whole[:, ::2]
    assert add(numbers(3), 1, out=out) is out
    equal(np.asarray(whole), [[1, 0, 2, 0, 3, 0]] * 2)
    assert matvec(numbers(2, 3, 1), [2.0], out) is out
    equal(np.asarray(whole), [[0, 0, 2, 0, 4, 0], [6, 0, 8, 0, 10, 0]])


def test_out_may_overlap_an_input():
    a = numbers(1000)
    d = cuda.to_device(a)
    add(d, d, out=d)
    add(d[::-1], d[:1], out=d)
    equal(d.copy_to_host(), 2 * a[::-1])


def test_another_librarys_arrays_on_a_stream(device):
    stream = cuda.stream()
    d = cuda.to_device(numbers(5), stream)
    foreign = kopt.Array(d)
    if device.is_gpu:
        foreign = SimpleNamespace(__cuda_array_interface__=d.__cuda_array_interface__)
    assert add(foreign, 1, stream=stream).stream.handle == stream.handle
    equal(add(foreign, foreign, out=foreign, stream=stream).copy_to_host(stream=stream), 2 * numbers(5))


@pytest.mark.parametrize("size", [0, 1, 2, 700])
def test_reduce(size):
    values = numbers(size, dtype=np.int16)
    for each in (values, cuda.to_device(values)):
        equal(add.reduce(each), values.sum(dtype=np.int32), strict=True)


def test_cores_broadcast():
    matrices, vectors = numbers(7, 1, 2, 3), numbers(5, 3)
    equal(matvec(matrices, vectors), np.einsum("aimn,bn->abm", matrices, vectors), strict=True)
    equal(matvec(cuda.to_device(matrices[0, 0]), vectors).copy_to_host(), vectors @ matrices[0, 0].T)
    equal(matvec(matrices[0, 0], cuda.to_device(np.int32([1, 2, 3]))).copy_to_host(), [8, 26])
    equal(matvec(numbers(4, 2, 0), numbers(0)), np.zeros((4, 2)))


def test_several_outputs_and_a_scalar_input():
    rows = numbers(2, 3)
    clipped, counts = clip(rows, [1, 3])
    equal(clipped, np.float32([[0, 1, 1], [3, 3, 3]]), strict=True)
    equal(counts, [1, 2])
    assert clip(rows[1], 3.5)[1] == 2
    assert clip(rows, 0, out=(None, counts))[1] is counts
    equal(counts, [2, 3])


def test_an_output_may_lack_the_axes_of_a_loop_of_one():
    out = np.zeros(2)
    matvec(numbers(2, 3), np.ones((1, 3)), out)
    equal(out, [3, 12])


def test_contiguous_parameters_take_any_array():
    @guvectorize(["(f8[:, ::1], f8[:], f8[::1])"], "(m,n),()->(k)")
    def flatten(matrix, scale, out):
        for i, value in enumerate(matrix.reshape(matrix.size)):
            out[i] += scale[0] * value

    a, out = numbers(2, 2, 4), cuda.to_device(np.ones((3, 2, 8)))
    flatten(cuda.to_device(a)[:, :, ::2], [[1], [2], [3]], out[:, :, ::2])
    equal(out.copy_to_host()[:, :, ::2], 1 + a[:, :, ::2].reshape(2, 4) * [[[1]], [[2]], [[3]]])
    with pytest.raises(ValueError, match="no input gives the size of 'k'"):
        flatten(a, 1)


def test_options_reach_the_kernel():
    @vectorize(["i8(i8, i8)"], debug=True)
    def quotient(a, b):
        return a // b

    with pytest.raises(kopt.FaultError, match="ZeroDivisionError"):
        quotient([1], [0])


def test_pickling():
    equal(pickle.loads(pickle.dumps(add))([1.0], 2), [3])
    equal(pickle.loads(pickle.dumps(matvec))([[1.0, 2.0]], [3.0, 4.0]), [11])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: add(1), TypeError, "takes 2 inputs, or 3 arguments with its outputs, but got 1"),
        (lambda: add(None, 1), TypeError, "input 0 must be a number or an array of numbers, not None"),
        (lambda: add(numbers(2), numbers(3)), ValueError, r"\(2,\), \(3,\) do not broadcast"),
        (lambda: add(numbers(2), 1, out=numbers(1)), ValueError, r"output 0 has shape \(1,\)"),
        (lambda: add(0.5, 1, out=np.int32([0])), TypeError, "int32, which cannot hold results of float64"),
        (lambda: add(1, 1, 0), TypeError, "output 0 must be an array, not int"),
        (lambda: add(1, 1, np.broadcast_to(0, 2)), ValueError, "output 0 is read-only"),
        (lambda: add(1, 1, numbers(1), out=numbers(1)), ValueError, "both by position and as 'out'"),
        (lambda: add.reduce(numbers(2, 2)), TypeError, "one dimension, not 2"),
        (lambda: matvec(numbers(2), numbers(2)), ValueError, r"input 0 .* too few axes for \(m,n\)"),
        (lambda: matvec(numbers(2, 3), numbers(2)), ValueError, "'n' is 2 and not 3"),
        (lambda: clip(numbers(2), 1, out=numbers(2)), ValueError, "has 2 outputs, but 'out' has 1"),
    ],
)
def test_a_bad_call_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("decorator", "error", "message"),
    [
        (vectorize(["f4(f4[:], f4)"]), TypeError, "takes and returns scalars"),
        (vectorize(["f4(f4, f4)", "f4(f4)"]), TypeError, "differ in length"),
        (vectorize(["f4(f4, f4)"], target="parallel"), ValueError, "only target='cuda'"),
        (vectorize(["f4(f4, f4)"], fast=True), TypeError, "the option 'fast' is not supported"),
        (guvectorize(["(f4[:], f4[:])"], "n->n"), ValueError, "is not a layout"),
        (guvectorize(["f4(f4[:], f4[:])"], "(n)->(n)"), TypeError, "return void"),
        (guvectorize(["(f4[:], f4[:])"], "(n),(n)->(n)"), TypeError, "has 3 operands"),
        (guvectorize(["(f4[:], f4)"], "(n)->()"), TypeError, "parameter 1 must be an array of rank 1"),
    ],
)
def test_a_bad_declaration_is_refused(decorator, error, message):
    def function(a, b):
        pass

    with pytest.raises(error, match=message):
        decorator(function)


def test_a_stand_in_for_numba_has_only_the_cuda_target():
    def negate(x):
        return -x

    serve(numba := ModuleType("stand_in"))
    equal(numba.vectorize(["f8(f8)"], target="cuda")(negate)([1.0]), [-1])
    with pytest.raises(ValueError, match="the target 'cpu' needs Numba"):
        numba.vectorize(["f8(f8)"])(negate)


def test_numbas_decorators_use_kopt_for_the_cuda_target_alone(script):
    pytest.importorskip("numba")
    script("""
import numba, numpy as np
from kopt import cuda
from kopt.cuda.vectorizers import serve

serve(numba)
serve(numba)

def negate(x):
    return -x

@numba.guvectorize([(numba.float64[:], numba.float64[:])], "(n)->()", target="cuda", nopython=True)
def total(row, out):
    out[0] = row.sum()

x = cuda.to_device(np.ones((2, 3)))
assert total(numba.vectorize(["f8(f8)"], target="cuda")(negate)(x)).copy_to_host().tolist() == [-3, -3]
assert isinstance(numba.vectorize(["f8(f8)"])(negate).ufunc, np.ufunc)
""")


def test_a_core_that_is_also_the_output_is_read_as_it_was():
    @guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
    def reverse(x, out):
        for i in range(x.size):
            out[i] = x[x.size - 1 - i]

    x = cuda.to_device(np.arange(6.0))
    equal(reverse(x, out=x).copy_to_host(), np.arange(6.0)[::-1])


def test_rows_stay_rows_whatever_the_order_of_the_output():
    @guvectorize(["void(f8[::1], f8[:])"], "(n)->()")
    def total(x, out):
        out[0] = x.sum()

    x = np.arange(24.0).reshape(2, 3, 4)
    equal(total(cuda.to_device(x), out=cuda.device_array((2, 3), order="F")).copy_to_host(), x.sum(axis=2))


def test_fields_of_packed_records_as_operands():
    records = cuda.to_device(np.array([(1, 2, 0), (3, 4, 0)], [("a", "u1"), ("b", "f4"), ("c", "f8")]))
    add(records["b"], records["b"], out=records["c"])
    assert records.copy_to_host().tolist() == [(1, 2, 4), (3, 4, 8)]
