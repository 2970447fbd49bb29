"""What a launch passes for records, times, strings, enums and objects, as kernels in MLIR see it."""

import enum
import gc
import pickle
import weakref
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import kopt
from kopt import cuda, types
from kopt.cuda import dispatcher
from kopt.cuda.arguments import encode
from kopt.cuda.overloads import type_of

PACKED = np.dtype([("tag", "i1"), ("value", "f8")])
PAIR = np.dtype([("a", "i4"), ("b", "i4")], align=True)
Point = namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = 5
    GREEN = 6


class Mode(enum.Enum):
    FAST = "fast"
    BOTH = (1, 2.5)


@pytest.fixture
def jit(monkeypatch):
    """Makes a kernel whose code, for any types, is the given MLIR."""

    def make(parameters, body, signature=None, captured=()):
        constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(3))
        module = kopt.Module.parse(f"kernel.func @k({parameters}) {{\n{constants}{body}\nkernel.return }}")
        compiled = SimpleNamespace(module=module, name="k", links=(), captured=captured)
        monkeypatch.setattr(dispatcher, "compile_kernel", lambda *_: compiled)
        return cuda.jit(signature)(lambda: None)

    return make


def store(jit, *scalars, **keywords):
    """A kernel that stores its scalars, which are all of one type, in the array that comes first."""
    array = f"memref<?x{scalars[0]}>"
    parameters = "".join(f", %s{at}: {ty}" for at, ty in enumerate(scalars))
    body = "\n".join(f"memref.store %s{at}, %out[%c{at}] : {array}" for at in range(len(scalars)))
    return jit(f"%out: {array}{parameters}", body, **keywords)


def move(jit, ty, source, target, **keywords):
    """A kernel that copies one word of `a` to `b`."""
    body = f"%word = memref.load %a[{source}] : {ty}\nmemref.store %word, %b[{target}] : {ty}"
    return jit(f"%a: {ty}, %b: {ty}", body, **keywords)


def misaligned(dtype, values):
    array = np.zeros(np.dtype(dtype).itemsize * len(values) + 1, "u1")[1:].view(dtype)
    array[:] = values
    return array


def test_the_types_of_scalars():
    record = np.zeros(1, PAIR)[0]
    for value, expected in [
        (np.datetime64("2000-01-02"), types.NPDatetime("D")),
        (np.timedelta64(1, "ms"), types.NPTimedelta("ms")),
        (np.bytes_(b"abc"), types.CharSeq(3)),
        (np.str_(""), types.UnicodeCharSeq(1)),
        (record, types.Record(PAIR)),
        (cuda.to_device(record), types.Record(PAIR)),
        (Colour.RED, types.EnumMember(Colour, types.int64)),
        (Mode.FAST, types.EnumMember(Mode, types.Opaque("fast"))),
        (Mode.BOTH, types.EnumMember(Mode, types.Tuple([types.int64, types.float64]))),
        ((level := enum.IntEnum("Level", "LOW")).LOW, types.EnumMember(level, types.int64)),
        (Point(np.str_("ab"), None), types.Tuple([types.UnicodeCharSeq(2), types.none], ("x", "y"))),
        (b"ab", types.uint8[::1]),
    ]:
        assert type_of(value) == expected
    for value in PAIR, np.float32, types.float32, types.int8[:], "text", cuda.jit(lambda: 1, device=True):
        assert type_of(value) == types.Opaque(value)


@pytest.mark.parametrize("dtype", [PACKED, PAIR, "M8[s]", "S1", "U3"], ids=str)
def test_the_types_of_arrays(dtype):
    host, element = np.zeros((2, 4), dtype), types.from_dtype(dtype)
    for place in np.asarray, cuda.to_device:
        arrays = place(host), place(host.T), place(host)[:, ::2]
        assert [type_of(each) for each in arrays] == [types.Array(element, 2, layout) for layout in "CFA"]
        assert type_of(place(host[0, 0, ...])) == types.Array(element, 0, "C")


@pytest.mark.parametrize("dtype", [PACKED, np.dtype(PACKED.descr, align=True), "m8[s]", "U3"], ids=str)
def test_the_types_of_another_librarys_arrays(dtype):
    host = np.zeros((2, 4), dtype)
    for each in host, host.T, host[:, ::2]:
        theirs = SimpleNamespace(__cuda_array_interface__=each.__array_interface__)
        _, (words,) = encode(theirs)
        same_words = SimpleNamespace(__array_interface__=words.__cuda_array_interface__)
        assert np.asarray(same_words).__array_interface__ == encode(each)[1][0].__array_interface__
        assert type_of(theirs).dtype.numpy == each.dtype
        theirs.dtype = each.dtype
        assert type_of(theirs) == type_of(each)


def test_numbas_types_of_arguments_are_the_same():
    numba = pytest.importorskip("numba")
    for value in np.int32, np.dtype("f4"), np.zeros(1, PAIR), np.timedelta64(1, "s"), Colour.RED:
        assert types.as_type(numba.typeof(value)) == type_of(value)


def test_aligned_and_packed_records_of_one_layout_differ():
    assert type_of(cuda.device_array(1, PAIR)) != type_of(cuda.device_array(1, PAIR.descr))


@pytest.mark.parametrize(
    "bad", [[1], {}, 2**64, int, (1, object()), np.zeros(1, "O"), np.ma.zeros(1, "M8[s]"), np.void(b"ab")]
)
def test_a_refusal_names_the_position(jit, bad):
    with pytest.raises(kopt.InvalidError, match=r"^argument 1: "):
        store(jit, "i64")[1, 1](np.zeros(1, "i8"), bad)


def test_scalars_are_passed_as_their_words(jit):
    out, kernel = np.zeros(3, "i8"), store(jit, "i64", "i64", "i64")
    kernel[1, 1](
        out, np.datetime64(7, "D"), np.float32, Point(np.timedelta64("NaT", "s"), ("a", Colour.GREEN))
    )
    assert out.tolist() == [7, -(2**63), 6]
    out = np.zeros(3, "u4")
    store(jit, "i32", "i32", "i32")[1, 1](out, np.str_("é𝄞"), Mode.FAST, np.str_(""))
    assert out.tolist() == [0xE9, 0x1D11E, 0]


@pytest.mark.parametrize(
    ("name", "word", "bits"),
    [("bfloat16", "bf16", 0xBFC0), ("float8_e4m3fn", "i8", 0xBC), ("float8_e5m2", "i8", 0xBE)],
)
@pytest.mark.parametrize("place", [np.asarray, cuda.to_device])
def test_narrow_floats(jit, name, word, bits, place):
    dtype = np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    out, kernel, ty = place(np.zeros(1, dtype)), store(jit, word), getattr(types, name)
    kernel[1, 1](out, dtype.type(-1.5))
    assert (out.view(f"u{dtype.itemsize}")[0], kernel.signatures) == (bits, [(ty[::1], ty)])


def test_each_object_compiles_once(jit):
    out, kernel = np.zeros(1, "i8"), store(jit, "i64")
    for each in "a", np.dtype("f4"), "b", np.dtype("f4"), "a":
        kernel[1, 1](out, Colour.RED, each)
    assert [signature[2].value for signature in kernel.signatures] == ["a", np.dtype("f4"), "b"]


@pytest.mark.parametrize("place", [np.asarray, cuda.to_device])
def test_records_have_a_last_axis_of_words(jit, place):
    records = place(np.array([(1, 2), (3, 4), (5, 6)], PAIR))
    move(jit, "memref<?x2xi32>", "%c0, %c1", "%c2, %c0")[1, 1](records, records)
    move(jit, "memref<?x2xi32, strided<[?, 1]>>", "%c0, %c1", "%c1, %c1")[1, 1](records[::-1], records[::-1])
    move(jit, "memref<2xi32>", "%c0", "%c1").forall(1)(records[1], records[0])
    assert np.asarray(records).tolist() == [(1, 3), (3, 6), (2, 6)]


@pytest.mark.parametrize("make", [cuda.pinned_array, cuda.mapped_array, cuda.managed_array])
def test_kernels_reach_the_hosts_special_arrays(jit, make):
    records = make(2, PAIR)
    records[0] = 1, 2
    move(jit, "memref<?x2xi32>", "%c0, %c1", "%c1, %c0")[1, 1](records, records)
    cuda.synchronize()
    assert records.tolist() == [(1, 2), (2, 0)]


def test_a_record_that_numpy_cannot_change_is_read_only(jit):
    records = np.array([(1, 2)], PAIR)
    alone, kernel = pickle.loads(pickle.dumps(records[0])), move(jit, "memref<2xi32>", "%c0", "%c1")
    kernel[1, 1](alone, records[0])
    assert records.tolist() == [(1, 1)]
    with pytest.raises(kopt.InvalidError, match="read-only"):
        kernel[1, 1](records[0], alone)


def test_a_misaligned_array_of_the_host_is_copied_both_ways(jit):
    records = misaligned(PAIR, [(1, 2), (3, 4)])
    kernel = move(jit, "memref<?x2xi32>", "%c0, %c1", "%c1, %c0")
    kernel[1, 1].prepare(records, records)
    assert records.tolist() == [(1, 2), (3, 4)]
    kernel[1, 1](records, records)
    move(jit, "memref<2xi32>", "%c1", "%c0")[1, 1](records[1], (records[0],))
    assert records.tolist() == [(4, 2), (2, 4)]


@pytest.mark.parametrize("size", [1, 3])
def test_packed_fields_of_the_host_are_copied(jit, size):
    records = np.array([(1, 2.5, 0)] * size, [*PACKED.descr, ("other", "f8")])
    move(jit, "memref<?xf64>", "%c0", "%c0")[1, 1](records["value"], records["other"])
    assert records.tolist() == [(1, 2.5, 2.5)] + [(1, 2.5, 0)] * (size - 1)


def test_a_copy_that_would_hide_a_write_is_refused(jit):
    times, kernel = misaligned("m8[s]", [1, 2, 3]), move(jit, "memref<?xi64>", "%c0", "%c0")
    with pytest.raises(kopt.InvalidError, match=r"argument 0: .* overlaps argument 1"):
        kernel[1, 1](times, times[1:])
    times.flags.writeable = False
    with pytest.raises(kopt.InvalidError, match="read-only"):
        kernel[1, 1](np.zeros(1, "m8[s]"), times)
    assert times.astype(int).tolist() == [1, 2, 3]


def test_a_misaligned_array_of_a_device_is_refused(jit):
    kernel = move(jit, "memref<?xf64>", "%c0", "%c0")
    for bad in cuda.device_array(2, PACKED)["value"], cuda.device_array(9, "u1")[1:].view(PAIR):
        with pytest.raises(kopt.InvalidError, match=r"argument 1: .* to start at a multiple of [48] bytes"):
            kernel[1, 1](np.zeros(1), bad)


def test_a_declared_string_takes_a_shorter_one(jit):
    out = np.full(3, 9, "u1")
    kernel = store(jit, "i8", "i8", "i8", signature=(types.uint8[:], types.Tuple([types.CharSeq(3)])))
    kernel[1, 1](out, (np.bytes_(b"ab"),))
    assert out.tobytes() == b"ab\0"
    with pytest.raises((TypeError, kopt.InvalidError), match="char x 3"):
        kernel[1, 1](out, (np.bytes_(b"abcd"),))


def test_a_declared_time_takes_a_coarser_one_that_fits(jit):
    out, kernel = np.zeros(1, "i8"), store(jit, "i64", signature=(types.int64[:], types.NPTimedelta("ms")))
    kernel[1, 1](out, np.timedelta64(2, "s"))
    assert out[0] == 2000
    for bad in np.timedelta64(1, "us"), np.timedelta64(2**62, "s"), np.datetime64(1, "ms"):
        with pytest.raises((TypeError, kopt.InvalidError), match=r"timedelta64\[ms\]"):
            kernel[1, 1](out, bad)


def test_specialize(jit):
    records = cuda.to_device(np.array([(1, 2)], PAIR))
    kernel = move(jit, "memref<?x2xi32>", "%c0, %c1", "%c0, %c0").specialize(records, records, np.int8)
    kernel[1, 1](records, records, np.int8)
    assert records[0]["a"] == 2
    with pytest.raises(TypeError, match="takes"):
        kernel[1, 1](records, records, np.int16)


def test_captured_arrays_come_last_and_live_as_long_as_the_kernel(jit, monkeypatch):
    out, records = np.zeros(1, PAIR), cuda.to_device(np.array([(1, 2)], PAIR))
    kernel = move(jit, "memref<?x2xi32>", "%c0, %c1", "%c0, %c0", captured=(records,))
    kernel[1, 1](np.array([(0, 7)], PAIR))
    assert records.copy_to_host(out).tolist() == [(7, 2)]
    alive = weakref.ref(records)
    monkeypatch.undo()
    del records
    gc.collect()
    assert alive() is not None
    del kernel
    gc.collect()
    assert alive() is None


def test_a_kernel_sees_later_changes_to_a_device_array_that_it_names():
    table, out = cuda.to_device([1, 2]), np.zeros(2, "i8")

    @cuda.jit
    def kernel(out, colour):
        out[cuda.grid(1)] = table[cuda.grid(1)] * colour.value

    kernel[1, 2](out, Colour.RED)
    table[0] = 10
    kernel.forall(1, 1)(out, Colour.GREEN)
    assert out.tolist() == [60, 10]


def test_a_kernel_that_names_a_device_array_does_not_pickle():
    table = cuda.device_array(1)

    @cuda.jit
    def kernel():
        table[0] = 1

    with pytest.raises(pickle.PicklingError, match="holds a device array"):
        pickle.dumps(kernel)


def test_another_librarys_records(jit, device):
    if not device.is_gpu:
        pytest.skip("needs a GPU")
    records = cuda.to_device(np.array([(1, 2), (3, 4)], PAIR))
    theirs = SimpleNamespace(__cuda_array_interface__=records.__cuda_array_interface__)
    move(jit, "memref<?x2xi32>", "%c0, %c1", "%c1, %c0")[1, 1](theirs, theirs)
    assert records.copy_to_host().tolist() == [(1, 2), (2, 4)]
