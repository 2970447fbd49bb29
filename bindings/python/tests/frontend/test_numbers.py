"""Operators, conversions and builtins on numbers. Signs are where a frontend most often goes wrong."""

import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kopt import FaultError, cuda, types

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
REALS = [-math.inf, -1e30, -7.5, -3, -1, -0.1, -0.0, 0, 0.1, 0.5, 1, 2.5, 3, 1e30, math.inf, math.nan]


def edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 200, high // 2 + 1, high - 1, high}
    return np.array(sorted(value for value in values if low <= value <= high), dtype)


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_convert_by_their_own_sign(each, dtype):
    def f(a):
        small = np.int8(a), np.uint8(a), types.int16(a), types.uint16(a), np.int32(a), np.uint32(a)
        return *small, np.int64(a), np.uint64(a), np.float32(a), float(a), complex(a), bool(a)

    values = edges(dtype)
    for result in each(f, values):
        assert_array_equal(result, values.astype(result.dtype))


@pytest.mark.parametrize(
    ("left", "right"),
    [(dtype, dtype) for dtype in INTEGERS]
    + [(np.int8, np.uint8), (np.uint32, np.int32), (np.int64, np.uint32)],
)
def test_integer_operators(each, pairs, left, right):
    def f(a, b):
        divided = (a // b, a % b, *divmod(a, b)) if b else (a // b, a % b, a // b, a % b)
        return a + b, a - b, a * b, a & b, a | b, a ^ b, min(a, b), max(a, b), *divided

    def expected(a, b):
        return f(a, b) if b else (a, a, 0, 0, a, a, min(a, 0), max(a, 0), 0, 0, 0, 0)

    a, b = pairs(edges(left), edges(right))
    fits = (a != np.iinfo(np.int64).min) | (b != -1)
    a, b = a[fits], b[fits]
    rows = map(expected, a.tolist(), b.tolist())
    for result, column in zip(each(f, a, b), zip(*rows, strict=True), strict=True):
        assert_array_equal(result, wrapped(column, result.dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_negation_wraps_at_the_operands_width(each, dtype):
    def f(a):
        return -a, ~a

    values = edges(dtype)
    for result, expected in zip(each(f, values), f(values), strict=True):
        assert (result.itemsize, result.tolist()) == (8, expected.tolist())


@pytest.mark.parametrize("left", [np.bool_, np.int8, np.uint32, np.int64, np.uint64])
@pytest.mark.parametrize("right", [np.uint8, np.int32, np.uint64])
def test_integers_compare_exactly(as_in_python, pairs, left, right):
    a, b = pairs([False, True] if left is np.bool_ else edges(left), edges(right))
    as_in_python(
        lambda a, b: (a < b, a <= b, a > b, a >= b, a == b, a != b, a < -1, a > 2**63, b == -1), a, b
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_shifts_have_64_bits_and_the_left_sign(each, pairs, dtype):
    a, b = pairs(edges(dtype), [0, 1, 7, 31, 32, 63, 64, 200])
    for result, op in zip(
        each(lambda a, b: (a << b, a >> b), a, b), [operator.lshift, operator.rshift], strict=True
    ):
        assert_array_equal(result, wrapped(map(op, a.tolist(), b.tolist()), result.dtype))


def test_constant_operands(as_in_python):
    def f(a):
        return (
            a // 4,
            a % 4,
            a // -3,
            a % -3,
            a >> 2,
            a << 3,
            a & -8,
            a**3,
            7 // -2,
            -7 % 3,
            -(2**63),
            1 << 62,
        )

    as_in_python(f, np.arange(-9, 10, dtype=np.int8))


def test_literals_combine_as_in_python(as_in_python):
    as_in_python(lambda a: (a * 10**-3, 2**64 - 1, 1 << 63, (1 << 70) >> 68, 10**30 / 3, (-1) ** 0.5), [7])


def test_true_is_one(as_in_python, pairs):
    def f(a, b):
        return a + b, a - b, -a, a * 2.5, int(a), float(a), a & b, a | b, a ^ b, a < b, a << b, abs(a), a / 2

    as_in_python(f, *pairs([False, True]))


def test_a_byte_of_200_is_an_index_and_a_float():
    @cuda.jit
    def k(where, table, out):
        out[0] = table[where[0]]
        out[1] = where[0]
        out[2] = table[np.int8(where[0])]
        out[3] = table[where[0] > 0]
        cuda.atomic.add(out, 4, where[0])

    out = np.zeros(5, np.float32)
    k[1, 1](np.uint8([200]), np.arange(300), out)
    assert out.tolist() == [200, 200, 244, 1, 200]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_truncate_to_integers(as_in_python, each, dtype):
    as_in_python(lambda a: (int(a), round(a), bool(a)), dtype([-2.5, -1.75, -0.5, 0, 0.5, 1.5, 2.5, 200.75]))
    assert each(lambda a: np.uint8(a), dtype([200.75])).tolist() == [200]


def test_large_floats_convert_to_unsigned(each):
    small, large = each(lambda a, b: (np.uint32(a), np.uint64(b)), [4e9], [1e19])
    assert (small[0], large[0]) == (4 * 10**9, 10**19)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_operators(each, pairs, dtype):
    def f(a, b):
        return a + b, a - b, a * b, a / b, a // b, a % b, -a, abs(a), a < b, a >= b, a == b, a != b

    a, b = pairs(dtype(REALS))
    with np.errstate(all="ignore"):
        for result, expected in zip(each(f, a, b), f(a, b), strict=True):
            assert_array_equal(result, expected, strict=True)
            assert_array_equal(np.signbit(result[result == 0]), np.signbit(expected[result == 0]))


def test_halves_round_after_each_operator(each, pairs):
    def f(a, b):
        return a + b, a - b, a * b, a / b, -a, abs(a), a < b, a != b

    a, b = pairs(np.float16([-3.3, 0.1, 1, 1000, 6e-6]))
    with np.errstate(all="ignore"):
        for result, expected in zip(each(f, a, b), f(a, b), strict=True):
            assert_array_equal(result, expected, strict=True)


def test_min_and_max_ignore_a_nan(each, pairs):
    a, b = pairs([-1, 2, math.nan])
    assert_array_equal(each(lambda a, b: (min(a, b), max((a, b))), a, b), [np.fmin(a, b), np.fmax(a, b)])


def test_integer_powers(as_in_python, each, pairs):
    as_in_python(lambda a, b: (a**b, pow(a, 2), 2**b), *pairs(range(-4, 5), range(12)))
    assert each(lambda a, b: a**b, [1, -1, -1, 2, -5], [-3, -3, -2, -1, -2]).tolist() == [1, -1, 1, 0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_powers(each, pairs, dtype):
    def f(a, n):
        return a**n, a**-2, a**0, a**5, abs(a) ** 0.5, abs(a) ** dtype(n)

    a, n = pairs(dtype([-2.5, -1, 0.3, 7]), range(-5, 6))
    assert_allclose(each(f, a, n), f(a.astype(float), n), rtol=8 * np.finfo(dtype).eps)
    assert each(lambda a, n: a**n, dtype(-1), [2**24 + 1, 2**53 + 1, -(2**63)]).tolist() == [-1, -1, 1]


def test_round_to_digits(as_in_python, pairs):
    values = [0.5, 2.675, -0.125, 1234.5678, 25.0, 35.0, 1e300, 0.285]
    as_in_python(lambda x, n: round(x, n), *pairs(values, [-2, -1, 0, 1, 2, 3, 20]))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers(each, pairs, dtype):
    def f(a, b):
        parts = a.real, a.imag, a.conjugate(), abs(a)
        return a + b, a - b, a * b, a / b, -a, a**2, a**b, a * 2 + 1j, a == b, a != b, *parts

    a, b = pairs(dtype([1 + 2j, -0.5j, 3, -1.5 + 0.25j]))
    assert_allclose(each(f, a, b), f(a, b), rtol=40 * np.finfo(dtype).eps, atol=40 * np.finfo(dtype).eps)


def test_the_operator_module_and_bit_views(as_in_python, each):
    as_in_python(lambda a: (operator.add(a, 1), operator.lt(a, 0), operator.neg(a)), [-3, 4])
    values = np.float32([1, -2.5])
    assert_array_equal(each(lambda a: a.view(np.uint32), values), values.view(np.uint32))


def test_limits_of_types_and_tests_of_them(each):
    def f(a):
        limits = np.finfo(np.float32).max, np.finfo(type(a)).eps, np.iinfo(np.uint8).max, np.inf, math.pi
        return *limits, isinstance(a, float), isinstance(a, (int, np.float32)), np.dtype("i1").type(a)

    assert [result[0] for result in each(f, np.float32([2.5]))] == list(f(np.float32(2.5)))


def test_a_constant_divisor_of_zero_is_an_error_too():
    count = 0

    def k(a):
        a[0] /= count

    with pytest.raises(FaultError, match="ZeroDivisionError"):
        cuda.jit(k, debug=True)[1, 1](np.ones(1))


def test_division_by_zero_is_an_error_only_when_debugging():
    def k(a):
        a[0] = a[0] // a[1]

    a = np.array([7, 0])
    with pytest.raises(FaultError, match="ZeroDivisionError"):
        cuda.jit(k, debug=True, opt=False)[1, 1](a)
    cuda.jit(k)[1, 1](a)
    assert a[0] == 0
