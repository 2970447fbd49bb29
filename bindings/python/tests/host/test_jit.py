"""`cuda.jit`: its options, its signatures, and what a kernel can be asked."""

import functools
import inspect
import pickle
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from types import SimpleNamespace

import numpy as np
import pytest

import kopt
import kopt.cuda.random
from kopt import FaultError, InvalidError, cuda, types
from kopt.types import float32, int32, int64

Point = namedtuple("Point", "x y")


def scale(a, x):
    """Scales."""
    if (i := cuda.grid(1)) < len(x):
        x[i] *= a


def half(x):
    return x / float32(2)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.py_func)
    return first + next(at for at, line in enumerate(lines) if text in line)


def test_each_combination_of_types_is_compiled_once():
    kernel, x = cuda.jit(scale), np.ones(4, "f4")
    for a, view in [(2, x), (3, x), (0.5, x), (2, x[::2]), (2, cuda.to_device(x))]:
        kernel[1, 4](a, view)
    assert x.tolist() == [6, 3, 6, 3]
    assert kernel.signatures == [(int64, float32[::1]), (types.float64, float32[::1]), (int64, float32[:])]
    assert (kernel.__name__, kernel.__doc__, kernel.py_func) == ("scale", "Scales.", scale)


def test_tuples_enums_and_defaults():
    @cuda.jit
    def kernel(out, point, kind, extra=None, last=5):
        out[0] = point.x * 100 + point.y * 10 + kind + last

    out = np.zeros(1)
    kernel[1, 1](out, Point(1, 2), IntEnum("Kind", "a b").b)
    assert out[0] == 127
    kernel[1, 1](out, namedtuple("Point", "y x")(1, 2), 0, None, 1)
    assert out[0] == 211


@pytest.mark.parametrize(
    "signature", ["void(float32, float32[:])", types.void(float32, float32[:]), (float32, float32[:])]
)
def test_a_signature_converts_numbers_and_refuses_other_arrays(signature):
    kernel, x = cuda.jit(signature)(scale), np.ones(2, "f4")
    assert kernel.signatures == [(float32, float32[:])]
    kernel[1, 2](3, x)
    kernel[1, 2](0.5, x[::-1])
    for a, other in [(1, x.astype("i4")), (1, x[None]), (1j, x), (None, x)]:
        with pytest.raises(TypeError, match=r"'scale' takes \(float32, array\(float32, 1d, A\)\), not"):
            kernel[1, 2](a, other)
    assert x.tolist() == [1.5, 1.5] and len(kernel.signatures) == 1


def chosen(names, value, in_call):
    """The type that a function with a signature for each of `names` gets `value` as."""
    kinds = tuple(getattr(types, name) for name in names.split())
    first = kinds[0]

    @cuda.jit([(kind, int64[:]) for kind in kinds], device=in_call)
    def which(a, out):
        out[0] = 0 if isinstance(a, first) else 1

    out = np.zeros(1, "i8")
    (cuda.jit(lambda a, out: which(a, out)) if in_call else which)[1, 1](value, out)
    return kinds[out[0]].name


@pytest.mark.parametrize("in_call", [False, True])
@pytest.mark.parametrize(
    ("names", "value", "expected"),
    [
        ("int32 float64", 5, "float64"),
        ("float64 int64", np.int32(5), "int64"),
        ("float32 int64", np.uint32(5), "int64"),
        ("int8 float32", np.int16(-300), "float32"),
        ("float32 complex128", 0.1, "complex128"),
        ("float32 float64", 0.1, "float64"),
    ],
)
def test_the_nearest_signature_is_chosen(names, value, expected, in_call):
    assert chosen(names, value, in_call) == expected


@pytest.mark.parametrize(("in_call", "error"), [(False, TypeError), (True, cuda.TypingError)])
def test_a_tie_between_signatures_names_them(in_call, error):
    with pytest.raises(error, match=r"'which' is ambiguous for \(int64, .* to \(int32, .* or \(float32, "):
        chosen("int32 float32", 5, in_call)


def test_a_launch_does_not_truncate_a_float():
    with pytest.raises(InvalidError, match="cannot take a float"):
        cuda.jit("(int32, int32[:])")(scale)[1, 1](1.5, np.ones(1, "i4"))


def test_a_wrapper_is_compiled_and_not_what_it_wraps():
    inner, x = cuda.jit("(float32,)", device=True)(half), np.float32([4, 6])

    @functools.wraps(inner)
    def plain(x, factor=10):
        return factor * inner(x)

    outer = cuda.jit(plain, device=True)

    @cuda.jit
    @functools.wraps(cuda.random.xoroshiro128p_next.py_func)  # It is from another file.
    def kernel(x):
        x[0], x[1] = outer(x[0]), outer(x[1], 3)

    kernel[1, 1](x)
    assert x.tolist() == [20, 9]
    assert cuda.compile(plain, (float32, types.float64))[1] == types.float64
    with pytest.raises(cuda.TypingError, match="plain Python function"):
        cuda.compile(lambda x: plain(x), (float32,))


def test_a_wrapper_of_a_launched_kernel_pickles():
    pytest.importorskip("cloudpickle")
    inner, x = cuda.jit(scale), np.ones(1)
    inner[1, 1](2, x)
    outer = cuda.jit(functools.wraps(inner)(lambda a, x: inner(a + 1, x)))
    pickle.loads(pickle.dumps(outer))[1, 1](2, x)
    assert x[0] == 6


def test_a_device_functions_signature_fixes_its_globals_at_once():
    config, table, functions = SimpleNamespace(), np.zeros(1, "i8"), []
    for digit in (1, 2):
        config.digit = table[0] = digit

        @cuda.jit("int64(int64)", device=True)
        def digits(n):
            return 100 * digit + 10 * config.digit + (lambda: table[0])()  # noqa: B023

        functions.append(digits)
    first, second = functions

    @cuda.jit
    def kernel(out):
        out[0], out[1] = first(0), second(0)

    out = np.zeros(2)
    kernel[1, 1](out)
    assert out.tolist() == [111, 222]


def test_a_signature_fixes_the_globals_at_once():
    value = 1

    def store(out):
        out[0] = value

    early, late, out = cuda.jit("(int64[:],)")(store), cuda.jit(store), np.zeros(2, "i8")
    value = 2
    early[1, 1](out)
    late[1, 1](out[1:])
    assert out.tolist() == [1, 2]


def test_specialize():
    x = np.ones(2, "i4")
    special = cuda.jit(scale).specialize(2, x)
    special.configure(1, 2)(3, x)
    assert x.tolist() == [3, 3]
    with pytest.raises(TypeError, match="takes"):
        special[1, 2](3, x.astype("u4"))


@pytest.mark.parametrize(("count", "bounds"), [(0, None), (1, None), (257, None), (1000, 64)])
def test_forall(count, bounds):
    x = np.ones(count)
    cuda.jit(scale, launch_bounds=bounds).forall(count)(2, x)
    assert (x == 2).all()


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: cuda.jit(scale)(1, 2), ValueError, r"write scale\[blocks, threads\]"),
        (lambda: cuda.jit(half, device=True)[1, 1], ValueError, "only a kernel can call"),
        (lambda: cuda.jit(scale)[1], InvalidError, r"\[grid, block\]"),
        (lambda: cuda.jit(scale)[1, 1](1, [1]), InvalidError, "argument 1: .* not a list"),
        (lambda: cuda.jit(scale)[1, 1](1), cuda.TypingError, "needs a value for 'x'"),
        (lambda: cuda.jit(scale)[1, 1](1, np.broadcast_to(1, 1)), InvalidError, "read-only"),
        (lambda: cuda.jit(scale, launch_bounds=32)[1, 64](1, np.ones(1)), InvalidError, "32"),
        (lambda: cuda.jit(scale).forall(-1), ValueError, "-1 tasks"),
        (lambda: cuda.jit(parallel=True), TypeError, "'parallel' is not supported"),
        (lambda: cuda.jit(opt=4), ValueError, "from 0 to 3"),
        (lambda: cuda.jit(link="a.cu"), TypeError, "link is a list"),
        (lambda: cuda.jit("float32(float32)")(half), TypeError, "a kernel returns void"),
        (lambda: cuda.jit(len), TypeError, "takes a Python function"),
        (lambda: cuda.event().record(3), TypeError, "not a stream"),
    ],
)
def test_misuse(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        ({"fastmath": True}, ".ftz"),
        ({"lineinfo": True}, "test_jit.py"),
        ({"debug": True, "opt": False}, ".debug_info"),
        ({"max_registers": 40}, ".maxnreg 40"),
        ({"launch_bounds": (128, 2)}, ".minnctapersm 2"),
    ],
)
def test_an_option_reaches_the_ptx(options, mark):
    plain, x = cuda.jit(scale, cache=True, inline="always", opt=True), np.ones(2, "f4")
    kernel = cuda.jit(scale, **options)
    kernel[1, 2](np.float32(2), x)
    [(signature, ptx)] = kernel.inspect_asm().items()
    assert x.tolist() == [2, 2]
    assert mark in ptx and mark not in plain.inspect_asm(signature)


@pytest.mark.parametrize(("opt", "is_specialised"), [(1, False), (True, False), (3, True)])
def test_remarks_say_whether_a_launch_is_specialised(opt, is_specialised):
    found = cuda.jit(scale, opt=opt, remarks=True)[1, 4].prepare(2, cuda.device_array(4))
    assert (found.variant is not None) == is_specialised
    assert any("not specialised" in each.message for each in found.diagnostics) != is_specialised


def test_inspection(device):
    @cuda.jit("(int32[::1],)")
    def kernel(x):
        tile = cuda.shared.array(64, int32)
        tile[cuda.threadIdx.x] = x[cuda.threadIdx.x]
        cuda.cg.this_grid().sync()
        x[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]

    [signature] = kernel.signatures
    assert kopt.Module.parse(kernel.inspect_mlir(signature)).signatures[0].cooperative
    assert "kernel.func @kernel" in kernel.inspect_mlir()[signature]
    assert "define void @kernel" in kernel.inspect_llvm(signature)
    assert (kernel.get_shared_mem_per_block(), kernel.get_local_mem_per_thread()) == (256, 0)
    assert (kernel.get_regs_per_thread() > 0, kernel.get_max_threads_per_block()) == (device.is_gpu, 1024)
    blocks = kernel.overloads[signature].max_cooperative_grid_blocks((8, 8))
    assert blocks % cuda.get_current_device().MULTIPROCESSOR_COUNT == 0 < blocks


def test_compile_ptx():
    ptx, result = cuda.compile_ptx(scale, (float32, float32[:]), cc=(8, 0))
    assert ".entry scale(" in ptx and ".target sm_80" in ptx and result == types.void
    ptx, result = cuda.compile_ptx_for_current_device(half, "(float32,)", device=True)
    assert "half_param_1" in ptx and result == float32
    ptx, _ = cuda.compile(half, (float32,), abi_info={"abi_name": "halve"})
    assert "halve_param_0" in ptx and "halve_param_1" not in ptx
    assert isinstance(cuda.compile(half, (float32,), output="ltoir")[0], bytes)


@pytest.mark.parametrize(
    ("cc", "target"), [((9, 0, "a"), "sm_90a"), ((10, 0, "f"), "sm_100f"), ([8, 6, ""], "sm_86")]
)
def test_a_compute_capability_may_have_a_suffix(cc, target):
    assert f".target {target}\n" in cuda.compile(half, (float32,), cc=cc)[0]


@pytest.mark.parametrize("cc", [(9, 0, "b"), (9, 0, "a", "f"), (1, 20), (9.0, 0), (9,), (), "90", 90])
def test_what_is_no_compute_capability_is_refused(cc):
    with pytest.raises(ValueError, match="cc is a compute capability"):
        cuda.compile(half, (float32,), cc=cc)


@pytest.mark.parametrize("kind", ["source", "file", "ptx", "ltoir"])
def test_linking(kind, device, tmp_path):
    text = 'extern "C" __device__ float half(float x) { return x / 2; }'
    (tmp_path / "half.cu").write_text(text)
    link = {
        "source": cuda.CUSource(text),
        "file": tmp_path / "half.cu",
        "ptx": cuda.PTXSource(cuda.compile(half, (float32,))[0]),
        "ltoir": cuda.LTOIR(cuda.compile(half, (float32,), output="ltoir")[0]),
    }[kind]
    extern, x = cuda.declare_device("half", "float32(float32)", abi="c"), np.float32([3])

    @cuda.jit(link=[link], lto=kind == "ltoir")
    def kernel(x):
        x[0] = extern(x[0])

    if device.is_gpu:
        kernel[1, 1](x)
        assert x[0] == 1.5
    else:
        with pytest.raises(kopt.Error, match="simulator"):
            kernel[1, 1](x)


def test_check_finds_a_bad_index_at_its_line():
    @cuda.jit(check=True)
    def kernel(x):
        x[0, cuda.grid(1)] = 1

    with pytest.raises(FaultError, match=rf"test_jit.py:{line_of(kernel, '= 1')}:.*out of bounds"):
        kernel[1, 4](cuda.device_array((2, 3)))


def test_check_finds_a_race_on_the_simulator():
    @cuda.jit(check=True)
    def reverse(x):
        tile = cuda.shared.array(64, float32)
        tile[cuda.threadIdx.x] = x[cuda.threadIdx.x]
        x[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]

    cuda.select_device("cpu")
    with pytest.raises(FaultError, match="data race") as caught:
        reverse[1, 64](cuda.device_array(64, float32))
    race = next(each for each in caught.value.diagnostics if "race" in each.message)
    lines = {each.location.line for each in (race, *race.notes)}
    assert lines >= {line_of(reverse, "= x["), line_of(reverse, "= tile[")}


def test_a_failure_reaches_the_host():
    def kernel(x):
        x[0] = 1 // x[0]
        assert x[0] > 0, "not positive"

    with pytest.raises(FaultError, match="ZeroDivisionError"):
        cuda.jit(kernel, debug=True)[1, 1](cuda.device_array(1, int32))
    x = cuda.device_array(1, int32)
    cuda.jit(kernel)[1, 1](x)
    with pytest.raises(FaultError, match="not positive"):
        x.copy_to_host()


def test_the_backends_warnings_are_pythons():
    @cuda.jit
    def kernel(x):
        if cuda.threadIdx.x < 4:
            cuda.syncthreads()
        x[cuda.threadIdx.x] = 1

    with pytest.warns(RuntimeWarning) as caught:
        kernel[1, 4](np.zeros(4))
    assert (caught[0].filename, caught[0].lineno) == (__file__, line_of(kernel, "syncthreads"))


def test_each_thread_has_its_device(current):
    kernel = cuda.jit(scale)

    def work(a):
        with current if a % 2 else cuda.select_device("cpu") as own:
            x = cuda.to_device(np.ones(4))
            kernel[1, 4](a, x)
            return x[3], x.device == own._native

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(16))) == [(a, True) for a in range(16)]
    assert cuda.get_current_device() is cuda.gpus.current is cuda.current_context().device is current


def test_a_reset_waits_and_keeps_arrays(current):
    x = cuda.to_device(np.ones(4))
    kernel = cuda.jit(scale)
    special = kernel.specialize(2, x)
    special[1, 4](2, x)
    current.reset()
    assert (x[3], kernel.specialized, special.specialized) == (2, False, True)


def test_device_queries(current):
    assert cuda.gpus.lst == list(cuda.gpus)
    assert (current.id, current.WARP_SIZE, current.MAX_THREADS_PER_BLOCK) == (0, 32, 1024)
    assert current.compute_capability >= (7, 5)
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free <= total
    with pytest.raises(IndexError, match="there is no device"):
        cuda.select_device(len(cuda.gpus))
    with pytest.raises(TypeError, match="integer"):
        cuda.select_device(0.5)
