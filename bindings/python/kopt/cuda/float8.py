"""CUDA's conversions to floats of 8 bits, under Numba's names. Unlike a cast, they can saturate.

`e8m0` is a power of two without a sign, which serves as a scale. The `cvt_` functions give bits in a `uint8`.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from kopt.cuda.extending import register_jitable
from kopt.types import bfloat16, float8_e4m3fn, float8_e5m2, float32, float64, uint8, uint16

# `cudaRoundPosInf`. The only other rounding to e8m0 is towards zero.
_UPWARDS = 2


class saturation_t(IntEnum):
    NOSAT = 0
    SATFINITE = 1


class fp8_interpretation_t(IntEnum):
    E4M3 = 0
    E5M2 = 1


class bfloat16_raw(NamedTuple):
    """The bits of a `bfloat16`."""

    x: Any


@register_jitable
def _clamped(x: Any, most: float) -> Any:
    """Exact, so that a cast of it rounds only once."""
    return np.minimum(np.maximum(float64(x), -most), most)


@register_jitable
def fp8_e4m3(x: Any) -> Any:
    return float8_e4m3fn(_clamped(x, 448.0))


@register_jitable
def fp8_e5m2(x: Any) -> Any:
    return float8_e5m2(_clamped(x, 57344.0))


@register_jitable
def fp8_e8m0(x: Any) -> Any:
    """The power of two at or above the magnitude, as a `float32`."""
    return float32(
        cvt_e8m0_to_bf16raw(cvt_double_to_e8m0(x, saturation_t.SATFINITE, _UPWARDS)).x.view(bfloat16)
    )


@register_jitable
def cvt_double_to_fp8(x: Any, saturate: int, kind: int) -> Any:
    if kind == fp8_interpretation_t.E4M3:
        return (fp8_e4m3(x) if saturate else float8_e4m3fn(x)).view(uint8)
    return (fp8_e5m2(x) if saturate else float8_e5m2(x)).view(uint8)


@register_jitable
def cvt_float_to_fp8(x: Any, saturate: int, kind: int) -> Any:
    return cvt_double_to_fp8(float32(x), saturate, kind)


@register_jitable
def cvt_bfloat16raw_to_fp8(raw: Any, saturate: int, kind: int) -> Any:
    return cvt_float_to_fp8(uint16(raw.x).view(bfloat16), saturate, kind)


@register_jitable
def cvt_double_to_e8m0(x: Any, saturate: int, rounding: int) -> Any:
    if math.isnan(x):
        return uint8(255)
    fraction, exponent = math.frexp(min(max(abs(float64(x)), 2.0**-127), 2.0**128))
    bits = exponent + 126 + (rounding == _UPWARDS and fraction > 0.5)
    return uint8(min(bits, 254 if saturate else 255))


@register_jitable
def cvt_float_to_e8m0(x: Any, saturate: int, rounding: int) -> Any:
    return cvt_double_to_e8m0(float32(x), saturate, rounding)


@register_jitable
def cvt_bfloat16raw_to_e8m0(raw: Any, saturate: int, rounding: int) -> Any:
    return cvt_float_to_e8m0(uint16(raw.x).view(bfloat16), saturate, rounding)


@register_jitable
def cvt_e8m0_to_bf16raw(bits: Any) -> Any:
    """The least is subnormal there, and the last is a NaN."""
    return bfloat16_raw(uint16(0x7FFF if bits == 255 else max(bits << 7, 0x40)))
