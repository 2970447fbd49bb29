"""What the package needs of a system, and how it gets along with the other users of NVIDIA's libraries."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kopt

CUDA_12 = (Path(__file__).parent / "../../../target/cuda-12").resolve()
COMPILE = """
import kopt
module = kopt.Module.parse("kernel.func @k() { kernel.return }")
link = kopt.Link("f.cu", "#include <cuda_fp16.h>\\n__device__ __half f(float x) { return __float2half(x); }")
module.compile("cubin", kopt.Options(arch="sm_90", link=[link]))
"""


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_extension_needs_no_more_than_glibc_2_34():
    if tuple(map(int, platform.libc_ver()[1].split("."))) > (2, 37):
        pytest.skip("this system's own MLIR needs a later glibc")
    needs = run("readelf", "--version-info", "--wide", kopt._native.__file__)
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs))) <= 34
    assert "GLIBCXX" not in needs


def test_only_symbols_of_python_and_the_compressors_have_no_version():
    """A function that the build's glibc lacks gets no version, so the wheel's tag would not show it."""
    lines = run("nm", "--dynamic", "--undefined-only", kopt._native.__file__).splitlines()
    unversioned = [name for kind, name in map(str.split, lines) if kind == "U" and "@" not in name]
    others = {name for name in unversioned if not name.startswith(("Py", "_Py", "ZSTD_"))}
    assert unversioned and others <= {"compress2", "crc32", "uncompress"}


def test_the_extension_has_the_build_id_that_the_cache_needs():
    assert "Build ID" in run("readelf", "--notes", kopt._native.__file__)


def test_cuda_cpp_finds_the_headers_of_half_floats():
    assert run(sys.executable, "-c", COMPILE + "print('linked')") == "linked\n"


@pytest.mark.skipif(not CUDA_12.is_dir(), reason="needs the libraries that `make test` installs")
@pytest.mark.parametrize("name", ["libnvJitLink.so.12", "libnvrtc.so.12", "libnvvm.so.4"])
def test_a_library_that_is_loaded_later_gets_its_own_release(tmp_path, name):
    (tmp_path / "other.c").write_text("int other_release(void) { return 7; }")
    run("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", tmp_path / name, tmp_path / "other.c")
    script = COMPILE + f"import ctypes; print(ctypes.CDLL('{name}').other_release())"
    variables = {"KOPT_CUDA_HOME": str(CUDA_12), "LD_LIBRARY_PATH": str(tmp_path)}
    assert run(sys.executable, "-c", script, **variables) == "7\n"
