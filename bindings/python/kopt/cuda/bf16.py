"""CUDA's functions on `bfloat16`, under Numba's names. Operators, casts and `math` work on the type too.

A conversion's name ends with its rounding: to nearest (`rn`), towards zero (`rz`), down (`rd`) or up (`ru`).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kopt import types
from kopt.cuda import libdevice
from kopt.cuda.extending import register_jitable
from kopt.cuda.intrinsics import Intrinsic, fp16
from kopt.types import bfloat16, float32, int16, uint16

_SAME_AS_FP16 = [name for name in vars(fp16) if name.startswith("h")]
_native = Intrinsic("bf16", " ".join(_SAME_AS_FP16))
globals().update({name: getattr(_native, name) for name in _SAME_AS_FP16})
hadd_rn, hsub_rn, hmul_rn = _native.hadd, _native.hsub, _native.hmul
nv_bfloat16 = float32_to_bfloat16 = float64_to_bfloat16 = bfloat16
bfloat16_to_float32 = float32


@register_jitable
def _saturated(x: Any) -> Any:
    return min(x, bfloat16(1)) if x > 0 else bfloat16(0)


@register_jitable
def _rounded(x: Any, direction: int) -> Any:
    """A float32 towards zero, or if `direction` is not 0 towards the infinity of its sign."""
    bits = float32(x).view(types.uint32)
    is_away = bits & 0xFFFF != 0 and x * direction > 0
    return bfloat16(x) if math.isnan(x) else uint16((bits >> 16) + is_away).view(bfloat16)


def _from_integer(ty: types.Integer, mode: str) -> Callable[..., Any]:
    """Two roundings in one direction are one."""
    to_float = getattr(libdevice, f"{'ll' if ty.signed else 'ull'}2float_{mode}")
    direction = _DIRECTIONS.get(mode)
    return lambda n: bfloat16(ty(n)) if direction is None else _rounded(to_float(ty(n)), direction)


def _to_integer(ty: types.Integer, mode: str) -> Callable[..., Any]:
    """It saturates."""
    whole = getattr(libdevice, {"rn": "rintf", "rz": "truncf", "rd": "floorf", "ru": "ceilf"}[mode])
    low, high = np.float32(ty.minval), np.float32(ty.maxval)
    return lambda x: ty(0) if x != x else ty(min(max(whole(float32(x)), low), high))


def _from_float(mode: str) -> Callable[..., Any]:
    direction = _DIRECTIONS.get(mode)
    return lambda x: bfloat16(float32(x)) if direction is None else _rounded(float32(x), direction)


_DIRECTIONS = {"rz": 0, "rd": -1, "ru": 1}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "hadd_sat": lambda a, b: _saturated(_native.hadd(a, b)),
    "hsub_sat": lambda a, b: _saturated(_native.hsub(a, b)),
    "hmul_sat": lambda a, b: _saturated(_native.hmul(a, b)),
    "hfma_sat": lambda a, b, c: _saturated(_native.hfma(a, b, c)),
    "hfma_relu": lambda a, b, c: np.maximum(_native.hfma(a, b, c), bfloat16(0)),
    "hmax_nan": lambda a, b: np.maximum(bfloat16(a), bfloat16(b)),
    "hmin_nan": lambda a, b: np.minimum(bfloat16(a), bfloat16(b)),
    "hisnan": lambda x: math.isnan(x),
    "hisinf": lambda x: types.int32(math.copysign(math.isinf(x), x)),
    "hequ": lambda a, b: not (a < b or a > b),
    "hneu": lambda a, b: a != b,
    "hgeu": lambda a, b: not a < b,
    "hgtu": lambda a, b: not a <= b,
    "hleu": lambda a, b: not a > b,
    "hltu": lambda a, b: not a >= b,
    "htanh": lambda x: math.tanh(bfloat16(x)),
    "htanh_approx": lambda x: math.tanh(bfloat16(x)),
    "bfloat16_as_int16": lambda x: bfloat16(x).view(int16),
    "bfloat16_as_uint16": lambda x: bfloat16(x).view(uint16),
    "int16_as_bfloat16": lambda n: int16(n).view(bfloat16),
    "uint16_as_bfloat16": lambda n: uint16(n).view(bfloat16),
}
for _mode in ("rn", *_DIRECTIONS):
    _FUNCTIONS[f"float32_to_bfloat16_{_mode}"] = _from_float(_mode)
    for _ty in (types.from_dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)):
        _FUNCTIONS[f"{_ty}_to_bfloat16_{_mode}"] = _from_integer(_ty, _mode)
        _FUNCTIONS[f"bfloat16_to_{_ty}_{_mode}"] = _to_integer(_ty, _mode)
for _name, _function in _FUNCTIONS.items():
    _function.__name__ = _function.__qualname__ = _name
    globals()[_name] = register_jitable(_function)
