"""Bundles: compiled once, and then only loaded."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

import kopt

SOURCE = """
memref.global "private" @calls : memref<1xi32> = dense<0>
kernel.func @shift(%to: memref<?xi32>, %from: memref<?xi32>, %by: i32) {
  %i = kernel.global_id x
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi sge, %by, %zero : i32
  kernel.assert %ok, "it shifts up" loc("frontend.py":7:3)
  %old = memref.load %from[%i] : memref<?xi32>
  %new = arith.addi %old, %by : i32
  memref.store %new, %to[%i] : memref<?xi32>
  %first = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %calls = memref.get_global @calls : memref<1xi32>
  %before = kernel.atomic add %one, %calls[%first] : memref<1xi32>
  kernel.return
}
kernel.func @count(%to: memref<1xi32>) {
  %calls = memref.get_global @calls : memref<1xi32>
  memref.copy %calls, %to : memref<1xi32> to memref<1xi32>
  kernel.return
}
"""


def target(device):
    return device.properties.arch or "cpu"


def shift(n, by=1):
    return n // 64, 64, np.zeros(n, "i"), np.arange(n, dtype="i"), by


def bundle(targets, *launches, **options):
    launches = [("shift", *launch) for launch in launches]
    artifact = kopt.Module.parse(SOURCE).bundle(targets, launches, kopt.Options(**options))
    assert not artifact.diagnostics
    return artifact.data


def test_each_launch_gets_the_first_variant_that_holds(device):
    data = bundle(["sm_75", target(device)], shift(256), shift(1024), shift(256))
    program = device.load(kopt.Module.parse(data))
    kernel, total = program.kernel("shift"), 0
    for n, by, variant in [(1024, 1, 1), (256, 1, 0), (512, 1, 2), (2048, 1, None), (256, 2, None)]:
        launch = shift(n, by)
        assert kernel.prepare(*launch).variant == variant
        kernel.launch(*launch)
        np.testing.assert_array_equal(launch[2], np.arange(n) + by)
        total += n
    # The variants and the general kernels have one instance of the variable.
    program.kernel("count").launch(1, 1, calls := np.zeros(1, "i"))
    assert calls[0] == total


def test_arrays_that_overlap_get_the_general_kernel(device):
    kernel = device.load(kopt.Module.parse(bundle([target(device)], shift(256)))).kernel("shift")
    x = np.zeros(256, "i")
    assert kernel.prepare(4, 64, x, x, 1).variant is None


@pytest.mark.parametrize(("by", "variant"), [(-1, 0), (-2, None)])
def test_a_fault_is_reported_at_its_line(device, by, variant):
    kernel = device.load(kopt.Module.parse(bundle([target(device)], shift(64, -1)))).kernel("shift")
    assert kernel.prepare(*shift(64, by)).variant == variant
    with pytest.raises(kopt.FaultError, match=r"frontend\.py:7:3: error: assertion failed: it shifts up"):
        kernel.launch(*shift(64, by))


def test_checks_are_made_with_the_bundle(device):
    kernel = device.load(kopt.Module.parse(bundle([target(device)], check=True))).kernel("shift")
    with pytest.raises(kopt.FaultError, match="out of bounds"):
        kernel.launch(2, *shift(64)[1:])


def test_it_needs_no_compiler(device, tmp_path):
    (tmp_path / "k.kopt").write_bytes(bundle([target(device)], shift(64)))
    script = f"""
import kopt, numpy
kernel = {device!r}.load(kopt.Module.parse(open("k.kopt", "rb").read())).kernel("shift")
launch = 1, 64, numpy.zeros(64, "i"), numpy.ones(64, "i"), 1
kernel.launch(*launch)
libraries = open("/proc/self/maps").read()
print(kernel.prepare(*launch).variant, launch[2].sum(), "libnvvm" in libraries or "JitLink" in libraries)
"""
    hidden = os.environ | {"KOPT_CUDA_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=hidden, capture_output=True, text=True
    )
    assert done.stdout == "0 128 False\n", done.stderr


def test_equal_input_gives_equal_bytes():
    assert bundle(["sm_90", "cpu"], shift(64)) == bundle(["sm_90", "cpu"], shift(64))


def test_any_damage_is_an_error():
    data, choices = bundle(["sm_90"], shift(64)), random.Random(1)
    for at in [*range(12, 60), *choices.sample(range(60, len(data)), 200)]:
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1 << choices.randrange(8)]) + data[at + 1 :]:
            with pytest.raises(kopt.CompileError, match=r"k\.kopt: error: the bundle is damaged"):
                kopt.Module.parse(damaged, "k.kopt")


def test_a_newer_format_is_named():
    data = bundle(["cpu"])
    with pytest.raises(kopt.CompileError, match="format version 2, and this kopt reads up to 1"):
        kopt.Module.parse(data[:8] + b"\2" + data[9:])


def test_what_needs_the_source_is_refused(cpu):
    module = kopt.Module.parse(bundle(["cpu"], shift(64)))
    assert (module.text, [each.name for each in module.signatures]) == (None, ["shift", "count"])
    for work in (
        lambda: module.compile("ptx"),
        lambda: module.run_passes("cse"),
        lambda: module.bundle(["cpu"]),
        lambda: cpu.load(module).function("main"),
        lambda: cpu.load(module).kernel("shift").tune(*shift(64)),
        lambda: cpu.load(module, kopt.Options(passes=[("input", "cse")])),
    ):
        with pytest.raises(kopt.InvalidError, match="a bundle"):
            work()


def test_a_tiled_variant_keeps_its_launch_plan(device):
    text = """
kernel.func @product(%a: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %j = kernel.global_id x
  %i = kernel.global_id y
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %k = %c0 to %n step %c1 iter_args(%old = %zero) -> f32 {
    %x = memref.load %a[%i, %k] : memref<?x?xf32>
    %y = memref.load %a[%k, %j] : memref<?x?xf32>
    %new = math.fma %x, %y, %old : f32
    scf.yield %new : f32
  }
  memref.store %sum, %c[%i, %j] : memref<?x?xf32>
  kernel.return
}"""
    a, c = np.random.default_rng(1).integers(0, 4, (512, 512)).astype("f"), np.zeros((512, 512), "f")
    launch = (32, 32), (16, 16), a, c
    made = kopt.Module.parse(text).bundle(
        [target(device)], [("product", *launch)], kopt.Options(remarks=True)
    )
    assert "tiled this loop" in str(made.diagnostics)
    kernel = device.load(kopt.Module.parse(made.data)).kernel("product")
    kernel.launch(*launch)
    assert kernel.prepare(*launch).variant == 0
    np.testing.assert_array_equal(c, a @ a)


def test_a_pass_may_name_a_variable_that_the_kernel_does_not():
    text = """memref.global @count : memref<i64> = dense<0>
              kernel.func @k(%x: memref<?xf32>) { kernel.return }"""

    def count(module):
        b = kopt.extend.Builder.before(module.walk("kernel.return")[0])
        (counter,) = b.build("memref.get_global count", results=["memref<i64>"]).results
        b.op("kernel.atomic add", b.constant(1, "i64"), counter)

    x = np.zeros(4, np.float32)
    file = kopt.Module.parse(text).bundle(
        ["cpu"], [("k", 1, 32, x)], kopt.Options(passes=[("kernel", count)])
    )
    program = kopt.Device("cpu").load(kopt.Module.parse(file.data))
    assert program.kernel("k").prepare(1, 32, x).variant == 0
    program.kernel("k").launch(1, 32, x)
    assert program.variable("count").to_numpy() == 32
