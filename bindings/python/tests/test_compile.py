"""Modules, options and diagnostics."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import kopt
from kopt import Module, Options

DIVIDE = """kernel.func @k(%a: f32, %x: memref<?xf32>) {
  %i = kernel.thread_id x
  %old = memref.load %x[%i] : memref<?xf32>
  %new = arith.divf %a, %old : f32
  memref.store %new, %x[%i] : memref<?xf32>
  kernel.return
}"""


def test_each_stage_from_its_own_thread():
    marks = {"gpu": b"gpu.func", "nvvm": b"llvm.func", "llvm": b"define", "nvvm-ir": b"!nvvm.annotations"}
    marks |= {"ptx": b".entry k(", "cubin": b"\x7fELF", "manifest": b'"kernels"'}
    with ThreadPoolExecutor() as pool:
        artifacts = pool.map(Module.parse(DIVIDE.encode()).compile, marks)
    assert all(mark in artifact.data for mark, artifact in zip(marks.values(), artifacts, strict=True))


def test_nesting_on_a_small_stack():
    def ptx(depth):
        return Module.parse(
            f"kernel.func @k(%c: i1) {{ {'scf.if %c {' * depth}{'}' * depth} kernel.return }}"
        ).compile("ptx")

    usual = threading.stack_size(256 << 10)
    with ThreadPoolExecutor(1) as pool:
        deep, deeper = pool.submit(ptx, 1000), pool.submit(ptx, 100_000)
    threading.stack_size(usual)
    assert ".entry k" in deep.result().text
    assert "may nest 1024 deep" in str(deeper.exception())


def test_options_shape_the_code():
    def ptx(**options):
        return Module.parse(DIVIDE).compile("ptx", Options(**options)).text

    assert ".target sm_90" in ptx(arch="sm_90")
    assert "div.rn.f32" in ptx()
    assert "div.rn" not in ptx(fast_math=True)
    assert "div.rn.ftz.f32" in ptx(fast_math=True, prec_div=True)
    assert ".loc" in ptx(debug="lines")


@pytest.mark.parametrize("options", [Options(arch="90x"), Options(opt_level=4), Options(debug="all")])
def test_a_bad_option_is_refused(options):
    with pytest.raises(kopt.InvalidError):
        Module.parse(DIVIDE).compile("gpu", options)


def test_a_link_supplies_a_function():
    module = Module.parse(
        "func.func private @f()  kernel.func @k() { func.call @f() : () -> () kernel.return }"
    )
    link = kopt.Link("f.cu", 'extern "C" __device__ void f() {}')
    assert module.compile("cubin", Options(link=[link])).data.startswith(b"\x7fELF")
    with pytest.raises(kopt.CompileError):
        module.compile("cubin")


def test_an_error_is_data_that_pickles():
    with pytest.raises(kopt.CompileError) as caught:
        Module.parse(DIVIDE.replace("%a, %old", "%b, %old"), "é.mlir")
    (diagnostic,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (diagnostic.severity, diagnostic.location) == ("error", kopt.Location("é.mlir", 4, 21))
    assert str(caught.value).startswith("é.mlir:4:21: error: ")


def test_a_signature():
    (signature,) = Module.parse(DIVIDE).signatures
    assert signature.parameters == (
        kopt.Parameter("scalar", "f32"),
        kopt.Parameter("array", "f32", True, (None,)),
    )


def test_the_cache_can_be_moved(tmp_path):
    kopt.set_cache_folder(tmp_path)
    try:
        Module.parse(DIVIDE).compile("gpu")
        assert kopt.cache_folder() == tmp_path
    finally:
        kopt.set_cache_folder(None)
    assert any(path.is_file() for path in tmp_path.rglob("*"))


def test_devices():
    assert len({kopt.Device("cpu"), kopt.Device("cpu")}) == 1
    with pytest.raises(kopt.UnavailableError):
        kopt.Device("gpu:999")
