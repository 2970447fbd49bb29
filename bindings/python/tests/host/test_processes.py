"""`kopt.cuda` in whole programs: scripts, notebooks, workers, and code that imports Numba."""

import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from kopt import cuda, types
from kopt.cuda import extending

CHECKOUT = Path(__file__).parent / "../../../.."
FILL = """
import numpy as np
from {} import cuda

@cuda.jit
def fill(x):
    x[cuda.grid(1)] = {}

def run(kernel):
    x = cuda.device_array(2, np.int32)
    kernel[1, 2](x)
    print(x.copy_to_host())
"""


def from_checkout(path):
    if not (CHECKOUT / path).exists():
        pytest.skip("needs the checkout")
    return (CHECKOUT / path).read_text()


def test_the_simulator_says_once_that_it_stands_in(script):
    text = FILL.format("kopt", 7) + "run(fill); cuda.close(); run(fill); print(cuda.is_available())"
    done = script(text, prefix=["-W", "always"], CUDA_VISIBLE_DEVICES="", NUMBA_ENABLE_CUDASIM="0")
    assert done.stdout == "[7 7]\n[7 7]\nFalse\n"
    assert done.stderr.count("SimulatorWarning: no GPU") == 1
    done = script(text)
    assert (done.stdout[-5:], done.stderr) == ("True\n", "")


def test_a_file_may_change_after_it_is_imported(script, tmp_path):
    (tmp_path / "lib.py").write_text(FILL.format("kopt", 7))
    text = f"""
import importlib, lib
old = lib.fill
open("lib.py", "w").write({FILL.format("kopt", 80)!r})
importlib.reload(lib)
lib.run(lib.fill), lib.run(old)
"""
    assert script(text).stdout == "[80 80]\n[7 7]\n"


def test_a_notebook_redefines_a_kernel(script):
    pytest.importorskip("IPython")
    sources = [FILL.format("kopt", 1), "first = fill", FILL.format("kopt", 2), "run(fill); run(first);"]
    text = f"""
from IPython.core.interactiveshell import InteractiveShell
for cell in {sources!r}:
    InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
"""
    assert script(text, IPYTHONDIR=".").stdout == "[2 2]\n[1 1]\n"


def test_a_pickle_needs_no_source_file(script):
    pytest.importorskip("cloudpickle")
    script(FILL.format("kopt", 7) + "import pickle; open('kernel', 'wb').write(pickle.dumps(fill))")
    text = FILL.format("kopt", 8) + "import pickle; run(pickle.load(open('kernel', 'rb'))); run(fill)"
    assert script(text).stdout == "[7 7]\n[8 8]\n"


def test_a_generated_kernel_pickles(script):
    make = f"exec({FILL.format('kopt', 7)!r}); import pickle; open('kernel', 'wb').write(pickle.dumps(fill))"
    script("", prefix=["-c", make])
    text = FILL.format("kopt", 8) + "import pickle; run(pickle.load(open('kernel', 'rb')))"
    assert script(text).stdout == "[7 7]\n"


def test_a_function_that_its_module_holds_pickles_by_value(script, tmp_path):
    (tmp_path / "lib.py").write_text("""
from kopt import cuda
def plain(*, n=7): return n
def raw(x): x[cuda.grid(1)] = seven()
seven, kernel = cuda.jit(plain, device=True), cuda.jit(raw)
""")
    script("import lib, pickle; open('kernel', 'wb').write(pickle.dumps(lib.kernel))")
    (tmp_path / "lib.py").unlink()
    text = FILL.format("kopt", 8) + "import pickle; run(pickle.load(open('kernel', 'rb')))"
    assert script(text).stdout == "[7 7]\n"


def test_a_pickle_keeps_callees_closures_and_options():
    pytest.importorskip("cloudpickle")
    table = np.int64([1, 10])

    @cuda.jit(device=True)
    def factorial(n):
        if n <= 1:
            return table[1]
        return n * factorial(n - 1)

    @cuda.jit("(int64[:],)", launch_bounds=32)
    def kernel(x):
        x[0] = factorial(x[0])

    data, x = pickle.dumps(kernel), np.int64([4])
    copy = pickle.loads(data)
    copy[1, 1](x)
    assert (x[0], copy.get_max_threads_per_block(), copy.signatures) == (240, 32, kernel.signatures)
    assert pickle.loads(data) is copy


@pytest.mark.parametrize("has_numba", [False, True])
def test_install(script, has_numba):
    if has_numba:
        pytest.importorskip("numba")
    hide = "" if has_numba else "import sys; sys.modules['numba'] = None\n"
    text = f"""{hide}import kopt; kopt.install()
import numba.cuda.random
from numba import int32
from numba.cuda.cudadrv.devicearray import DeviceNDArray
{FILL.format("numba", "int32(7.5)")}
run(fill)
array = cuda.device_array(1, int32)
print(cuda is kopt.cuda, numba.cuda.random is kopt.cuda.random, type(array) is DeviceNDArray)
"""
    assert script(text).stdout == "[7 7]\nTrue True True\n"


def test_install_offers_only_the_public_modules(script):
    text = f"""import sys; sys.modules['numba'] = None
import importlib.util, kopt; kopt.install(); kopt.install()
import numba
from numba.cuda.types import int32
print(importlib.util.find_spec("numba").name, numba.__version__)
for name in "numba.cuda.intrinsics", "numba.cuda.compiler.calls", "numba.cuda.cudadrv.nvvm", "numba.core":
    try:
        importlib.import_module(name)
    except ModuleNotFoundError:
        print("no", end=" ")
{FILL.format("numba", "int32(7.5)")}
run(fill)
"""
    assert script(text).stdout == "numba 0.0.0\nno no no no [7 7]\n"


def test_the_dask_example(script):
    pytest.importorskip("distributed")
    counts = np.bincount(np.arange(100_000) ** 2 % 10)
    assert script(from_checkout("examples/dask_histogram.py")).stdout.endswith(f" {counts}\n")


PAGES = [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_manuals_examples_run(script, page):
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert script("".join(examples) + "print('done')").stdout == "done\n"


def test_a_pickled_kernel_keeps_the_globals_that_it_was_compiled_with():
    offsets, scale = np.ones(1), 2

    @cuda.jit(device=True)
    def scaled(x):
        return scale * x

    @cuda.jit("void(float64[:])")
    def kernel(x):
        x[0] = scaled(x[0]) + offsets[0]

    offsets[0], scale = 100, 3
    pickle.loads(pickle.dumps(kernel))[1, 1](x := np.ones(1))
    assert x[0] == 3


def test_a_device_array_is_found_wherever_a_kernel_reaches_it():
    state = SimpleNamespace(counts=((cuda.device_array(1),),))

    @cuda.jit
    def kernel():
        state.counts[0][0][0] += 1

    with pytest.raises(pickle.PicklingError, match="holds a device array"):
        pickle.dumps(kernel)


def test_a_pickled_kernel_brings_its_overloads():
    @extending.register_jitable
    def twice(x):
        return 2 * x

    @extending.overload_method(types.Array, "doubled_first")
    def _(array):
        return lambda array: twice(array[0])

    @cuda.jit
    def kernel(x):
        x[0] = x.doubled_first() + 1

    code = "import pickle, sys, numpy; pickle.load(sys.stdin.buffer)[1, 1](x := numpy.ones(1)); print(x)"
    ran = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(kernel), capture_output=True)
    assert ran.stdout == b"[3.]\n", ran.stderr.decode()
