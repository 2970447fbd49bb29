"""Several GPUs in one process, and several threads on one. The bundle's `run two-gpus` needs only one GPU."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kopt
from kopt import Array, InvalidError, cuda

NAPS = 200
# It first sleeps for `%naps` milliseconds, so that a missing wait shows.
STEP = """kernel.func @k(%naps: index, %addend: i32, %x: memref<1xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nap = arith.constant 1000000 : i32
  %zero = arith.constant 0 : i32
  scf.for %k = %c0 to %naps step %c1 {
    kernel.nanosleep %nap
  }
  %is_natural = arith.cmpi sge, %addend, %zero : i32
  kernel.assert %is_natural, "the addend is negative"
  %old = memref.load %x[%c0] : memref<1xi32>
  %twice = arith.addi %old, %old : i32
  %new = arith.addi %twice, %addend : i32
  memref.store %new, %x[%c0] : memref<1xi32>
  kernel.return
}"""


@pytest.fixture(params=[(0, 1), (1, 0)], ids=str)
def gpus(request):
    if kopt.gpu_count() < 2:
        pytest.skip("needs two GPUs")
    yield [kopt.Device(f"gpu:{number}") for number in request.param]
    cuda.close()


def one(device, memory="device"):
    array = Array.zeros(device, 1, "int32", memory=memory)
    device.default_stream.copy(np.ones(1, "int32"), array)
    return array


class Borrowed:
    """An array that does not say where it is, and does not keep its memory."""

    def __init__(self, array):
        data = (array.address, False)
        self.__cuda_array_interface__ = {"version": 3, "shape": (1,), "typestr": "<i4", "data": data}


def on_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_an_event_holds_up_another_gpu(gpus, load):
    (first, second), (slow, quick) = gpus, (load(gpu, STEP) for gpu in gpus)
    x, done = one(first, "pinned"), kopt.Event(first)
    borrowed = Array(Borrowed(x), second)
    slow.launch(1, 1, NAPS, 1, x)
    done.record()
    second.default_stream.wait(done)
    quick.launch(1, 1, 0, 0, borrowed)
    first.synchronize()
    assert borrowed.to_numpy().tolist() == [6]


@pytest.mark.parametrize("is_read", [True, False])
def test_a_copy_waits_for_the_other_gpu(gpus, load, is_read):
    (first, second), (x, y) = gpus, map(one, gpus)
    kernel = load(first, STEP)
    kernel.launch(1, 1, NAPS, 1, x, stream=kopt.Stream(first))
    second.default_stream.copy(*((x, y) if is_read else (y, x)))
    assert [x.to_numpy().item(), y.to_numpy().item()] == ([3, 3] if is_read else [1, 1])


def test_a_foreign_array_is_found_on_its_gpu(gpus, load):
    (first, second), x = gpus, one(gpus[0])
    assert Array(Borrowed(x)).device == first
    with pytest.raises(InvalidError, match=f"on gpu:{first.properties.ordinal}, not on"):
        load(second, STEP).launch(1, 1, 0, 0, Borrowed(x))


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_memory_that_every_gpu_reaches_outlives_its_use(gpus, load, memory):
    second, x, kernel = gpus[1], one(gpus[0], memory), load(gpus[1], STEP)
    kernel.launch(1, 1, NAPS, 0, Array(Borrowed(x), second))
    del x
    later = one(gpus[0], memory)
    second.synchronize()
    assert later.to_numpy().item() == 1


def test_a_thread_is_not_left_on_a_later_gpu(gpus):
    def work():
        one(kopt.Device("gpu:1"))
        context = ctypes.c_void_p()
        assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    assert on_a_new_thread(work) is None


def test_a_fault_goes_to_its_own_gpu(gpus, load):
    (first, second), x, kernel = gpus, one(gpus[0]), load(gpus[0], STEP)
    kernel.launch(1, 1, 0, -1, x)
    second.synchronize()
    with pytest.raises(kopt.FaultError, match="negative"):
        first.synchronize()


@pytest.mark.parametrize("opt", [1, 3])
def test_one_python_kernel_serves_each_gpu(gpus, opt):
    @cuda.jit(opt=opt)
    def double(x):
        x[cuda.grid(1)] *= 2

    values = np.arange(1 << 16)
    for gpu in gpus * 2:
        cuda.select_device(gpu.properties.ordinal)
        x = cuda.device_array_like(values)
        x.copy_to_device(values)
        double[256, 256](x)
        assert x.device == gpu
        values = x
    np.testing.assert_array_equal(values.copy_to_host(), np.arange(1 << 16) * 16)


def test_a_copy_refuses_the_stream_of_another_device(gpu, cpu):
    with cuda.gpus[0], pytest.raises(ValueError, match="the stream belongs to"):
        cuda.device_array(4)[::2].copy_to_device(np.ones(2), stream=kopt.Stream(cpu))


def test_a_fault_goes_to_the_stream_of_its_own_thread(gpu, load):
    kernel, x, stream = load(gpu, STEP), one(gpu), kopt.Stream(gpu, 2)
    kernel.launch(1, 1, NAPS, -1, x, stream=stream)
    on_a_new_thread(stream.synchronize)
    with pytest.raises(kopt.FaultError, match="negative"):
        stream.synchronize()


def test_threads_share_a_graph(gpu, load):
    kernel, x, stream = load(gpu, STEP), Array.zeros(gpu, 1, "int32"), kopt.Stream(gpu)
    graph = stream.capture(lambda: kernel.launch(1, 1, 0, 1, x, stream=stream))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(graph.launch, [stream] * 30))
    assert x.to_numpy().item() == 2**30 - 1
