"""The package as a whole: its stubs, its command, and its neighbours in a process."""

import subprocess
import sys

import pytest

import kopt
from kopt import cuda, types

EMPTY = "kernel.func @k(%x: memref<?x3xf32>) { kernel.return }"


def python(*args, cwd=None):
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_stubs_match_the_extension(tmp_path):
    pytest.importorskip("mypy")
    assert python("-m", "mypy.stubtest", "kopt._native", cwd=tmp_path).startswith("Success")


def test_importing_leaves_numpy_alone():
    assert python("-c", "import kopt, sys; print('numpy' in sys.modules)") == "False\n"


def test_random_is_imported_when_it_is_used():
    script = (
        "from kopt import cuda; import sys; print('kopt.cuda.random' in sys.modules, cuda.random.__name__)"
    )
    assert python("-c", script) == "False kopt.cuda.random\n"


def test_the_public_names():
    assert (cuda.types, cuda.float32, cuda.intp) == (types, types.float32, types.int64)
    assert {"jit", "grid", "to_device", "float32", "float32x4", "stream", "PTXSource"} <= set(cuda.__all__)
    assert {"float32", "void", "Array", "UniTuple", "from_dtype"} <= set(types.__all__)
    for module in cuda, types:
        assert all(hasattr(module, name) for name in module.__all__)
        assert not {"np", "Any", "annotations", "random", "compiler"} & set(module.__all__)


def test_only_the_entry_point_is_exported():
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", kopt._native.__file__]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert symbols == ["PyInit__native"]


def test_the_command(tmp_path):
    (tmp_path / "k.mlir").write_text(EMPTY)
    assert ".entry k(" in python("-m", "kopt", "compile", "k.mlir", "--emit", "ptx", cwd=tmp_path)


@pytest.mark.parametrize("other", ["llvmlite.binding", "triton"])
@pytest.mark.parametrize("order", ["{}, kopt", "kopt, {}"])
def test_another_llvm_shares_the_process(other, order):
    pytest.importorskip(other)
    script = f"""
import {order.format(other)}, llvmlite.binding as llvm, numpy
llvm.initialize_native_target()
kernel = kopt.Device("cpu").load(kopt.Module.parse("{EMPTY}")).kernel("k")
kernel.launch(1, 1, numpy.zeros((1, 3), "float32"))
print(llvm.parse_assembly("define void @f() {{ ret void }}").get_function("f").name)
"""
    assert python("-c", script) == "f\n"
