"""bfloat16 and the floats of 8 bits, against ml_dtypes."""

import math
import operator

import numpy as np
import pytest

from kopt import cuda, types
from kopt.cuda import bf16, float8

ml_dtypes = pytest.importorskip("ml_dtypes")

NUMBERS = [-math.inf, -300, -1.5, -0.0, 0.001, 0.3, 1, 2.5, 7, math.nan]


def run(function, dtype, *columns):
    @cuda.jit
    def k(out, a, b):
        for i in range(len(out)):
            out[i] = function(a[i], b[i]) if len(columns) == 2 else function(a[i])

    k[1, 1](out := np.zeros(len(columns[0]), dtype), columns[0], columns[-1])
    return out


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_arithmetic_rounds_to_the_type(pairs, name):
    a, b = (each.astype(getattr(ml_dtypes, name)) for each in pairs(NUMBERS))
    for function in (operator.add, operator.mul, operator.truediv, operator.lt, np.maximum):
        with np.errstate(all="ignore"):
            expected = function(a, b).astype(np.float32)
        np.testing.assert_array_equal(run(function, np.float32, a, b), expected)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_casts(name):
    dtype, numbers = getattr(ml_dtypes, name), np.float32(NUMBERS)
    for column in (numbers, np.int64([-3, 0, 257]), np.uint8([0, 200])):
        result = run(getattr(types, name), dtype, column)
        np.testing.assert_array_equal(result.astype(np.float32), column.astype(dtype).astype(np.float32))


@pytest.mark.parametrize(
    ("mode", "rounded", "whole"),
    [
        ("rn", [256, -260, 2**60], [2, -2, 32767, 0]),
        ("rz", [256, -258, 2**60], [2, -1, 32767, 0]),
        ("rd", [256, -260, 2**60], [2, -2, 32767, 0]),
        ("ru", [258, -258, 2**60 + 2**53], [3, -1, 32767, 0]),
    ],
)
def test_directed_rounding(mode, rounded, whole):
    to, back = (getattr(bf16, f"{name}_{mode}") for name in ("int64_to_bfloat16", "bfloat16_to_int16"))
    assert run(to, np.float64, np.int64([257, -259, 2**60 + 1])).tolist() == rounded
    assert run(back, np.int64, np.array([2.5, -1.5, 1e9, math.nan], ml_dtypes.bfloat16)).tolist() == whole


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (float8.fp8_e4m3, [-448, 0, 3, 448, 448, math.nan]),
        (float8.fp8_e5m2, [-57344, 0, 3, 512, 57344, math.nan]),
        (float8.fp8_e8m0, [2.0**127, 2.0**-127, 4, 512, 2.0**30, math.nan]),
    ],
)
def test_cudas_conversions_saturate(function, expected):
    np.testing.assert_array_equal(
        run(function, np.float64, np.array([-math.inf, 0, 3, 512, 1e9, math.nan])), expected
    )
