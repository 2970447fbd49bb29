"""Host functions, called with arrays."""

import numpy as np
import pytest

import kopt

SOURCE = """
!line = memref<?xf32, strided<[?], offset: ?>>

// Returns a * x, and the first element of x, which it then clears.
func.func @scale(%a: f32, %x: !line) -> (memref<?xf32>, f32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = memref.dim %x, %zero : !line
  %y = memref.alloc(%n) : memref<?xf32>
  gpu.launch blocks(%i, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    %v = memref.load %x[%i] : !line
    %w = arith.mulf %a, %v : f32
    memref.store %w, %y[%i] : memref<?xf32>
    gpu.terminator
  }
  %first = memref.load %x[%zero] : !line
  %nothing = arith.constant 0.0 : f32
  memref.store %nothing, %x[%zero] : !line
  return %y, %first : memref<?xf32>, f32
}

func.func @numbers(%b: i1, %i: i8, %h: f16, %z: complex<f32>, %v: vector<3xi16>)
    -> (i1, i8, f16, complex<f32>, vector<3xi16>) {
  return %b, %i, %h, %z, %v : i1, i8, f16, complex<f32>, vector<3xi16>
}

func.func @same(%x: !line) -> !line {
  return %x : !line
}
"""


def function(device, name, **options):
    return device.load(kopt.Module.parse(SOURCE), kopt.Options(**options)).function(name)


def test_a_function_takes_a_strided_array_and_returns_a_new_one(device):
    x = np.float32([1, 2, 3, 4, 5])
    y, first = function(device, "scale")(10, x[::-2])
    assert (y.to_numpy().tolist(), first) == ([50, 30, 10], 5)
    assert x.tolist() == [1, 2, 3, 4, 0]


def test_numbers_come_back_as_they_went(device):
    numbers = (True, -3, 0.5, 1 - 2j, (1, -2, 3))
    assert function(device, "numbers")(*numbers) == numbers


def test_a_result_keeps_the_argument_that_it_is(device):
    same = function(device, "same")(np.arange(1 << 20, dtype=np.float32))
    assert same.to_numpy()[-1] == (1 << 20) - 1


def test_an_empty_array_passes_through(device):
    assert function(device, "same")(np.zeros(0, np.float32)).shape == (0,)


def test_the_last_calls_remarks_are_kept(cpu):
    scale = function(cpu, "scale", opt_level=3, remarks=True)
    scale(2, np.ones(4096, np.float32))
    assert any("reshaped the block" in remark.message for remark in scale.diagnostics)


def test_refusals_name_the_function(cpu):
    with pytest.raises(kopt.InvalidError, match="cannot call 'scale': it takes 2 arguments, not 1"):
        function(cpu, "scale")(1)
    with pytest.raises(kopt.CompileError, match="no host function is named 'main'; the module has 'scale'"):
        function(cpu, "main")
