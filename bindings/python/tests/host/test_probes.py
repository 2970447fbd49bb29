"""What packages ask of `numba.cuda` before they use it."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kopt
from kopt import cuda


def test_the_device_under_its_other_names(current):
    assert cuda.cudadrv.devices.gpus.current is cuda.cudadrv.devices.get_context() is current
    assert cuda.require_context(lambda x: x + 1)(1) == 2


def test_versions_and_features(current):
    assert cuda.cudadrv.runtime.get_version() == cuda.runtime.get_version() >= (12, 0)
    assert cuda.is_supported_version()
    assert cuda.cuda_error() is None
    assert cuda.is_float16_supported()
    assert cuda.is_bfloat16_supported() == (current.compute_capability >= (8, 0))
    assert cuda.is_fp8_supported() == (current.compute_capability >= (8, 9))


def test_a_device_s_attributes(current):
    assert re.fullmatch("GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", current.uuid)
    assert (current.TOTAL_CONSTANT_MEMORY, current.MAX_REGISTERS_PER_BLOCK) == (65536, 65536)
    assert current.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR >= current.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN


def test_a_gpu_s_uuid_is_one_that_nvidia_smi_lists(gpu):
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs nvidia-smi")
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    assert cuda.gpus[0].uuid.removeprefix("GPU-") in listed


def test_cleaning_up_and_profiling_leave_arrays_valid(current):
    with cuda.defer_cleanup(), cuda.profiling():
        kept = cuda.to_device([1, 2])
        cuda.device_array(100)
    current.deallocations.clear()
    assert len(current.deallocations) == 0
    assert kept.copy_to_host().tolist() == [1, 2]


def test_numba_s_errors_catch_kopt_s():
    with pytest.raises(cuda.errors.NumbaError):
        cuda.jit("void()")(lambda: {})
    assert issubclass(kopt.UnavailableError, cuda.cudadrv.error.CudaSupportError)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: cuda.set_memory_manager,
        lambda: cuda.cudadrv.nvvm,
        lambda: cuda.cudadrv.driver.driver.cuMemAlloc,
        lambda: cuda.current_context().memory_manager,
        lambda: cuda.device_array(1).get_ipc_handle,
    ],
)
def test_a_name_that_is_left_out_points_to_the_manual(ask):
    with pytest.raises(AttributeError, match=r"leaves (it )?out.*numba\.md#not-supported"):
        ask()


def test_cuda_can_be_disabled(script):
    text = """from kopt import cuda
try:
    cuda.device_array(1)
except cuda.CudaSupportError as error:
    print(cuda.is_available(), str(error) == cuda.cuda_error())
"""
    assert script(text, NUMBA_DISABLE_CUDA="1").stdout == "False True\n"


def test_numba_s_paths(script):
    text = """import kopt; kopt.install()
import numba.cuda.core.config, numpy
from numba.cuda.api import to_device
from numba.cuda.args import In
from numba.cuda.compiler import compile_ptx
from numba.cuda.core.errors import NumbaPerformanceWarning
from numba.cuda.cudadrv.driver import CudaAPIError
from numba.cuda.dispatcher import CUDADispatcher
from numba.cuda.misc.special import literal_unroll
from numba.cuda.np.numpy_support import as_dtype, carray, from_dtype
from numba.cuda.typing.typeof import typeof
assert numba.cuda.core.config is numba.cuda.config
assert typeof(numpy.zeros((2, 2), "f4")) == numba.cuda.float32[:, ::1]
print(as_dtype(from_dtype("i2")))
"""
    assert script(text).stdout == "int16\n"


def test_install_warns_of_a_module_that_has_numba_s_cuda(script, tmp_path):
    numba = """import sys, types, kopt
for name in "numba", "numba.cuda":
    sys.modules[name] = types.ModuleType(name)
exec("def jit(): pass", vars(sys.modules["numba.cuda"]))
"""
    (tmp_path / "early.py").write_text("from numba.cuda import jit")
    (tmp_path / "late.py").write_text("from numba import cuda")
    assert "stays in use in early;" in script(numba + "import early; kopt.install()").stderr
    assert script(numba + "kopt.install(); import late; kopt.install()").stderr == ""


@pytest.mark.parametrize("before", ["", "import numba.cuda"])
def test_install_leaves_numba_s_cpu_target_alone(script, before):
    pytest.importorskip("numba")
    if subprocess.run([sys.executable, "-c", before], capture_output=True).returncode:
        pytest.skip("Numba's own cuda cannot be imported")
    text = f"""{before}
import kopt; kopt.install()
import numba, numpy
twice = numba.vectorize(["i8(i8)"])(lambda x: 2 * x)
print(numba.njit(lambda x: twice(x).sum())(numpy.arange(3)))
"""
    assert script(text).stdout == "6\n"


def test_numba_types_a_device_array_as_the_host_s():
    numba = pytest.importorskip("numba")
    array = cuda.device_array((2, 3), "f4", order="F")
    assert numba.typeof(array) == numba.typeof(array.copy_to_host())


def test_a_broadcast_has_a_contiguous_core():
    helpers, rows = cuda.cudadrv.devicearray, np.broadcast_to(np.arange(3), (2, 3))
    assert helpers.array_core(rows).tolist() == [0, 1, 2]
    assert helpers.is_contiguous(rows) and not helpers.is_contiguous(cuda.device_array((2, 3), order="F"))


def test_numba_s_class_catches_a_typing_error(script):
    pytest.importorskip("numba")
    text = """import kopt; kopt.install(); kopt.install()
import numba
try:
    numba.cuda.jit("void(int32)")(lambda n: n.nothing)
except numba.TypingError as error:
    print("nothing" in str(error))
"""
    assert script(text).stdout == "True\n"
