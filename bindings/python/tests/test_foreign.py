"""Other libraries' arrays and streams. Each test skips without its library."""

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
