"""What a dispatcher tells apart, and what it passes on."""

import collections
import gc
import weakref

import numpy as np
import pytest

import kopt
from kopt import Array, ArrayType, Dispatcher, NumberType

SUM = """kernel.func @k(%a: f64, %b: f64, %out: memref<?xf64>) {
  %i = kernel.global_id x
  %sum = arith.addf %a, %b : f64
  memref.store %sum, %out[%i] : memref<?xf64>
  kernel.return
}"""


def test_types(device):
    numbers = True, 1, 2**63, 1.0, 1j, np.uint8(1), np.float32(1), np.True_
    names = "bool", "int64", "uint64", "float64", "complex128", "uint8", "float32", "bool"
    assert Dispatcher.types_of(*numbers) == tuple(map(NumberType, names))
    assert Dispatcher.types_of(None, (1, ((), 1.0))) == (
        None,
        (NumberType("int64"), ((), NumberType("float64"))),
    )
    for x in np.zeros((2, 4), "uint16"), Array.zeros(device, (2, 4), "uint16"):
        expected = tuple(ArrayType("uint16", 2, layout, False) for layout in "CFA")
        assert Dispatcher.types_of(x, x.transpose(), x[:, ::2]) == expected
    assert Dispatcher.types_of(np.frombuffer(b"a", "int8")) == (ArrayType("int8", 1, "C", True),)


def test_each_combination_compiles_once(device, load):
    asked, kernel, out = [], load(device, SUM), Array.zeros(device, 2, "float64")
    dispatcher = Dispatcher(lambda types: asked.append(types) or kernel)
    dispatcher[1, 2](1.0, 2.0, out)
    dispatcher[(1,), (2, 1), kopt.Stream(device), 0](3.0, 4.0, out)
    assert (len(asked), out.to_numpy().tolist()) == (1, [7, 7])
    dispatcher.configure(1, 1, 0)((5, None, (6.0,)), out)
    assert (len(asked), out.to_numpy().tolist()) == (2, [11, 7])
    dispatcher.clear()
    assert dispatcher.kernel_for(1.0, 2.0, out) is kernel
    assert asked[2] == asked[0]


def test_refusals():
    dispatcher = Dispatcher(lambda types: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        dispatcher[1, 1]()
    for bad in "text", [1], 2**64, (1, {}), np.datetime64("2000"):
        with pytest.raises(kopt.InvalidError, match="argument 1: "):
            dispatcher[1, 1](0, bad)
    with pytest.raises(kopt.InvalidError, match=r"\[grid, block\]"):
        dispatcher[1]


def test_a_cycle_through_the_callback_is_collected():
    class Function:
        def __init__(self):
            self.launcher = Dispatcher(lambda types: self)[1, 1]

    reference = weakref.ref(Function())
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("is_cleared", [False, True])
def test_the_class_of_an_argument_goes_with_its_kernel(cpu, load, is_cleared):
    pair = collections.namedtuple("Pair", "a b")
    dispatcher = Dispatcher(lambda types: load(cpu, SUM))
    dispatcher[1, 1](pair(1.0, 2.0), np.zeros(1))
    gone = weakref.ref(pair)
    del pair
    if is_cleared:
        dispatcher.clear()
    else:
        del dispatcher
    gc.collect()
    assert gone() is None


def test_a_frontend_encodes_other_arguments(device, load):
    asked, kernel, out = [], load(device, SUM), Array.zeros(device, 1, "float64")
    dispatcher = Dispatcher(
        lambda types: asked.append(types) or kernel,
        lambda it: (f"list of {len(it)}", tuple(it)) if isinstance(it, list) else None,
    )
    dispatcher[1, 1]([1.0, 2.0], out)
    dispatcher[1, 1]([3.0, 4.0], out)
    assert (asked, out.to_numpy()[0]) == ([("list of 2", ArrayType("float64", 1, "C", False))], 7)
    with pytest.raises(kopt.InvalidError, match=r"argument 1: .* not a dict"):
        dispatcher[1, 1]([], {})


def test_a_frontend_adapts_each_launch(device, load):
    kernel, out, seen = load(device, SUM), Array.zeros(device, 1, "float64"), []
    dispatcher = Dispatcher(
        lambda types: (kernel, lambda args: ((*args, 10.0, out), lambda: seen.append(out.to_numpy()[0])))
    )
    dispatcher[1, 1](1.0)
    dispatcher[1, 1].prepare(2.0)
    dispatcher[1, 1](3.0)
    assert seen == [11, 13]
