"""Other libraries' arrays and streams. Each test skips without its library."""

import contextlib
import ctypes
import threading
from array import array as PlainArray
from types import SimpleNamespace

import numpy as np
import pytest

import kopt
from kopt import Array, InvalidError

STRIDED = "memref<?xf32, strided<[?], offset: ?>>"
# It first sleeps for `%naps` milliseconds, so that a missing wait shows.
DOUBLE = f"""kernel.func @k(%naps: index, %x: {STRIDED}, %y: {STRIDED}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nap = arith.constant 1000000 : i32
  scf.for %k = %c0 to %naps step %c1 {{
    kernel.nanosleep %nap
  }}
  %i = kernel.global_id x
  %old = memref.load %x[%i] : {STRIDED}
  %new = arith.addf %old, %old : f32
  memref.store %new, %y[%i] : {STRIDED}
  kernel.return
}}"""


class Only:
    """An array that offers only some protocols."""

    def __init__(self, array, *names):
        self.array = array
        self.__dict__.update({name: getattr(array, name) for name in names})


def ones(device):
    return Array.from_numpy(device, np.ones(4, "float32"))


def test_dlpack_alone(device, load):
    kernel, x, y = load(device, DOUBLE), ones(device).read_only(), ones(device)
    fixed, out = (Only(array, "__dlpack__", "__dlpack_device__") for array in (x, y[::2]))
    kernel.launch(1, 2, 0, fixed, out, stream=kopt.Stream(device))
    assert y.to_numpy().tolist() == [2, 1, 2, 1]
    with pytest.raises(InvalidError, match="read-only"):
        kernel.launch(1, 2, 0, out, fixed)


def test_the_cuda_array_interface_alone(gpu, cpu, load):
    y = ones(gpu)
    view = Only(y[::-2], "__cuda_array_interface__")
    load(gpu, DOUBLE).launch(1, 2, 0, view, view, stream=kopt.Stream(gpu))
    assert y.to_numpy().tolist() == [1, 2, 1, 2]
    with pytest.raises(InvalidError, match="on a GPU, not on cpu"):
        load(cpu, DOUBLE).launch(1, 2, 0, view, view)


def test_numpy_takes_dlpack(cpu):
    array = Array.from_numpy(cpu, np.arange(6, dtype="uint8").reshape(2, 3))
    np.from_dlpack(array.transpose())[2, 0] = 9
    assert array.to_numpy().tolist() == [[0, 1, 9], [3, 4, 5]]
    assert not np.from_dlpack(array.read_only()).flags.writeable


def test_torch(device, load):
    torch = pytest.importorskip("torch")
    kernel, place = load(device, DOUBLE), "cuda" if device.is_gpu else "cpu"
    x, y = torch.arange(8.0, device=place), torch.zeros(3, device=place)
    kernel.launch(1, 3, 0, x[2::2], y)
    assert y.tolist() == [4, 8, 12]
    assert Array(y).address == torch.from_dlpack(Array(y)).data_ptr() == y.data_ptr()
    assert kopt.Dispatcher.types_of(x.bfloat16().reshape(2, 4).T) == (
        kopt.ArrayType("bfloat16", 2, "F", False),
    )
    with pytest.raises(InvalidError, match="resolve_neg"):
        kernel.launch(1, 3, 0, torch.complex(x, x).conj().imag, y)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_librarys_stream_is_respected_both_ways(gpu, load, name):
    library, kernel = pytest.importorskip(name), load(gpu, DOUBLE)
    # Neither stream waits for the default one unless it is told to.
    side = library.cuda.Stream() if name == "torch" else library.cuda.Stream(non_blocking=True)
    wrapped = kopt.Stream(gpu, side.cuda_stream if name == "torch" else side.ptr)
    x, y = ones(gpu), ones(gpu)
    with side:
        their_x, their_y = library.from_dlpack(x), library.from_dlpack(y)
        # Loading a kernel waits for the whole device, so the library's is loaded now.
        assert (their_y + their_y).tolist() == [2] * 4
        kernel.launch(1, 4, 100, x, x, stream=wrapped)
        kernel.launch(1, 4, 50, their_x, their_y)
        assert (their_y + their_y).tolist() == [8] * 4


def test_cupy(gpu, load):
    cupy = pytest.importorskip("cupy")
    x, y = cupy.arange(4, dtype="float32"), ones(gpu)
    load(gpu, DOUBLE).launch(1, 4, 20, x[::-1], cupy.asarray(y))
    assert cupy.asarray(y).tolist() == [6, 4, 2, 0]
    assert (Array(x).address, Array(x).device) == (x.data.ptr, gpu)


def test_jax_is_read_only(device, load):
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.arange(4, dtype="float32"), jax.devices("gpu" if device.is_gpu else "cpu")[0]) + 1
    kernel, y = load(device, DOUBLE), ones(device)
    kernel.launch(1, 4, 0, x, y)
    assert jax.numpy.from_dlpack(y).tolist() == [2, 4, 6, 8]
    assert Array(x).address == x.unsafe_buffer_pointer()
    assert Array(x.astype("bfloat16")).to_numpy().tolist() == [1, 2, 3, 4]
    with pytest.raises(InvalidError, match="read-only"):
        kernel.launch(1, 4, 0, y, x)


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_a_copy_that_a_producer_has_made_is_not_written(cpu, load):
    class Copying(Legacy):
        def __dlpack__(self, **keywords):
            return self.array.__dlpack__(copy=True, **keywords)

    with pytest.raises(InvalidError, match="read-only"):
        load(cpu, DOUBLE).launch(1, 4, 0, ones(cpu), Copying(ones(cpu)))


def test_legacy_dlpack_is_read(device, load):
    kernel, y = load(device, DOUBLE), ones(device)
    kernel.launch(1, 4, 0, Legacy(ones(device)), y)
    assert y.to_numpy().tolist() == [2] * 4
    with pytest.raises(InvalidError, match="read-only"):
        kernel.launch(1, 4, 0, y, Legacy(y))


def test_a_tensor_of_an_older_torch_is_written_on_its_stream(device, load):
    torch = pytest.importorskip("torch")

    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = __c_dlpack_exchange_api__ = None

        def __dlpack__(self, stream=None):
            return torch.utils.dlpack.to_dlpack(self)

    x = torch.ones(4, device="cuda" if device.is_gpu else "cpu")
    kernel = load(device, DOUBLE)
    assert (x + x).tolist() == [2] * 4
    with torch.cuda.stream(torch.cuda.Stream()) if device.is_gpu else contextlib.nullcontext():
        kernel.launch(1, 4, 50, x.as_subclass(Older), x.as_subclass(Older))
        assert (x + x).tolist() == [4] * 4


def test_the_buffer_protocol(device, load):
    kernel, x, y = load(device, DOUBLE), (ctypes.c_float * 2)(1, 2), PlainArray("f", [0] * 4)
    kernel.launch(1, 2, 0, x, memoryview(y)[::-2])
    assert y.tolist() == [0, 4, 0, 2]
    assert kopt.Dispatcher.types_of(b"ab", (ctypes.c_int16 * 2 * 3)()) == (
        kopt.ArrayType("uint8", 1, "C", True),
        kopt.ArrayType("int16", 2, "C", False),
    )
    with pytest.raises(InvalidError, match="format '>f'"):
        Array((ctypes.c_float.__ctype_be__ * 2)())


def test_an_array_interface_may_name_a_buffer():
    def described(**rest):
        return SimpleNamespace(__array_interface__={"version": 3, "shape": (2,), "typestr": ">u1", **rest})

    class Itself(bytearray):
        @property
        def __array_interface__(self):
            return described(offset=1).__array_interface__

    backwards = Array(described(data=b"abcde", offset=4, strides=(-3,)))
    assert (backwards.to_numpy().tobytes(), backwards.is_read_only) == (b"eb", True)
    Array(itself := Itself(b"abc")).write([0, 1])
    assert itself == b"a\0\1"
    for outside in {"offset": 4}, {"strides": (-1,)}:
        with pytest.raises(InvalidError, match="outside its buffer"):
            Array(described(data=b"abcde", **outside))


def test_dlpack_copies_when_it_is_asked_to_or_must(device):
    x = Array.from_numpy(device, np.arange(4, dtype="float32"))[::-2].read_only()
    copy = np.from_dlpack(x, device="cpu", copy=True)
    copy += 1
    assert (copy.tolist(), np.from_dlpack(x, device="cpu").tolist()) == ([4, 2], [3, 1])
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    with pytest.raises(BufferError, match="type 4"):
        x.__dlpack__(max_version=(1, 0), dl_device=(4, 0))
    if device.is_gpu:
        with pytest.raises(BufferError, match="only as a copy"):
            np.from_dlpack(x, device="cpu", copy=False)


def test_managed_and_empty_arrays_are_exported_as_such(gpu, load):
    x = Array.from_numpy(gpu, np.ones(4, "float32"), memory="managed")
    load(gpu, DOUBLE).launch(1, 4, 20, x, x)
    assert (x.__dlpack_device__(), np.from_dlpack(x, copy=False).tolist()) == ((13, 0), [2] * 4)
    assert Array.zeros(gpu, (0, 3), "float32").__cuda_array_interface__["data"] == (0, False)


def test_an_export_follows_the_stream_that_has_the_work(gpu, load):
    cupy = pytest.importorskip("cupy")
    kernel, stream = load(gpu, DOUBLE), kopt.Stream(gpu, cupy.cuda.Stream(non_blocking=True))
    for read in cupy.asarray, cupy.from_dlpack, lambda x: cupy.from_dlpack(x, copy=True):
        read(x := ones(gpu)).get()
        kernel.launch(1, 4, 100, x, x, stream=stream)
        assert read(x).get().tolist() == [2] * 4


def test_a_strided_host_array_keeps_its_gaps(device, load):
    """Another thread's writes to the gaps, during the launch, are not undone."""
    kernel, x = load(device, DOUBLE), np.ones((4, 8), "float32")
    for column in x[:, 0], x.ravel()[:8:2]:
        x[...] = 1
        launch = threading.Thread(target=kernel.launch, args=(1, 4, 100, column, column))
        launch.start()
        expected = 1
        while launch.is_alive():
            x[:, 1] += 1
            expected += 1
        assert (column.tolist(), x[:, 1].tolist()) == ([2] * 4, [expected] * 4)
