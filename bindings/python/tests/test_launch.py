"""Arguments of every kind, streams, graphs and faults."""

import os
import signal
import threading

import numpy as np
import pytest

import kopt
from kopt import Array, Device, InvalidError

STRIDED = "memref<?xf32, strided<[?], offset: ?>>"
ADD = f"""kernel.func @k(%a: f32, %x: {STRIDED}, %y: {STRIDED}) {{
  %i = kernel.global_id x
  %old = memref.load %x[%i] : {STRIDED}
  %new = arith.addf %a, %old : f32
  memref.store %new, %y[%i] : {STRIDED}
  kernel.return
}}"""
STORE = """kernel.func @k(%value: TYPE, %out: memref<1xTYPE>) {
  %i = kernel.thread_id x
  memref.store %value, %out[%i] : memref<1xTYPE>
  kernel.return
}"""
SPIN = """kernel.func @k(%flag: memref<1xi1>) {
  %i = kernel.thread_id x
  scf.while : () -> () {
    %go = memref.load %flag[%i] : memref<1xi1>
    scf.condition(%go)
  } do {
    scf.yield
  }
  kernel.return
}"""


def ramp(size: int = 4) -> np.ndarray:
    return np.arange(size, dtype="float32")


@pytest.mark.parametrize(
    ("element", "dtype", "value", "expected"),
    [
        ("i1", "bool", np.True_, True),
        ("i8", "uint8", 255, 255),
        ("i8", "int8", -128, -128),
        ("i32", "int32", True, 1),
        ("i32", "int32", np.uint8(200), 200),
        ("i64", "uint64", 2**64 - 1, 2**64 - 1),
        ("index", "int64", np.int16(-3), -3),
        ("f16", "float16", 0.1, np.float16(0.1)),
        ("f16", "float16", 1 + 2**-11 + 2**-40, 1 + 2**-10),
        ("bf16", "uint16", 1.5, 0x3FC0),
        ("f32", "float32", 3, 3),
        ("f32", "float32", float("inf"), np.inf),
        ("f64", "float64", np.float32(0.1), float(np.float32(0.1))),
        ("f64", "float64", 2**70, 2.0**70),
        ("complex<f32>", "complex64", 1 - 2j, 1 - 2j),
        ("complex<f64>", "complex128", 2.5, 2.5),
    ],
)
def test_a_number_takes_its_parameters_type(device, load, element, dtype, value, expected):
    out = Array.zeros(device, 1, dtype)
    passed = out.view("bfloat16") if element == "bf16" else out
    load(device, STORE.replace("TYPE", element)).launch(1, 1, value, passed)
    assert out.to_numpy()[0] == expected


@pytest.mark.parametrize(
    ("element", "value", "message"),
    [
        ("i8", 256, "256 is out of the range of i8"),
        ("i8", -129, "-129 is out of the range of i8"),
        ("i1", 2, "2 is out of the range of i1"),
        ("i64", 2**64, "out of the range of i64"),
        ("i32", 1.0, "cannot take a float"),
        ("f32", 1e39, "out of the range of f32"),
        ("f16", 65520, "out of the range of f16"),
        ("f32", np.complex64(1j), "cannot take a complex64"),
        ("f32", "1", "cannot take a str"),
        ("vector<2xf32>", (1, 2, 3), "a sequence of 2 numbers"),
    ],
)
def test_a_number_that_does_not_fit_is_refused(cpu, load, element, value, message):
    with pytest.raises(InvalidError, match=f"argument 0: .*{message}"):
        load(cpu, STORE.replace("TYPE", element)).launch(1, 1, value, None)


def test_a_last_axis_is_a_vector(device, load):
    kernel = load(device, STORE.replace("TYPE", "vector<2xf32>"))
    for out in Array.zeros(device, (1, 2), "float32"), np.zeros((1, 2), "float32"):
        kernel.launch(1, 1, (1, 2.5), out)
        assert np.asarray(out).tolist() == [[1, 2.5]]


def test_numpy_arrays_keep_their_strides_and_aliasing(device, load):
    x = ramp(8)
    load(device, ADD).launch(1, 4, 10, x[6::-2], x[1::2])
    assert x.tolist() == [0, 16, 2, 14, 4, 12, 6, 10]


def test_empty_arrays_and_grids_do_nothing(device, load):
    y = ramp()
    load(device, ADD).launch(0, 4, 1, ramp(0), y)
    assert y.tolist() == [0, 1, 2, 3]


def test_a_read_only_array_may_be_read_and_not_written(device, load):
    kernel, y = load(device, ADD), ramp()
    for fixed in np.broadcast_to(np.float32(5), 4), Array.from_numpy(device, np.full(4, 5, "f")).read_only():
        kernel.launch(1, 4, 1, fixed, y)
        assert y.tolist() == [6] * 4
        with pytest.raises(InvalidError, match="argument 2 is read-only"):
            kernel.launch(1, 4, 1, y, fixed)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((1, 4, 1, ramp()), "takes 3 arguments, not 2"),
        ((1, 4, 1, [1.0], ramp()), "argument 1: the parameter is an array, and cannot take a list"),
        ((1, 4, 1, np.zeros(4), ramp()), "must hold f32, but holds f64"),
        ((1, 4, 1, ramp().astype(">f4"), ramp()), ">f4 is not an element type"),
        ((1, 4, 1, np.zeros(4, "f4,u1")["f0"], ramp()), "not whole elements"),
        ((1, 4, 1, np.ma.masked_equal(ramp(), 1), ramp()), "masked"),
        ((-1, 4), "a grid is one to three sizes, not -1"),
        ((1, (1, 1, 1, 1)), "a block is one to three sizes"),
        ((1, 2000, 1, ramp(), ramp()), "at most 1024 threads"),
    ],
)
def test_a_bad_launch_is_refused(cpu, load, args, message):
    with pytest.raises(InvalidError, match=message):
        load(cpu, ADD).launch(*args)


def test_prepare_checks_and_does_not_run(device, load):
    kernel, y = load(device, ADD), Array.zeros(device, 4, "float32")
    kernel.prepare([1], np.int32(4), 1, y, y)
    assert not y.to_numpy().any()
    assert kernel.resident_blocks(256) >= device.properties.multiprocessors
    assert kernel.resources.max_threads == 1024


def test_a_graph_repeats_what_it_captured(device, load):
    kernel, stream, x = load(device, ADD), kopt.Stream(device), Array.zeros(device, 4, "float32")
    graph = stream.capture(lambda: kernel.launch(1, 4, 2, x, x, stream=stream))
    start, end = kopt.Event(device), kopt.Event(device)
    start.record(stream)
    for _ in range(3):
        graph.launch(stream)
    end.record(stream)
    assert end.seconds_since(start) > 0
    assert end.is_done()
    out = ramp()
    stream.copy(x, out)
    assert out.tolist() == [6] * 4


def test_an_exception_ends_a_capture(device):
    stream = kopt.Stream(device)
    with pytest.raises(ZeroDivisionError):
        stream.capture(lambda: 1 // 0)
    stream.capture(lambda: None).launch(stream)


def test_a_fault_has_its_location(device):
    module = kopt.Module.parse(ADD, "add.mlir")
    kernel = device.load(module, kopt.Options(check=True)).kernel("k")
    with pytest.raises(kopt.FaultError) as caught:
        kernel.launch(1, 5, 1, ramp(4), ramp(8))
    assert caught.value.diagnostics[0].location == kopt.Location("add.mlir", 3, 10)


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
        (Device("cpu").cancel, kopt.CancelledError),
    ],
)
def test_an_endless_launch_can_be_stopped(cpu, load, stop, error):
    kernel, previous = load(cpu, SPIN), signal.signal(signal.SIGINT, signal.default_int_handler)
    # It can only run if the launch has released the interpreter's lock.
    timer = threading.Timer(0.5, stop)
    with pytest.raises(error):
        timer.start()
        kernel.launch(1, 1, np.ones(1, bool))
    signal.signal(signal.SIGINT, previous)
    kernel.launch(1, 1, np.zeros(1, bool))


def test_preparing_gives_remarks(device):
    module, x = kopt.Module.parse(ADD), ramp()
    assert device.load(module).kernel("k").prepare(1, 4, 1.0, x, x).diagnostics == ()
    kernel = device.load(module, kopt.Options(remarks=True)).kernel("k")
    explanation = kernel.prepare(1, 4, 1.0, x, x)
    assert (explanation.variant, explanation.resources) == (None, kernel.resources)
    (remark,) = explanation.diagnostics
    assert remark.severity == "remark"
    assert "too small" in remark.message


def test_a_variant_compiles_ahead(device):
    module, x = kopt.Module.parse(ADD), ramp()
    manifest = module.compile_for(device.load(module).kernel("k"), 1, 4, 1.0, x, x, stage="manifest")
    assert '"assumptions"' in manifest.text
    assert x.tolist() == [0, 1, 2, 3]


def test_tuning_leaves_the_arguments_alone(device):
    kernel, x = device.load(kopt.Module.parse(ADD), kopt.Options(opt_level=3)).kernel("k"), ramp()
    (note,) = kernel.tune(1, 4, 1.0, x[::-1], x[::-1]).diagnostics
    assert note.message.startswith("tuned 'k' to ")
    kernel.launch(1, 4, 1.0, x[::-1], x[::-1])
    assert x.tolist() == [1, 2, 3, 4]
