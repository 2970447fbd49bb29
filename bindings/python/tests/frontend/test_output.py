"""The shape of the IR, which decides what the optimiser can do."""

import re

import numpy as np

from kopt import cuda, types
from kopt.cuda.compiler import JitOptions, compile_kernel


def ops(function, *args):
    module = compile_kernel(function, args or [types.float32[::1]], JitOptions()).module
    return set(re.findall(r"\b[a-z]+\.[a-z_]+\b", module.compile("gpu").text))


def is_structured(found):
    return not any(op.startswith("cf.") or op in ("scf.execute_region", "memref.alloca") for op in found)


def test_guards_are_not_jumps():
    @cuda.jit(device=True)
    def clamp(x):
        if x < 0:
            return np.float32(0)
        if x > 1:
            return np.float32(1)
        return x

    def k(a):
        i = cuda.grid(1)
        if i >= len(a):
            return
        for j in range(i):
            if j % 2:
                continue
            a[i] += clamp(a[j])

    found = ops(k)
    assert {"scf.if", "scf.for"} <= found
    assert is_structured(found)


def test_an_index_that_cannot_be_negative_is_not_wrapped():
    def k(a):
        i = cuda.grid(1)
        if 0 < i < len(a) - 1:
            a[i] = a[i - 1] + a[i + 1]
        step = cuda.blockDim.x // 2
        while step > 0:
            a[step - 1] += a[i % step + step]
            step //= 2
        while i < len(a):
            a[i] = 0
            i += cuda.gridsize(1)

    def wraps(a):
        a[cuda.grid(1) - 1] = 0

    assert not {"arith.select", "arith.floordivsi", "arith.remsi"} & ops(k)
    assert "arith.select" in ops(wraps)


def test_a_copy_to_a_local_array_takes_no_address():
    def k(a):
        own = cuda.local.array(4, np.float32)
        own[:] = a[:4]
        a[4:8] = own

    assert "llvm.ptrtoint" not in ops(k)
