"""Device arrays and the host's special arrays, held to NumPy."""

import gc
import itertools
import pickle

import numpy as np
import pytest

from kopt import InvalidError, cuda, types

GRID = np.arange(24, dtype="int32").reshape(4, 6)
KEYS = [np.s_[:], np.s_[1], np.s_[:, 2], np.s_[::-1, 1::2], np.s_[-2:, :3], np.s_[2:2], np.s_[..., None, -1]]


@cuda.jit
def increment(x):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        x[i] += types.int8(1)


def same(array, expected):
    np.testing.assert_array_equal(array.copy_to_host(), expected, strict=True)


@pytest.mark.parametrize(
    "values",
    [GRID, GRID.T, GRID[::-1, ::2], GRID[:0], np.broadcast_to(GRID[0], (3, 6)), [1.5, 2], 7, [True], [1j]],
)
def test_a_round_trip(values):
    array, expected = cuda.to_device(values), np.asarray(values)
    same(array, expected)
    same(pickle.loads(pickle.dumps(array)), expected)
    assert array.copy_to_host().flags.fnc == expected.flags.fnc == (not array.is_c_contiguous())


def test_every_copy_is_a_copy():
    host = np.zeros(3)
    array = cuda.to_device(host)
    before = np.asarray(array), array.copy_to_host()
    increment[1, 2](array)
    assert not np.any([host, *before])
    assert cuda.to_device(array) is cuda.as_cuda_array(array) is array
    assert (cuda.is_cuda_array(array), cuda.is_cuda_array(host)) == (True, False)


@pytest.mark.parametrize("key", KEYS)
def test_slices_are_views(key):
    array, expected = cuda.to_device(GRID), GRID.copy()
    view = array[key]
    same(view, GRID[key])
    for value in (-1, -GRID[key], GRID[key][..., :1] + 0.5):
        array[key] = expected[key] = value
        same(array, expected)
        same(view, expected[key])


def test_elements_are_numbers():
    array = cuda.to_device(np.uint8([200, 2]))
    array[-1] = 255
    assert [(type(each), each) for each in array] == [(np.uint8, 200), (np.uint8, 255)]
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        array[2]
    with pytest.raises(ValueError, match="cannot write an array of shape"):
        array[:] = [[1, 2], [3, 4]]
    same(array, np.uint8([200, 255]))


def test_a_copy_within_an_array_reads_first():
    array, expected = cuda.to_device(np.arange(2000.0)), np.arange(2000.0)
    for target, source in [(np.s_[1:], np.s_[:-1]), (np.s_[:], np.s_[::-1]), (np.s_[:9], np.s_[3:4])]:
        array[target], expected[target] = array[source], expected[source].copy()
        same(array, expected)


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64", "complex128"])
def test_copies_between_all_layouts(dtype):
    values = (GRID % 5).astype(dtype)
    hosts = [np.zeros((4, 6), dtype), np.zeros((4, 6), dtype, "F"), np.zeros((8, 6), dtype)[::-2]]

    def layouts():
        wide = cuda.device_array((4, 12), dtype)
        return [cuda.device_array((4, 6), dtype, order=order) for order in "CF"] + [wide[:, ::2]]

    for host, first, second in itertools.product(hosts, layouts(), layouts()):
        host[...] = values
        first.copy_to_device(host)
        second[:] = 0
        second.copy_to_device(first)
        host[...] = first[:] = 0
        assert second.copy_to_host(host) is host
        np.testing.assert_array_equal(host, values)


def test_a_copy_that_does_not_fit_changes_nothing():
    array = cuda.to_device(GRID)
    with pytest.raises(TypeError, match="int32 and uint32"):
        array.copy_to_device(GRID.astype("uint32"))
    with pytest.raises(ValueError, match=r"shapes \(4, 6\) and \(6, 4\)"):
        array.copy_to_host(np.empty((6, 4), "int32"))
    with pytest.raises(TypeError, match="masked"):
        array.copy_to_device(np.ma.masked_less(-GRID, -3))
    with pytest.raises(ValueError, match="read-only"):
        array.copy_to_host(np.frombuffer(bytes(GRID.nbytes), "int32").reshape(4, 6))
    same(array, GRID)
    assert (array.copy_to_host(np.empty((4, 1, 6), "int32"))[:, 0] == GRID).all()


def test_shapes():
    array, columns = cuda.to_device(GRID), cuda.to_device(np.asfortranarray(GRID))
    same(array.reshape(2, -1, 3), GRID.reshape(2, -1, 3))
    same(array.reshape((24,)), GRID.ravel())
    same(array[:1, :1].reshape(()), np.array(GRID[0, 0]))
    same(columns.reshape(8, 3, order="F"), GRID.reshape(8, 3, order="F"))
    same(columns.ravel("F"), GRID.ravel("F"))
    same(array.reshape(1, 24, 1).squeeze(-1), GRID.reshape(1, 24))
    same(array.view(types.uint8), GRID.view("uint8"))
    same(array.T.ravel(), GRID.T.ravel())
    same(array.reshape(2, 3, 4).transpose((1, 2, 0)), GRID.reshape(2, 3, 4).transpose(1, 2, 0))
    assert [len(part) for part in array.ravel().split(10)] == [10, 10, 4]
    assert columns.flags == {"C_CONTIGUOUS": False, "F_CONTIGUOUS": True}
    with pytest.raises(InvalidError, match="only a contiguous array"):
        columns.ravel()
    with pytest.raises(ValueError, match="sections of -1"):
        array.split(-1)


def test_new_arrays():
    same(cuda.device_array(3), np.zeros(3))
    assert cuda.device_array((2, 3), types.float32, order="F").strides == (4, 8)
    assert cuda.device_array((2, 3, 4), "u1", strides=(4, 8, 1)).strides == (4, 8, 1)
    assert cuda.device_array_like(cuda.to_device(GRID.T)).strides == GRID.T.strides
    same(cuda.to_device(GRID, copy=False), GRID * 0)
    with pytest.raises(ValueError, match="do not fill"):
        cuda.device_array(3, strides=(16,))
    for dtype in ("O", ">f4", "V4", ">M8[s]", [("x", "O")]):
        with pytest.raises(InvalidError):
            cuda.to_device(np.zeros(2, dtype))


@pytest.mark.parametrize("make", [cuda.pinned_array, cuda.mapped_array, cuda.managed_array])
def test_kernels_reach_the_hosts_special_arrays(make, device):
    part = make((2, 4), "int16")[1]
    gc.collect()
    part[:] = 1, 2, 3, 4
    increment[1, 4](part[::2])
    cuda.synchronize()
    assert part.tolist() == [2, 2, 4, 4]
    assert cuda.is_cuda_array(part) == (device.is_gpu and make is not cuda.pinned_array)
    assert not cuda.is_cuda_array(part + 1)


def test_a_field_of_a_structured_array_is_copied():
    records = np.array([(1, 2.5), (3, 4.5)], [("tag", "i1"), ("value", "f8")])
    x = cuda.to_device(records["value"])
    x[::-1].copy_to_host(records["value"])
    assert records.tolist() == [(1, 4.5), (3, 2.5)]


@pytest.mark.parametrize("order", "CF")
def test_a_pipeline_of_streams(order):
    source, target = (cuda.pinned_array((1000, 4), "f4", order=order) for _ in range(2))
    source[:] = expected = np.arange(4000).reshape(1000, 4)
    queues = [cuda.stream() for _ in range(4)]
    arrays = [cuda.device_array(1000, "f4", stream=queue) for queue in queues]
    for at, (queue, array) in enumerate(zip(queues, arrays, strict=True)):
        cuda.to_device(source[:, at], queue, to=array)
        increment[4, 64, queue](array)
        array.copy_to_host(target[:, at])
    for queue in queues:
        with queue.auto_synchronize():
            pass
        assert queue.query()
    assert (target == expected + 1).all()
    assert arrays[0][::2].stream is queues[0]


def test_events_order_streams():
    first, second, start, end = cuda.stream(), cuda.stream(), cuda.event(), cuda.event()
    array, host = cuda.device_array(1 << 16), cuda.pinned_array(1 << 16)
    start.record(first)
    increment[1, 1, first](array)
    end.record(first)
    end.wait(second)
    array.copy_to_host(host, second)
    second.synchronize()
    assert host.all() and end.query()
    assert cuda.event_elapsed_time(start, end) == start.elapsed_time(end) > 0


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_another_librarys_array(name, device):
    if not device.is_gpu:
        pytest.skip("needs a GPU")
    library = pytest.importorskip(name)
    theirs = library.arange(4, **({"device": "cuda"} if name == "torch" else {}))
    increment[1, 4](theirs)
    increment[1, 4](cuda.as_cuda_array(theirs)[2:])
    increment[1, 4](cuda.from_cuda_array_interface(theirs[3:].__cuda_array_interface__, theirs))
    assert theirs.tolist() == library.from_dlpack(cuda.to_device(theirs)).tolist() == [1, 2, 4, 6]
