"""Records in kernels, against NumPy doing the same."""

import numpy as np
import pytest

import kopt
from kopt import cuda, types

FIELDS = [("flag", "?"), ("x", "f8"), ("n", "i2"), ("z", "c8"), ("name", "S3"), ("v", "f4", (2, 3))]
INNER = [("a", "u1"), ("b", "i8")]
layouts = pytest.mark.parametrize("align", [False, True], ids=["packed", "aligned"])


def filled(align, count=4):
    records = np.zeros(count, np.dtype([*FIELDS, ("inner", INNER)], align=align))
    records["x"], records["n"], records["z"] = np.arange(count) + 0.5, -np.arange(count), 1 + 2j
    records["name"], records["v"] = b"ab", np.arange(count * 6).reshape(count, 2, 3)
    records["inner"]["b"] = -(2**40)
    return records


def agrees(function, *arrays):
    expected = [array.copy() for array in arrays]
    function(*expected)
    cuda.jit(function, check=True)[1, 1](*arrays)
    for array, wanted in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(array, wanted)


@layouts
def test_each_kind_of_field(align):
    def k(a):
        for record in a:
            record["flag"] = record["n"] < -1
            record["x"] += record["v"][1, 2] + record["inner"]["b"]
            record["z"] *= record["n"]
            record["v"][0] = record["v"][1]
            record["inner"]["a"] = len(record["name"])
            record["name"] = b"long"
        a[0][2] = 7

    agrees(k, filled(align))


@layouts
def test_a_field_of_a_whole_array_is_a_view(align):
    def k(a, out):
        a["x"][1:] = a["n"][:-1]
        a[::2]["inner"]["b"] = 3
        a.reshape(2, 2).T["v"][0, 1, 1] += 1
        out[0], out[1] = a["v"].sum(), a["x"].strides[0]

    agrees(k, filled(align), np.zeros(2))


@layouts
def test_a_record_is_a_reference_and_an_assignment_copies(align):
    def k(a):
        first = a[0] if a[1]["n"] else a[1]
        a[3] = first
        first["x"] = -1
        a[1]["inner"] = a[2]["inner"]
        a[1:3] = a[:2]

    agrees(k, filled(align))


@layouts
def test_in_every_kind_of_memory(align):
    table = filled(align)
    dtype, last = types.from_dtype(table.dtype), table[3]

    @cuda.jit(device=True)
    def doubled(record):
        record.x *= 2
        return record

    @cuda.jit(check=True)
    def k(given, out):
        i = cuda.threadIdx.x
        shared, dynamic = cuda.shared.array(4, dtype), cuda.shared.array(0, dtype)
        own = cuda.local.array(1, dtype)
        own[0] = cuda.const.array_like(table)[i]
        shared[i] = dynamic[3 - i] = doubled(own[0])
        cuda.syncthreads()
        out[i] = shared[3 - i]
        out[i].x += dynamic[i].x + given.x + last.n

    out = np.zeros_like(table)
    k[1, 4, 0, table.nbytes](table[1], out)
    table["x"] = table["x"] * 4 + 1.5 - 3
    np.testing.assert_array_equal(out, table[::-1])


def test_atomics_need_an_aligned_field():
    def k(a):
        cuda.atomic.add(a["x"], 1, 1)

    records = filled(True)
    cuda.jit(k)[1, 32](records)
    assert records["x"][1] == 33.5
    with pytest.raises(cuda.TypingError, match="align=True"):
        cuda.jit(k)[1, 32](filled(False))


@layouts
def test_the_checker_tells_fields_apart(align):
    @cuda.jit(check=True)
    def k(a, is_racy):
        if cuda.threadIdx.x:
            a[0].n = 1
        elif is_racy:
            a[0].n = 2
        else:
            a[0].flag = True

    with cuda.get_current_device():
        cuda.select_device("cpu")
        k[1, 2](filled(align), False)
        with pytest.raises(kopt.FaultError, match="data race"):
            k[1, 2](filled(align), True)


def test_the_optimiser_sees_through_them():
    @cuda.jit(opt=3, remarks=True)
    def step(bodies):
        if (i := cuda.grid(1)) < bodies.size:
            bodies[i].x += bodies[i].v

    numbers = np.arange(2000, dtype=np.float32)
    bodies = cuda.to_device(numbers.view([("x", "f4"), ("v", "f4")]))
    assert any("joined" in each.message for each in step[8, 128].prepare(bodies).diagnostics)
    step[8, 128](bodies)
    np.testing.assert_array_equal(bodies.copy_to_host()["x"], numbers[::2] + numbers[1::2])
