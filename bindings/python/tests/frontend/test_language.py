"""Functions as values, sequences of a known length, generated code, and views of another type."""

import numpy as np
import pytest

import kopt
from kopt import cuda, types

N = np.arange(-3, 6)


def test_star_parameters(as_in_python):
    def f(n):
        def total(first, *rest, scale=2):
            return scale * (first + sum(rest))

        return total(n), total(*(1, n), 3, scale=n)

    as_in_python(f, N)


def test_inner_functions_call_each_other_and_are_passed_on(as_in_python):
    def f(n):
        def is_even(k):
            return True if k == 0 else is_odd(k - 1)

        def is_odd(k):
            return False if k == 0 else is_even(k - 1)

        def twice(g, x):
            return g(g(x))

        step = 1
        shift = lambda x: x + step  # noqa: E731
        step = n
        return is_even(abs(n)), twice(shift, 1)

    as_in_python(f, N)


def test_comprehensions_of_a_known_length(as_in_python):
    def f(n):
        i = 7
        squares = [i * i + n for i in range(4) if i != 2]
        table = tuple(x * y for x in (1, n) for y in squares)
        return i, sum(table), table[n % 6], any((table[5] > 9, False)), max([len(squares), n])

    as_in_python(f, N)


def test_an_unrolled_loop_has_a_type_for_each_round(each):
    def f(n):
        total = 0
        for item in cuda.literal_unroll((n, (1, 2), 0.5, (n, n, n), 100)):
            if total > 4:
                break
            total += item if isinstance(item, (int, float)) else len(item)
        return total

    assert each(f, np.int64([-9, 1, 5])).tolist() == [96.5, 6.5, 5]


def test_match_on_values(as_in_python):
    def f(n):
        match n:
            case 0 | 1:
                return 10
            case x if x < 0:
                return -x
        return 3

    as_in_python(f, N)


def test_a_variable_that_the_first_round_assigns(as_in_python):
    def f(n):
        for i in range(4):
            if i == 0:
                if n != 99:
                    total = n
            elif i != n:
                total = total * 2 + i
        return total

    as_in_python(f, N)


@pytest.mark.parametrize(
    "body",
    [
        "return " + " + ".join(f"{k} * n" for k in range(900)),
        "return " + "".join(f"{k} if n == {k % 90} else " for k in range(150, 0, -1)) + "-1",
        "return int(" + " or ".join(f"n == {k}" for k in range(2, 500)) + ")",
        "if n < 0: x = 0"
        + "".join(f"\n    elif n == {k}: x = (n, 1)[n > 4 and {k} % 2]" for k in range(90, 0, -1))
        + "\n    else: x = 5\n    return x",
    ],
    ids=["sum", "choices", "or", "elif"],
)
def test_long_generated_code(as_in_python, body):
    scope = {}
    exec(f"def f(n):\n    {body}", scope)
    as_in_python(scope["f"], N)


def test_bit_count(as_in_python):
    as_in_python(lambda n: n.bit_count(), np.int64([0, 7, -6, 2**62 + 1, -(2**63)]))


def test_views_of_another_type():
    def k(z, words, out):
        z.imag[1:] = z.real[:-1]
        words.view(np.uint8)[1, 2] = 1
        words.view(np.float64)[0] *= 2
        words[:, ::2].view(np.float32)[1, 1] = 1
        out[0], out[1] = out.imag.sum() + z.real.sum(), words.view(np.uint16).shape[1]

    arrays = [np.complex64([1, 2, 3j]), np.arange(8, dtype=np.int32).reshape(2, 4) << 20, np.ones(2)]
    k(*(expected := [each.copy() for each in arrays]))
    cuda.jit(k, check=True)[1, 1](*arrays)
    assert all(map(np.array_equal, arrays, expected))


@pytest.mark.parametrize(
    ("key", "words"), [(slice(3), "multiple of 8"), (slice(1, 3), "address"), (slice(0, 4, 2), "contiguous")]
)
def test_a_view_that_does_not_fit_is_a_fault(key, words):
    @cuda.jit(debug=True)
    def k(a):
        a[key].view(np.int64)[0] = 1

    with pytest.raises(kopt.FaultError, match=words):
        k[1, 1](np.zeros(4, np.int32))


@pytest.mark.parametrize(
    "name", ["count_nonzero", "nansum", "nanprod", "nanmean", "nanmin", "nanmax", "nanvar", "var", "std"]
)
def test_reductions(name):
    function = getattr(np, name)

    @cuda.jit
    def k(a, out):
        out[0] = function(a)

    for a in (np.float32([[np.nan, 2], [0, -3.5]]), np.arange(1, 7).reshape(2, 3).T):
        k[1, 1](a, out := np.zeros(1))
        np.testing.assert_allclose(out[0], function(a), rtol=1e-6)


def test_arrays_at_pointers():
    @cuda.jit((types.CPointer(types.int64), types.int64[::1]))
    def k(pointer, out):
        out[0], out[1] = cuda.carray(pointer, (2, 3))[1, 0], cuda.farray(pointer, (2, 3))[1, 0]
        out[2] = cuda.carray(out.ctypes, 2).sum() + out[1:].ctypes.data - out.ctypes.data

    k[1, 1](cuda.to_device(np.arange(6)), out := np.zeros(3, np.int64))
    assert out.tolist() == [3, 1, 12]
