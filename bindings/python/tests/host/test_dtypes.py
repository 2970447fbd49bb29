"""Arrays of records, times, strings and narrow floats on the host's side, held to NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kopt import InvalidError, cuda, types
from kopt.cuda.cudadrv.devicearray import DeviceNDArray, DeviceRecord

PACKED = np.dtype([("tag", "i1"), ("value", "f8"), ("name", "S3")])
ALIGNED = np.dtype([("tag", "i1"), ("value", "f8"), ("name", "U2")], align=True)
NESTED = np.dtype([("at", "M8[s]"), ("inner", PACKED), ("matrix", "f4", (2, 3)), ("many", PACKED, 2)])
NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
KEYS = [np.s_[1], np.s_[:, 2], np.s_[::-1, 1::2], np.s_[2:2], np.s_[..., None, -1], np.s_[None, ...]]


def filled(dtype, shape):
    """An array whose neighbours differ in every field."""
    array = np.zeros(shape, dtype)

    def fill(part):
        for name in part.dtype.names or ():
            fill(part[name])
        if not part.dtype.names:
            part[...] = (np.arange(part.size) % 97 + 1).reshape(part.shape).astype(part.dtype)

    fill(array)
    return array


@pytest.fixture(params=[PACKED, ALIGNED, NESTED, "M8[ms]", "m8[D]", "S5", "U3", *NARROW], ids=str)
def grid(request):
    if isinstance(request.param, str) and request.param in NARROW:
        pytest.importorskip("ml_dtypes")
    return filled(request.param, (4, 6))


def same(array, expected):
    assert isinstance(array, DeviceNDArray)
    assert (array.shape, array.ndim, array.size) == (expected.shape, expected.ndim, expected.size)
    assert (array.dtype, array.nbytes) == (expected.dtype, expected.nbytes)
    for copy in array.copy_to_host(), np.asarray(array):
        assert_array_equal(copy, expected, strict=True)


def test_a_round_trip(grid):
    for values in grid, grid.T, grid[::-1, ::2], grid[:0], grid[1, 2, ...], np.broadcast_to(grid[0], (2, 6)):
        array = cuda.to_device(values)
        same(array, values)
        same(pickle.loads(pickle.dumps(array)), values)
        assert array.is_c_contiguous() != values.flags.fnc


def test_new_arrays_hold_zeros(grid):
    same(cuda.device_array((2, 3), types.from_dtype(grid.dtype)), np.zeros((2, 3), grid.dtype))
    same(cuda.device_array((), grid.dtype), np.zeros((), grid.dtype))
    assert cuda.device_array_like(cuda.to_device(grid.T)).strides == grid.T.strides
    assert cuda.device_array((6, 4), grid.dtype, strides=grid.T.strides).strides == grid.T.strides


@pytest.mark.parametrize("key", KEYS)
def test_slices_are_views(grid, key):
    array, expected = cuda.to_device(grid), grid.copy()
    view = array[key]
    same(view, grid[key])
    for value in grid[3, 3], grid[::-1, ::-1][key]:
        array[key] = expected[key] = value
        same(array, expected)
        same(view, expected[key])


def test_a_copy_within_an_array_reads_first(grid):
    array = cuda.to_device(grid)
    array[:] = array[::-1]
    array[0, 0] = array[3, 5]
    expected = grid[::-1].copy()
    expected[0, 0] = expected[3, 5]
    same(array, expected)


def test_shapes(grid):
    array = cuda.to_device(grid)
    same(array.reshape(2, -1, 3), grid.reshape(2, -1, 3))
    same(cuda.to_device(grid.T).ravel("F"), grid.ravel())
    same(array[:1].squeeze(), grid[0])
    same(array.T, grid.T)
    same(array.reshape(2, 3, 4).transpose((-2, 2, 0)), grid.reshape(2, 3, 4).transpose(1, 2, 0))
    same(array.view("u1"), grid.view("u1"))
    same(array.view("u1").view(grid.dtype), grid)
    with pytest.raises(InvalidError, match="only a contiguous array"):
        array[:, ::2].ravel()
    with pytest.raises(IndexError, match="rank 2"):
        array[0, 0, 0]
    with pytest.raises(IndexError, match="out of bounds"):
        array[0, 6]


@pytest.mark.parametrize("make", [cuda.pinned_array, cuda.mapped_array, cuda.managed_array])
def test_the_hosts_special_arrays(make, grid, device):
    host, stream = make(grid.shape, grid.dtype, order="F"), cuda.stream()
    assert (host.dtype, host.flags.fnc, host.flags.owndata) == (grid.dtype, True, False)
    cuda.to_device(grid).copy_to_host(host, stream)
    stream.synchronize()
    assert_array_equal(host, grid)
    assert cuda.is_cuda_array(host) == (device.is_gpu and make is not cuda.pinned_array)


def test_times_and_strings_convert_as_in_numpy():
    days, names = cuda.device_array(2, "M8[D]"), cuda.device_array(2, "U3")
    days[0], days[1], names[0], names[1] = "1970-01-11", np.datetime64("1971"), "é", "abcd"
    assert (days[0], days.view(np.int64)[1]) == (np.datetime64("1970-01-11"), 365)
    assert list(names) == ["é", "abc"]
    with pytest.raises(TypeError, match=r"datetime64\[D\] and datetime64\[s\]"):
        days.copy_to_device(np.zeros(2, "M8[s]"))
    with pytest.raises(InvalidError, match="no contiguous rows"):
        names.view("S5")


@pytest.mark.parametrize("dtype", [PACKED, ALIGNED], ids=str)
def test_a_field_is_a_view(dtype):
    expected = filled(dtype, (2, 3))
    array = cuda.to_device(expected)
    values = array["value"]
    assert values.strides == expected["value"].strides
    for each in array, expected:
        each["value"][1] = -1
        each["name"] = "z"
        each["tag"][:, ::2] = each["tag"][:, 1:2]
    array["value"][0] = cuda.to_device([0.5, 1.5, 2.5])
    expected["value"][0] = 0.5, 1.5, 2.5
    same(array, expected)
    same(values, expected["value"])
    same(values.T, expected["value"].T)
    with pytest.raises(KeyError, match="no field 'size'; they have tag, value, name"):
        array["size"]


def test_fields_that_are_records_and_arrays():
    expected = filled(NESTED, 3)
    array = cuda.to_device(expected)
    for each in array, expected:
        each["matrix"][1:, 1] = 7, 8, 9
        each["many"]["value"][:, 0] = -2
        each[0]["inner"]["tag"] = 99
        each[2]["matrix"][0, 1] = 0.25
        each[1]["many"][1] = (5, 6.5, b"xy")
    same(array, expected)
    same(array["many"], expected["many"])
    same(array[2]["matrix"], expected[2]["matrix"])


def test_an_element_is_a_record_on_the_device():
    host = filled(PACKED, 3)
    array = cuda.to_device(host)
    record = array[1]
    assert isinstance(record, DeviceRecord)
    assert (record.shape, record["value"], record[-1], tuple(record)) == ((), 2, b"2", host[1].item())
    record[0] = 9
    assert array.copy_to_host()["tag"].tolist() == [1, 9, 3]
    assert record.copy_to_host().item() == pickle.loads(pickle.dumps(record)).copy_to_host().item()
    record.copy_to_host(host[2])
    assert host.tolist() == [(1, 1, b"1"), (2, 2, b"2"), (9, 2, b"2")]


def test_a_record_alone():
    host = filled(ALIGNED, 2).view(np.recarray)
    record, blank = cuda.to_device(host[1]), DeviceRecord(ALIGNED)
    assert isinstance(record, DeviceRecord)
    assert blank.copy_to_host().item() == (0, 0, "")
    blank.copy_to_device(record)
    assert blank.copy_to_host().item() == (2, 2, "2")
    with pytest.raises(TypeError, match="structured dtype"):
        DeviceRecord("f4")
    with pytest.raises(ValueError, match="read-only"):
        record.copy_to_host(pickle.loads(pickle.dumps(np.zeros(1, ALIGNED)[0])))


def test_a_copy_into_some_fields_keeps_the_others():
    host = filled(np.dtype([("x", "i1"), ("y", "i1"), ("z", "i4")], align=True), 2)
    some = host[["x", "z"]]
    cuda.device_array_like(some).copy_to_host(some)
    assert host.tolist() == [(0, 1, 0), (0, 2, 0)]


def test_dlpack_does_not_get_the_bytes_of_records():
    with pytest.raises(BufferError, match="DLPack cannot describe"):
        cuda.device_array(2, PACKED).__dlpack__()


def test_the_cuda_array_interface(grid, gpu, device):
    if not device.is_gpu:
        pytest.skip("needs a GPU")
    array = cuda.to_device(grid)[::2, 1:]
    interface = array.__cuda_array_interface__
    assert (interface["shape"], interface["strides"]) == ((2, 5), grid[::2, 1:].strides)
    same(cuda.from_cuda_array_interface(interface, array), grid[::2, 1:])
    if grid.dtype.name not in NARROW:
        same(cuda.from_cuda_array_interface(interface), grid[::2, 1:])
