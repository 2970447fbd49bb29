"""Writes numba_types.txt: the type that numba-cuda gives each expression, for each type of its operands.

It needs numba-cuda but no GPU, and takes some minutes. In the table, `-` is what numba-cuda refuses.
"""

import cmath
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np

TABLE = Path(__file__).with_name("numba_types.txt")
TYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]

BINARY = """
    a + b; a * b; a / b; a // b; a % b; a ** b; a << b; a >> b; a & b; a < b; a == b; a or b; a if a else b
    min(a, b); divmod(a, b); math.pow(a, b); math.atan2(a, b); math.hypot(a, b); math.copysign(a, b)
    math.fmod(a, b); np.arctan2(a, b); np.maximum(a, b); last(range(a, b))
"""
UNARY = """
    -a; +a; ~a; not a; a - a; a | a; a ^ a; a + 1; 0.5 * a; a + 1j; a + True; a ** 2; a ** -1; a ** 2.0
    2 ** a
    a // 2; a % 2; a >> 1; 1 << a; a if a else 0; max(a, 0); max(a, a, a); a.real; a.imag; a.conjugate()
    abs(a); int(a); float(a); bool(a); complex(a); complex(a, a); round(a); round(a, 2); pow(a, a)
    last(range(a)); last(range(0, a)); last(range(a, a, a)); total(a); np.float32(a); np.uint8(a)
    math.sqrt(a); math.exp(a); math.exp2(a); math.expm1(a); math.log(a); math.log2(a); math.log10(a)
    math.log1p(a); math.sin(a); math.cos(a); math.tan(a); math.tanh(a); math.asinh(a); math.erf(a)
    math.gamma(a); math.lgamma(a); math.floor(a); math.ceil(a); math.trunc(a); math.fabs(a); math.degrees(a)
    math.isnan(a); math.isfinite(a); math.frexp(a); math.modf(a); math.ldexp(a, 2); math.remainder(a, a)
    math.nextafter(a, a); math.pow(a, 2); cmath.exp(a); cmath.sqrt(a); cmath.acos(a); cmath.sinh(a)
    cmath.log(a, a); cmath.log10(a); cmath.isnan(a); cmath.phase(a); cmath.polar(a); cmath.rect(a, a)
    np.sin(a); np.arctanh(a); np.log2(a); np.deg2rad(a); np.hypot(a, a); np.invert(a); np.left_shift(a, a)
    np.bitwise_and(a, a); np.logical_xor(a, a); np.greater(a, a); np.fmin(a, a); np.isnan(a); np.divide(a, a)
    cuda.popc(a); cuda.brev(a); cuda.clz(a); cuda.ffs(a); cuda.cbrt(a); cuda.fma(a, a, a)
    cuda.selp(True, a, a)
    cuda.shfl_sync(-1, a, 0); cuda.match_any_sync(-1, a); cuda.match_all_sync(-1, a); cuda.ballot_sync(-1, a)
    cuda.any_sync(-1, a); cuda.syncthreads_count(a); cuda.syncthreads_or(a); cuda.fp16.hadd(a, a)
    cuda.fp16.hlt(a, a); cuda.libdevice.fast_sinf(a); cuda.libdevice.sincos(a); cuda.libdevice.frexpf(a)
    cuda.threadIdx.x; cuda.laneid; cuda.grid(1); cuda.gridsize(2); cuda.activemask(); cuda.lanemask_lt()
"""


def define(expression, cuda):
    """A function of `a`, and of `b` if it is binary, that returns the expression."""
    parameters = "a, b" if expression in split(BINARY) else "a"
    body = f"return {expression}"
    if expression.startswith("last("):
        body = f"for i in {expression[5:-1]}: pass\n    return i"
    elif expression == "total(a)":
        body = "total = 0\n    for _ in range(3): total += a\n    return total"
    source = f"def f({parameters}):\n    {body}\n"
    scope = {"cuda": cuda, "np": np, "math": math, "cmath": cmath}
    exec(compile(source, f"<{expression}>", "exec"), scope)
    return scope["f"], source


def split(expressions):
    return [each.strip() for line in expressions.strip().splitlines() for each in line.split(";")]


def spell(ty):
    if hasattr(ty, "types"):
        return ",".join(map(spell, ty.types))
    return np.dtype(str(getattr(ty, "literal_type", ty))).str[1:]


def main():
    if not hasattr(np, "row_stack"):  # numba-cuda 0.30 names it, and NumPy 2.5 has dropped it.
        np.row_stack = np.vstack
    import numba_cuda
    from numba import cuda
    from numba.cuda import libdevice, types  # noqa: F401

    # It asks for the GPU's compute capability whenever one function calls another.
    cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))

    def result(function, *operands):
        signature = tuple(getattr(types, name) for name in operands)
        try:
            return spell(cuda.compile_ptx(function, signature, device=True, cc=(9, 0))[1])
        except Exception:
            return "-"

    rows = [f"# From numba-cuda {numba_cuda.__version__}. The last operand, by column: {' '.join(TYPES)}"]
    for expression in split(UNARY) + split(BINARY):
        function, _ = define(expression, cuda)
        for first in [[name] for name in TYPES] if expression in split(BINARY) else [[]]:
            results = " ".join(result(function, *first, last) for last in TYPES)
            rows.append(f"{expression}; {''.join(first)}; {results}")
    TABLE.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
