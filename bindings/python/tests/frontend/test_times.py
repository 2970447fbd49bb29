"""`datetime64`, `timedelta64` and strings in kernels, against NumPy."""

import operator

import numpy as np
import pytest

from kopt import cuda

COUNTS = [-(2**63), -4801, -25, -1, 0, 1, 2, 59, 361, 4800]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]


def check(each, function, *columns):
    with np.errstate(all="ignore"):
        expected = function(*columns)
    result = each(lambda *row: function(*row), *columns)
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("first", "second", "functions"),
    [
        ("M8[D]", "M8[h]", [operator.sub, np.maximum, *COMPARISONS]),
        ("M8[M]", "M8[s]", [operator.sub, operator.lt]),
        ("M8[Y]", "m8[W]", [operator.add, operator.sub]),
        ("m8[Y]", "M8[M]", [operator.add]),
        ("m8[s]", "m8[10ms]", [operator.add, operator.truediv, operator.floordiv, operator.mod, np.minimum]),
        ("m8[s]", "i4", [operator.mul, operator.truediv, operator.floordiv, operator.add]),
        ("m8[s]", "f8", [operator.mul, operator.truediv]),
    ],
)
def test_arithmetic(each, pairs, first, second, functions):
    a, b = pairs(COUNTS)
    b = b / 7 if second == "f8" else b
    for function in functions:
        check(each, function, a.astype(first), b.astype(second))


def test_one_operand(each):
    for function in (operator.neg, abs, np.isnat):
        check(each, function, np.array(COUNTS, "m8[m]"))


@pytest.mark.parametrize(
    ("source", "target"), [("M8[D]", "M8[M]"), ("M8[h]", "M8[Y]"), ("M8[M]", "M8[D]"), ("m8[ms]", "m8[s]")]
)
def test_a_store_converts_units(source, target):
    @cuda.jit
    def k(a, out):
        out[:] = a

    a = np.array([*COUNTS, *range(-800, 800), *range(-150_000, 150_000, 29)], source)
    k[1, 1](a, out := np.zeros(len(a), target))
    np.testing.assert_array_equal(out, a.astype(target))


def test_constants(each):
    start = np.datetime64("2020-02-28")
    result = each(lambda n: start + np.timedelta64(n, "D") + np.timedelta64(1, "h"), np.arange(3))
    assert [str(each) for each in result] == ["2020-02-28T01", "2020-02-29T01", "2020-03-01T01"]


@pytest.mark.parametrize("kind", "SU")
def test_strings(each, pairs, kind):
    a, b = pairs(["", "a", "ab", "abc", "b", "a\0c"])
    a, b = a.astype(f"{kind}3"), b.astype(f"{kind}2")
    for function in COMPARISONS:
        check(each, function, a, b)
    literal = a[2].item()
    assert each(lambda s: len(s), a).tolist() == [len(s) for s in a]
    assert each(lambda s: s == literal or not s, a).tolist() == [s in (literal, literal[:0]) for s in a]
    assert each(lambda s: s[-1], a[a != a[0]]).tolist() == [s[-1] for s in a if s]
