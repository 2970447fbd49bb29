"""NVIDIA's library of maths for device code: `libdevice.erfinvf(x)` calls `__nv_erfinvf`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kopt import types
from kopt.cuda.intrinsics import Intrinsic
from kopt.types import Type

# Inputs, then the result, then what comes through pointers. F is both float64 and, with an f after the name,
# float32. A name that ends in _r stands for one with each mode of rounding.
_FAMILIES = {
    "F > F": """acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv exp
        exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb nearbyint normcdf normcdfinv rcbrt
        rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1""",
    "F F > F": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "F F F > F": "fma",
    "F i4 > F": "ldexp powi scalbn",
    "i4 F > F": "jn yn",
    "F > i4": "ilogb",
    "F > i8": "llrint llround",
    "F > F i4": "frexp",
    "F > F F": "modf",
    "F > none F F": "sincos sincospi",
    "F F > F i4": "remquo",
    "f4 > f4": """fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf frcp_r
        frsqrt_rn fsqrt_r saturatef""",
    "f4 f4 > f4": "fadd_r fdiv_r fmul_r fsub_r fast_fdividef fast_powf",
    "f4 f4 f4 > f4": "fmaf_r",
    "f4 > none f4 f4": "fast_sincosf",
    "f4 > i2": "float2half_rn",
    "f4 > i4": "finitef float2int_r float2uint_r float_as_int isinff isnanf signbitf",
    "f4 > i8": "float2ll_r float2ull_r",
    "f8 > f8": "drcp_r dsqrt_r",
    "f8 f8 > f8": "dadd_r ddiv_r dmul_r",
    "f8 f8 f8 > f8": "fma_r",
    "f8 > f4": "double2float_r",
    "f8 > i4": "double2hiint double2int_r double2loint double2uint_r isfinited isinfd isnand signbitd",
    "f8 > i8": "double2ll_r double2ull_r double_as_longlong",
    "i2 > f4": "half2float",
    "i4 > i4": "abs brev clz ffs popc",
    "i4 i4 > i4": "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd",
    "i4 i4 i4 > i4": "byte_perm sad usad",
    "i4 > f4": "int2float_r int_as_float uint2float_r",
    "i4 > f8": "int2double_rn uint2double_rn",
    "i4 i4 > f8": "hiloint2double",
    "i8 > i4": "clzll ffsll popcll",
    "i8 > i8": "brevll llabs",
    "i8 i8 > i8": "llmax llmin mul64hi ullmax ullmin umul64hi",
    "i8 > f4": "ll2float_r ull2float_r",
    "i8 > f8": "ll2double_r longlong_as_double ull2double_r",
}


def _signatures() -> dict[str, tuple[tuple[Type, ...], Type, list[Type]]]:
    signatures = {}
    for family, names in _FAMILIES.items():
        for suffix, real in (("", "f8"), ("f", "f4"))[: 1 + ("F" in family)]:
            sides = family.replace("F", real).split(">")
            inputs, (result, *outputs) = ([getattr(types, name) for name in side.split()] for side in sides)
            for name in names.split():
                for ending in "dnuz" if name.endswith("_r") else [suffix]:
                    signatures[name + ending] = tuple(inputs), result, outputs
    return signatures


_SIGNATURES = _signatures()
__all__ = sorted(_SIGNATURES)
globals().update({name: Intrinsic(f"libdevice.{name}") for name in __all__})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Intrinsic: ...
