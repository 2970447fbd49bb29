"""CUDA C++, through clang."""

import os
import shutil

import numpy as np
import pytest

import kopt
from kopt import CompileError, FaultError, Module, Options

HAS_CLANG = os.environ.get("KOPT_CLANG") or shutil.which("clang-22") or shutil.which("clang")
pytestmark = pytest.mark.skipif(not HAS_CLANG, reason="needs clang")

SOURCE = """#include <point.h>
__constant__ float weight;
__global__ void lengths(const Point *points, float *out) {
  Point p = points[threadIdx.x];
  out[threadIdx.x] = weight * sqrtf(p.x * p.x + p.y * p.y) + BIAS;
}
"""


@pytest.fixture
def module(tmp_path):
    (tmp_path / "point.h").write_text("struct Point { float x, y; };")
    return Module.parse_cuda(SOURCE, "lengths.cu", includes=[tmp_path], defines=["BIAS=1"])


@pytest.mark.parametrize("level", [1, 3])
def test_a_kernel_sees_its_headers_macros_and_variables(device, module, level):
    program, out = device.load(module, Options(opt_level=level)), np.zeros(2, "f")
    program.variable("weight").write(np.float32([2]))
    program.kernel("lengths").launch(1, 2, np.float32([[3, 4], [5, 12]]), out)
    assert out.tolist() == [11, 27]


def test_an_overrun_is_at_its_line(cpu, module):
    kernel = cpu.load(module, Options(check=True)).kernel("lengths")
    with pytest.raises(FaultError, match=r"lengths\.cu:5:"):
        kernel.launch(1, 2, np.zeros((2, 2), "f"), np.zeros(1, "f"))


def test_an_error_is_at_its_line():
    with pytest.raises(CompileError, match=r"k\.cu:2:.*undeclared"):
        Module.parse("\n__global__ void k() { missing(); }", "k.cu")


def test_it_is_raised_for_a_pass(cpu):
    def sevens_to_eights(module):
        for op in module.walk("arith.constant"):
            if op.attribute("value").value == 7:
                op.set_attribute("value", "8 : i32")

    source = 'extern "C" __global__ void k(int *y) { y[threadIdx.x] = 7; }'
    options, y = kopt.Options(passes=[("kernel", sevens_to_eights)]), np.zeros(2, "i")
    module = kopt.Module.parse(source, "k.cu")
    cpu.load(module, options).kernel("k").launch(1, 2, y)
    assert [*y] == [8, 8]
    assert module.compile("ptx", options).text != module.compile("ptx").text
