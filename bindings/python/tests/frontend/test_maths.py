"""`math`, `cmath`, NumPy's ufuncs and libdevice."""

import cmath
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kopt import cuda, types
from kopt.cuda import libdevice
from kopt.cuda.compiler import JitOptions, compile_device

FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def assert_close(results, expected, dtype, ulps=8):
    assert_allclose(results, expected, rtol=ulps * np.finfo(dtype).eps, atol=np.finfo(dtype).eps)


def by_rows(function, *columns):
    return np.array([function(*row) for row in zip(*[column.tolist() for column in columns], strict=True)]).T


@FLOATS
def test_math_of_one_number(each, dtype):
    def f(x):
        m, size = math, abs(x)
        circular = m.sin(x), m.cos(x), m.tan(x), m.asin(x), m.acos(x), m.atan(x), m.degrees(x), m.radians(x)
        hyperbolic = m.sinh(x), m.cosh(x), m.tanh(x), m.asinh(x), m.acosh(size + 1), m.atanh(x)
        logs = m.log(size), m.log2(size), m.log10(size), m.log1p(x), m.log(size, 3)
        powers = m.exp(x), m.exp2(x), m.expm1(x), m.sqrt(size), m.cbrt(x)
        exact = m.floor(x), m.ceil(x), m.trunc(x), m.fabs(x), *m.frexp(x), *m.modf(x * 8), m.ldexp(x, 3)
        return *circular, *hyperbolic, *logs, *powers, *exact, m.erf(x), m.erfc(x), m.gamma(x), m.lgamma(x)

    x = dtype([-0.9, -0.3, 0.01, 0.5, 0.75])
    assert_close(each(f, x), by_rows(f, x), dtype)


@FLOATS
def test_math_of_two_numbers(each, pairs, dtype):
    def f(x, y):
        exact = math.copysign(x, y), math.fmod(x, y), math.remainder(x, y)
        return *exact, math.atan2(x, y), math.hypot(x, y), math.pow(abs(x), y), math.pow(x, np.int32(y))

    x, y = pairs(dtype([-7.25, -1.5, 0.3, 4]))
    assert_close(each(f, x, y), by_rows(f, x, y), dtype)
    assert_array_equal(each(lambda x, y: math.nextafter(x, y), x, y), np.nextafter(x, y))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_classes_of_floats(as_in_python, dtype):
    as_in_python(lambda x: (math.isnan(x), math.isinf(x), math.isfinite(x)), dtype([0, -np.inf, np.nan]))


def test_math_of_integers_and_halves(as_in_python, each):
    as_in_python(lambda n: (math.sqrt(n), math.floor(n), math.isnan(n)), np.uint8([0, 225]))
    x = np.float16([0.3, 2.5])
    expected = np.sqrt(x), np.exp(x), np.floor(x), np.tanh(x)
    results = each(lambda x: (math.sqrt(x), math.exp(x), math.floor(x), math.tanh(x)), x)
    assert_close(results, expected, np.float16, 2)


def test_fastmath_is_near(each):
    x = np.float32([0.3, 2.5])
    assert_allclose(each(lambda x: math.sin(x) / math.sqrt(x), x, fastmath=True), np.sin(x) / x**0.5, 1e-5)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_cmath(each, dtype):
    def f(z):
        c = cmath
        circular = c.sin(z), c.cos(z), c.tan(z), c.asin(z), c.acos(z), c.atan(z)
        hyperbolic = c.sinh(z), c.cosh(z), c.tanh(z), c.asinh(z), c.acosh(z), c.atanh(z)
        powers = c.exp(z), c.sqrt(z), c.log(z), c.log10(z), c.log(z, 2 + 1j)
        return *circular, *hyperbolic, *powers, c.phase(z), *c.polar(z), c.rect(z.real, z.imag)

    # The last four lie on branch cuts, where the sign of a zero picks the side.
    z = dtype([0.5 + 0.25j, -1.5 + 2j, 3 - 0.1j, complex(-2, 0), complex(-2, -0.0), 2j, complex(-0.0, -2)])
    assert_close(each(f, z), by_rows(f, z), dtype, 32)


def test_classes_of_complex_numbers(as_in_python):
    z = [1j, complex(math.inf, 0), complex(0, math.nan), complex(math.nan, math.inf)]
    as_in_python(lambda z: (cmath.isnan(z), cmath.isinf(z), cmath.isfinite(z)), z)


@FLOATS
def test_ufuncs_on_floats(each, pairs, dtype):
    def f(x, y):
        circular = np.sin(x), np.cos(x), np.tan(x), np.arcsin(x), np.arccos(x), np.arctan(x), np.arctan2(x, y)
        hyperbolic = np.sinh(x), np.cosh(x), np.tanh(x), np.arcsinh(x), np.arccosh(y), np.arctanh(x)
        powers = np.exp(x), np.log(y), np.log2(y), np.log10(y), np.sqrt(y), np.power(y, x), np.hypot(x, y)
        extremes = np.maximum(x, y), np.minimum(x, y), np.fmax(x, y), np.fmin(x, y)
        rest = np.deg2rad(x), np.degrees(x), np.floor(x), np.abs(x), np.divide(x, y), np.remainder(x, y)
        return *circular, *hyperbolic, *powers, *extremes, *rest, np.isnan(x), np.logical_and(x, y)

    x, y = pairs(dtype([-0.7, 0, 0.4, np.nan]), dtype([1.5, 3]))
    for result, expected in zip(each(f, x, y), f(x, y), strict=True):
        assert result.dtype == expected.dtype
        assert_close(result, expected, dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64])
def test_ufuncs_keep_an_integers_width(each, pairs, dtype):
    def f(a, b):
        bits = np.bitwise_and(a, b), np.bitwise_or(a, b), np.bitwise_xor(a, b), np.invert(a)
        tests = np.greater(a, b), np.less_equal(a, b), np.equal(a, b), np.logical_xor(a, b), np.logical_not(a)
        sums = np.add(a, b), np.subtract(a, b), np.multiply(a, b), np.floor_divide(a, b), np.negative(a)
        return *bits, *tests, *sums, np.left_shift(a, b), np.right_shift(a, b), np.maximum(a, b)

    a, b = pairs(np.array([0, 5, 100, 200]).astype(dtype), dtype([1, 3]))
    for result, expected in zip(each(f, a, b), f(a, b), strict=True):
        assert_array_equal(result, expected, strict=True)


def test_ufuncs_on_complex_numbers(each, pairs):
    def f(a, b):
        powers = np.exp2(a), np.expm1(a), np.log1p(a), np.log2(a), np.sqrt(a), np.arctanh(a)
        return *powers, np.abs(a), np.greater(a, b), np.less_equal(a, b), np.maximum(a, b), np.fmin(a, b)

    a, b = pairs([0.5 + 1j, 0.5 - 2j, -0.25 + 3j])
    assert_close(each(f, a, b), f(a, b), float)


def test_ufuncs_on_booleans(each, pairs):
    def f(a, b):
        return np.add(a, b), np.multiply(a, b), np.maximum(a, b), np.minimum(a, b), np.invert(a), np.abs(a)

    a, b = pairs([False, True])
    assert_array_equal(each(f, a, b), f(a, b), strict=True)


def test_ufuncs_over_arrays_broadcast():
    def k(table, row, out):
        np.sin(table, out[0])
        np.hypot(table, row, out[1])
        np.maximum(row, 1.5, out=out[2])

    table, row = np.arange(6.0).reshape(2, 3), np.arange(3.0)
    out, expected = np.zeros((2, 3, 2, 3))
    cuda.jit(k)[1, 1](table, row, out)
    k(table, row, expected)
    assert_close(out, expected, float)


def test_libdevice(each):
    def f(x):
        d = libdevice
        bits = d.float_as_int(x), d.mulhi(1 << 30, 12), d.popcll(-1), d.byte_perm(0x04030201, 0, 0x0123)
        return (
            d.rsqrt(x),
            d.sinpif(x),
            *d.sincos(x),
            *d.frexp(x),
            *d.remquo(7.0, 2.0),
            d.float2int_ru(x),
            *bits,
        )

    expected = [2, 0.5**0.5, math.sin(0.25), math.cos(0.25), 0.5, -1, -1, 4, 1, 0x3E800000, 3, 64, 0x01020304]
    assert_allclose([result[0] for result in each(f, [0.25])], expected, 1e-7)


def test_every_libdevice_function_has_the_librarys_signature():
    for name, (inputs, _, _) in libdevice._SIGNATURES.items():
        function = getattr(libdevice, name)
        call = lambda arguments: function(*arguments)  # noqa: B023, E731
        module = compile_device(call, [types.Tuple(inputs)], JitOptions()).module
        assert f"__nv_{name}" in module.compile("llvm").text
