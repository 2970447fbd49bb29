"""What goes with a launch: hints, extensions, mapped arrays, callbacks, pickling and exceptions."""

import asyncio
import io
import pickle
import threading

import numpy as np
import pytest

import kopt
from kopt import cuda
from kopt.cuda.cudadrv.devicearray import DeviceNDArray


@cuda.jit
def bump(x):
    x[cuda.grid(1)] += 1


class Lost(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} in {where}")


@cuda.jit
def fail(how):
    if how == 0:
        raise KeyError("gone")
    if how == 1:
        raise Lost("key", "table")
    if how == 2:
        raise StopIteration
    if how == 3:
        raise OSError("broken")
    assert how < 0, "not negative"


@pytest.mark.parametrize(("hint", "left"), [(cuda.In, 5), (cuda.Out, 1), (cuda.InOut, 6)])
@pytest.mark.parametrize("step", [1, 2])
def test_a_hint_says_which_way_to_copy(hint, left, step):
    x = np.full(2 * step, 5)
    bump[1, 2, cuda.stream()](hint(x[::step]))
    assert x.tolist() == [left, 5][:step] * 2


def test_hints_in_a_tuple_and_on_other_values():
    @cuda.jit
    def add(pair, amount, record):
        record.total = pair[0][0] = pair[1][0] + amount

    out, record = np.zeros(1), np.zeros(1, [("total", "f8")])[0]
    add.forall(1, 1)((cuda.Out(out), cuda.In(cuda.to_device([2.0]))), cuda.In(3), cuda.Out(record))
    assert (out[0], record["total"]) == (5, 5)


def test_an_extension_replaces_arguments():
    class Lists:
        def prepare_args(self, ty, val, stream, retr):
            array = np.array(val)
            retr.append(lambda: val.__setitem__(slice(None), array.tolist()))
            return cuda.typeof(array), array

    x = [1, 2]
    cuda.jit(bump, extensions=[Lists()])[1, 2](x)
    assert x == [2, 3]


def test_mapped_arrays_are_the_host_s_memory():
    x, records = np.arange(4096), np.zeros(4096, [("a", "i4")])
    with cuda.mapped(x) as alone:
        bump[1, 2](alone)
        cuda.synchronize()
        assert x[:3].tolist() == [1, 2, 2]
    with cuda.mapped(x, records) as (_, second):
        bump[1, 1](second["a"])
        cuda.synchronize()
    assert records["a"][:2].tolist() == [1, 0]


def test_callbacks_follow_the_work_in_order():
    stream, x, seen = cuda.stream(), cuda.mapped_array(1), []
    bump[1, 1, stream](x)
    for arg in "ab":
        stream.add_callback(lambda *given: seen.append((*given, x[0])), arg)
    stream.synchronize()
    assert seen == [(stream, 0, "a", 1), (stream, 0, "b", 1)]


def test_a_callback_leaves_a_fault_to_the_next_wait(gpu):
    cuda.select_device(0)
    stream, called = cuda.stream(), threading.Event()
    fail[1, 1, stream](0)
    stream.add_callback(lambda *_: called.set())
    assert called.wait(30)
    with pytest.raises(KeyError):
        stream.synchronize()


def test_a_stream_can_be_awaited():
    async def run():
        stream, x = cuda.stream(), cuda.mapped_array(1)
        bump[1, 1, stream](x)
        stream.async_done().cancel()
        assert await stream.async_done() is stream
        assert x[0] == 1
        with pytest.raises(KeyError):
            fail[1, 1, stream](0)
            await stream.async_done()

    asyncio.run(run())


@pytest.mark.parametrize("check", [False, True])
def test_a_configured_launch_pickles(check):
    launch = pickle.loads(pickle.dumps(cuda.jit(bump, check=check)[2, (3, 1)]))
    launch(x := np.zeros(7))
    assert (launch.griddim, launch.blockdim, x.sum()) == ((2, 1, 1), (3, 1, 1), 6)
    with pytest.raises(TypeError, match="Stream"):
        pickle.dumps(bump[1, 1, cuda.stream()])


@pytest.mark.parametrize(("how", "kind"), [(0, KeyError), (1, Lost), (3, OSError), (4, AssertionError)])
def test_a_fault_has_the_class_that_was_raised(how, kind):
    with pytest.raises(kind) as caught:
        fail[1, 1](how)
        cuda.synchronize()
    for fault in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert isinstance(fault, kind)
        assert isinstance(fault, kopt.FaultError)
        assert not isinstance(fault, ValueError)
        assert "test_launches.py" in str(fault)


def test_a_fault_never_ends_a_loop_quietly():
    with pytest.raises(kopt.FaultError):
        list(map(lambda how: (fail[1, 1](how), cuda.synchronize()), [2]))  # noqa: C417


def test_the_environment_turns_the_checker_on(monkeypatch):
    monkeypatch.setenv("KOPT_CHECK", "1")
    with pytest.raises(kopt.FaultError, match="out of bounds"):
        cuda.jit(bump)[1, 3](cuda.device_array(2))


@pytest.mark.parametrize("like", [cuda.device_array_like, cuda.pinned_array_like, cuda.mapped_array_like])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_like_array_nests_its_axes_as_numpy_s(like, axes):
    view = np.zeros((4, 6, 8))[::2, ::-2].transpose(axes)
    assert like(view).strides == np.zeros_like(view).strides


def test_ravel_in_the_array_s_own_order():
    x = np.arange(6).reshape(2, 3).T
    assert cuda.to_device(x).ravel("A").copy_to_host().tolist() == x.ravel("A").tolist()


def test_numba_s_constructor_of_an_array():
    array = DeviceNDArray((2, 3), (4, 8), np.float32)
    assert (array.shape, array.strides, array.dtype) == ((2, 3), (4, 8), np.float32)


def test_an_array_over_another_s_memory():
    whole = cuda.to_device(np.arange(6, dtype=np.int32))
    part = DeviceNDArray(3, 8, np.uint32, gpu_data=whole.gpu_data)
    assert (part.copy_to_host().tolist(), part.gpu_data, part.gpu_data.size) == (
        [0, 2, 4],
        whole.gpu_data,
        20,
    )
    assert whole[1:].gpu_data != whole.gpu_data
    with pytest.raises(kopt.InvalidError):
        DeviceNDArray(4, 8, np.uint32, gpu_data=whole.gpu_data)


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_a_mapped_array_copies_as_a_device_s(make):
    x = make(2)
    x.copy_to_device(cuda.to_device([1.0, 2.0]))
    bump[1, 2](x)
    copy = x.copy_to_host()
    assert (type(copy), copy.tolist()) == (np.ndarray, [2, 3])


def test_inspecting():
    table = np.arange(40, dtype=np.int32)

    @cuda.jit("void(int32[::1])")
    def look_up(x):
        x[0] = cuda.const.array_like(table)[x[0]]

    look_up.inspect_types(text := io.StringIO())
    assert text.getvalue().startswith("look_up(array(int32, 1d, C))")
    assert ".entry look_up" in look_up.inspect_lto_ptx(look_up.signatures[0])
    assert look_up.get_const_mem_size() >= table.nbytes


def test_compile_all_lists_the_links(tmp_path):
    (tmp_path / "one.cu").write_text('extern "C" __device__ int one() { return 1; }')
    one = cuda.declare_device("one", "int32()", link=str(tmp_path / "one.cu"), abi="c")
    (ptx, link), result = cuda.compile_all(lambda: one(), (), output="ptx", abi_info={"abi_name": "f"})
    assert (".extern .func" in ptx, link.kind, result) == (True, "cu", cuda.int32)


def test_a_carveout_says_that_it_has_no_effect():
    with pytest.warns(cuda.errors.NumbaInvalidConfigWarning, match="to the driver"):
        cuda.jit(shared_memory_carveout="MaxL1")
    with pytest.raises(ValueError, match="between -1 and 100"):
        cuda.jit(shared_memory_carveout=101)
