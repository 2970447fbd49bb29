"""Arrays beside NumPy's."""

import numpy as np
import pytest

import kopt
from kopt import Array, InvalidError
from kopt.build import Builder

CUBE = np.arange(24, dtype="uint16").reshape(2, 3, 4)


@pytest.mark.parametrize("dtype", "?bBhHiIlLefdFD")
def test_a_round_trip_keeps_the_type(device, dtype):
    values = np.array([0, 1, -1]).astype(dtype)
    np.testing.assert_array_equal(Array.from_numpy(device, values).to_numpy(), values, strict=True)


@pytest.mark.parametrize("values", [CUBE.T, CUBE[:, ::-2], CUBE[:0], CUBE[1, 1, 1]])
def test_a_round_trip_keeps_the_order(device, values):
    copy = Array.from_numpy(device, values).to_numpy()
    np.testing.assert_array_equal(copy, values, strict=True)
    assert copy.flags.fnc == values.flags.fnc


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[-1],
        lambda x: x[1, 2, 3, ...],
        lambda x: x[..., ::-2],
        lambda x: x[None, :, 1:, None],
        lambda x: x[:, 5:],
        lambda x: x.transpose((1, -1, 0))[::2],
        lambda x: x.reshape((-1, 6)),
        lambda x: x[:, 1].view("uint32"),
        lambda x: x.view("int8"),
    ],
)
def test_a_view_reads_and_writes_as_numpys(device, view):
    array, expected = Array.from_numpy(device, CUBE), CUBE.copy()
    np.testing.assert_array_equal(view(array).to_numpy(), view(expected), strict=True)
    view(array).write(99)
    view(expected)[...] = 99
    np.testing.assert_array_equal(array.to_numpy(), expected)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda x: x[2], IndexError),
        (lambda x: x[0, 0, 0, 0], IndexError),
        (lambda x: x[[0]], IndexError),
        (lambda x: x[True], IndexError),
        (lambda x: x.reshape(5), InvalidError),
        (lambda x: x.transpose((0, 0, 1)), InvalidError),
        (lambda x: x[..., ::2].view("uint32"), InvalidError),
        (lambda x: x.write(0.5), InvalidError),
        (lambda x: x.write(-1), InvalidError),
        (lambda x: x.view("int16").write([1, 2, 3, 1 << 15]), InvalidError),
        (lambda x: x.write(np.uint32(1 << 16)), InvalidError),
        (lambda x: x.write(np.ma.masked_equal(CUBE, 3)), InvalidError),
        (lambda x: x.write(CUBE.T), InvalidError),
        (lambda x: x.read_only()[0].view("int8").write(0), InvalidError),
        (lambda x: Array.zeros(x.device, -1, "int8"), InvalidError),
        (lambda x: Array.zeros(x.device, 1, "U1"), InvalidError),
        (lambda x: Array.zeros(x.device, 1 << 60, "int8"), kopt.DeviceError),
        (lambda x: Array([1]), InvalidError),
    ],
)
def test_misuse_is_refused(cpu, misuse, error):
    with pytest.raises(error):
        misuse(Array.from_numpy(cpu, CUBE))


def test_integers_of_any_type_are_written_if_they_fit(cpu):
    array = Array.zeros(cpu, 2, "uint8")
    array.write([0, 255])
    assert array.to_numpy().tolist() == [0, 255]


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_numpy_shares_what_the_host_can_reach(device, memory):
    array = Array.zeros(device, 3, "int32", memory=memory)
    np.asarray(array[1:])[0] = 7
    assert array.to_numpy().tolist() == [0, 7, 0]


def test_numpy_copies_what_the_host_cannot_reach(gpu):
    assert np.asarray(Array.from_numpy(gpu, CUBE)).tolist() == CUBE.tolist()


def test_a_wrapper_keeps_its_source_alive():
    array = Array(np.arange(100_000)[::-1])
    np.ones(100_000, "int64")
    assert array[0].to_numpy() == 99_999


def test_a_device_variable(device):
    text = "memref.global @table : memref<2xi32> = dense<[3, -4]>  kernel.func @k() { kernel.return }"
    assert device.load(kopt.Module.parse(text)).variable("table").to_numpy().tolist() == [3, -4]


def test_a_mask_is_not_dropped():
    with pytest.raises(InvalidError, match="masked"):
        Array.from_numpy(kopt.Device("cpu"), np.ma.array([1.0, 2.0], mask=[1, 0]))


def test_an_endless_sequence_is_refused():
    endless, x = range(10**12), Array.zeros(kopt.Device("cpu"), 4, "f4")
    for misuse in [
        lambda: Array.zeros(x.device, endless, "f4"),
        lambda: x.reshape(endless),
        lambda: x.transpose(endless),
        lambda: kopt.Link("a.cu", "", includes=endless),
        lambda: Builder("a").kernel("k", endless),
    ]:
        with pytest.raises(InvalidError, match="items at most"):
            misuse()
