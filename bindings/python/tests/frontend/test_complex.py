"""Complex functions, part by part: their accuracy, their special values and the signs of their zeros."""

import cmath
import math
from decimal import Decimal, localcontext
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])

# The manual's bound. `cmath` has an error of its own, which shows only in complex128.
ULPS = 8
CMATH_ULPS = {np.complex64: 0, np.complex128: 3}
NAMES = (
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cos",
    "cosh",
    "exp",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
)


def numbers(dtype, real, imag):
    z = np.empty(np.broadcast(real, imag).shape, dtype)
    z.real, z.imag = real, imag
    return z.ravel()


def specials(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 4, 5.5, limits.max, inf]
    parts = np.array([*sizes, *[-float(size) for size in sizes], nan])
    return numbers(dtype, parts[:, None], parts)


def samples(dtype, count=200, seed=0):
    """Random numbers of every size, and from where the plain formulas fail."""
    random, limits = np.random.default_rng(seed), np.finfo(dtype)

    def sized(low, high):
        return random.choice([-1, 1], count) * 2 ** random.uniform(low, high, count)

    def anywhere():
        return sized(limits.minexp - limits.nmant, limits.maxexp - 0.01)

    def beside(x):
        return x * (1 + sized(-limits.nmant - 2, -1))

    turn, edge = np.exp(1j * sized(-30, 2)), math.log(limits.max)
    regions = [
        (anywhere(), anywhere()),
        (sized(-4, 4), sized(-4, 4)),
        (sized(-60, 60), sized(-60, 60)),
        (sized(-4, 7), anywhere()),
        (turn.real, turn.imag),
        (turn.real - 1, turn.imag),
        (beside(turn.real), turn.imag),
        (beside(sized(0, 0)), anywhere()),
        (beside(sized(0, 0)), sized(-60, 0)),
        (sized(0, 0), anywhere()),
        (beside(sized(0, 0) * math.pi / 2), sized(-60, 0)),
        (sized(0, 0) * edge + sized(-4, 2), sized(-4, 4)),
        (sized(0, 1.1) * edge, sized(limits.minexp - limits.nmant, 0)),
        (sized(-4, 10), sized(limits.minexp - limits.nmant, limits.minexp + 4)),
    ]
    return np.concatenate([numbers(dtype, *parts) for x, y in regions for parts in ((x, y), (y, x))])


def assert_parts(results, expected, inputs, ulps):
    """A zero, an infinity and a NaN must be the same; other parts must be near."""
    with np.errstate(all="ignore"):
        expected = np.array(expected).astype(results.dtype)
        for got, want in (results.real, expected.real), (results.imag, expected.imag):
            is_near = abs(got - want) <= ulps * np.spacing(abs(want) / 2) * 2
            is_right = ((got == want) | is_near) & (np.signbit(got) == np.signbit(want))
            wrong = np.flatnonzero(~(is_right | (np.isnan(got) & np.isnan(want))))
            assert not wrong.size, [(inputs[at], results[at], expected[at]) for at in wrong[:5]]


def annex_g(name, z):
    """What `cmath` gives. Where it raises, the host's C library says what Annex G wants."""
    try:
        return getattr(cmath, name)(z)
    except (ValueError, OverflowError):
        with np.errstate(all="ignore"):
            w = complex(getattr(np, "arc" + name[1:] if name[0] == "a" else name)(z))
    if not cmath.isnan(w):
        return w
    # Beside a NaN the sign is open. kopt's is that of the same function at a NaN, which `cmath` gives.
    if name in ("cos", "sin", "tan"):
        return getattr(cmath, name)(complex(nan, z.imag))
    return getattr(cmath, name)(complex(z.real, nan))


@pytest.mark.parametrize("name", NAMES)
def test_functions_match_cmath(each, dtype, name):
    function, z = getattr(cmath, name), np.concatenate([specials(dtype), samples(dtype)])
    # C23 changed these from C11's NaNs, and Python 3.14 follows it.
    if name in ("acosh", "tanh", "tan"):
        zero, other = (z.imag, z.real) if name == "tan" else (z.real, z.imag)
        z = z[(zero != 0) | np.isfinite(other)]
    expected = [annex_g(name, number) for number in z.tolist()]
    assert_parts(each(lambda z: function(z), z), expected, z, ULPS + CMATH_ULPS[dtype])


def log_modulus(x, y):
    """Exactly, since `cmath.log` loses digits near the unit circle."""
    square = x * x + y * y
    if abs(square - 1) < 0.5:
        return math.log1p(square - 1) / 2
    with localcontext(prec=30):
        return float((Decimal(square.numerator) / square.denominator).ln() / 2)


def test_logarithms(each, dtype):
    z = samples(dtype, 40)
    z = z[z != -1]
    log, log1p, log2, log10 = each(lambda z: (cmath.log(z), np.log1p(z), np.log2(z), np.log10(z)), z)
    parts = [(Fraction(number.real), number.imag) for number in z.tolist()]
    for results, shift, base in (log, 0, math.e), (log1p, 1, math.e), (log2, 0, 2), (log10, 0, 10):
        real = np.array([log_modulus(x + shift, Fraction(y)) for x, y in parts])
        imag = np.array([math.atan2(y, x + shift) for x, y in parts])
        assert_parts(results, numbers(dtype, real / math.log(base), imag / math.log(base)), z, ULPS)


def test_special_values_of_the_logarithm(each, dtype):
    z = specials(dtype)
    assert_parts(each(lambda z: cmath.log(z), z), [annex_g("log", number) for number in z.tolist()], z, ULPS)


def test_logarithm_to_a_base(each, dtype):
    z, base = dtype([8, 1e30 + 1j, -3 + 1e-20j]), dtype([2, 10, 1j])
    results = each(lambda z, base: cmath.log(z, base), z, base)
    assert results.dtype == dtype
    assert_parts(results, list(map(cmath.log, z.tolist(), base.tolist())), z, ULPS)


def test_polar_coordinates(each, dtype):
    z = np.concatenate([specials(dtype), samples(dtype, 40)])
    expected = [complex(math.hypot(w.real, w.imag), math.atan2(w.imag, w.real)) for w in z.tolist()]
    assert_parts(each(lambda z: complex(*cmath.polar(z)), z), expected, z, ULPS)
    # `cmath.rect` raises for an infinite angle, which is as good as a NaN.
    expected = [cmath.rect(w.real, nan if math.isinf(w.imag) else w.imag) for w in z.tolist()]
    assert_parts(each(lambda z: cmath.rect(z.real, z.imag), z), expected, z, ULPS)


def test_expm1_and_exp2_keep_small_parts(each, dtype):
    z = dtype([1e-20 + 1e-30j, 1e-10j, complex(-inf, 1), complex(inf, 0)])
    assert_parts(each(lambda z: np.expm1(z), z), [z[0], -5e-21 + 1e-10j, -1, inf], z, ULPS)
    z = dtype([100, 100 + 2**-100 * 1j, 2**20 * 1j, complex(-inf, inf)])
    with localcontext(prec=40):
        angle = 2**20 * Decimal(2).ln()
        turn = cmath.rect(1, float(angle)) * cmath.rect(1, float(angle - Decimal(float(angle))))
    assert_parts(each(lambda z: np.exp2(z), z), [2.0**100, complex(2**100, math.log(2)), turn, 0], z, ULPS)


def exact_quotient(z, w):
    a, b, c, d = map(Fraction, (z.real, z.imag, w.real, w.imag))
    parts = [part / (c * c + d * d) for part in (a * c + b * d, b * c - a * d)]
    return complex(*[float(part) if abs(part) < 2**1024 else inf if part > 0 else -inf for part in parts])


def test_each_part_of_a_quotient_is_accurate(each, dtype):
    z, w = samples(dtype, 40), samples(dtype, 40, seed=1)
    # A rounded multiple of the divisor makes one part cancel.
    z, w = np.concatenate([z, z, w * dtype(0.7)]), np.concatenate([w, w[::-1], w])
    expected = np.array([exact_quotient(*pair) for pair in zip(z.tolist(), w.tolist(), strict=True)])
    with np.errstate(over="ignore"):
        # Adding 0 drops the signs of zeros, which fractions do not have.
        assert_parts(each(lambda z, w: z / w, z, w) + 0, expected.astype(dtype) + 0, np.c_[z, w], ULPS)


def test_simple_quotients_are_pythons(each, pairs, dtype):
    z, w = pairs(dtype([0, 1, -3, 2j, 1 + 1j, -1 + 1j, -2 - 2j]), dtype([1, -4, 2j, -1j, 1 - 1j, -2 - 2j]))
    expected = [a / b for a, b in zip(z.tolist(), w.tolist(), strict=True)]
    assert_parts(each(lambda z, w: z / w, z, w), expected, np.c_[z, w], 0)


def test_quotients_of_infinities_and_zeros(each, dtype):
    rows = [
        (1 - 2j, 0, complex(inf, -inf)),
        (complex(inf, inf), 1j, complex(inf, -inf)),
        (1 + 2j, complex(inf, inf), 0),
        (0, 0, complex(nan, nan)),
        (inf, inf, complex(nan, nan)),
    ]
    z, w, expected = np.array(rows, dtype).T
    assert_parts(each(lambda z, w: z / w, z, w), expected, rows, 0)


def test_powers(each, dtype):
    limits = np.finfo(dtype)
    huge, root = float(limits.max), 2.0 ** (limits.maxexp // 2 + 2)
    rows = [
        (1 + 1j, 2, 2j),
        (1 + 1j, -2, -0.5j + 0),
        (0, 0, 1),
        (nan, 0, 1),
        (0, 2.5, 0),
        (inf, 0.5, inf),
        (2, nan, complex(nan, nan)),
        (huge, 0.5, math.sqrt(huge)),
        (4 + 2**-80 * 1j, 0.5, 2 + 2**-82 * 1j),
        (1j, 1j, math.exp(-math.pi / 2)),
        (complex(root, root / 2), -2, complex(0.48 / root / root, -0.64 / root / root)),
    ]
    z, w, expected = np.array(rows, dtype).T
    assert_parts(each(lambda z, w: z**w, z, w), expected, rows, ULPS)


def test_inverse_functions_do_not_cancel(each, dtype):
    def f(z, w):
        return cmath.log(cmath.exp(z)), (z - w) + w

    log, difference = each(f, dtype([1 + 4j]), dtype([1e30]))
    assert_parts(log, [complex(1, 4 - 2 * math.pi)], log, ULPS)
    assert difference == 4j


def test_fastmath_is_near(each, dtype):
    def f(z):
        return cmath.exp(z), cmath.log(z), cmath.tan(z), cmath.asin(z), cmath.sqrt(z), (z + 1) / z, z**z

    z = dtype([0.5 + 0.25j, -1.5 + 2j])
    np.testing.assert_allclose(np.transpose(each(f, z, fastmath=True)), [f(w) for w in z.tolist()], 1e-4)
