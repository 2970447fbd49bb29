"""Kernels that are built call by call."""

import numpy as np
import pytest

import kopt
from kopt.build import Builder, array_type


def run(b, device, out):
    device.load(b.finish()).kernel("k").launch(1, len(out), out)
    return out.tolist()


def test_branches_and_a_while_loop(device):
    b = Builder("collatz")
    with b.kernel("k", [("out", array_type("i64", [None]))], max_threads=32) as (out,):
        i = b.op("kernel.thread_id x")
        one, three = b.constant(1, "i64"), b.constant(3, "i64")
        n, steps = b.variable("n", "i64"), b.variable("steps", "i64")
        b.set(n, b.op("arith.addi", b.op("arith.index_cast", i, result="i64"), one))
        with b.while_():
            b.do(b.op("arith.cmpi ne", b.get(n), one))
            b.set(steps, b.op("arith.addi", b.get(steps), one))
            with b.if_(b.op("arith.trunci", b.get(n), result="i1")):
                b.set(n, b.op("arith.addi", b.op("arith.muli", b.get(n), three), one))
                b.else_()
                b.set(n, b.op("arith.shrui", b.get(n), one))
        b.store(b.get(steps), out, [i])
    assert run(b, device, np.zeros(7, "int64")) == [0, 1, 7, 2, 5, 8, 16]


def test_functions_tables_and_jumps(device):
    b, pair = Builder("sums"), array_type("f32", [2])
    with b.function("root", [("x", "f32")], ["f32"]) as (root, (x,)):
        b.return_(*b.call(b.import_("__nv_sqrtf", ["f32"], ["f32"]), x))
    bias = b.global_("bias", pair, np.float32([10, 20]).tobytes())
    with b.kernel("k", [("out", pair)]) as (out,):
        squares, i = b.table(pair, np.float32([9, 16]).tobytes()), b.op("kernel.thread_id x")
        with b.for_(b.index(0), b.dim(out, 0), b.constant(1, "index")) as k:
            with b.if_(b.op("arith.cmpi ne", k, i)):
                b.continue_()
            (value,) = b.call(root, b.load(squares, [k]))
            assert b.type_of(value) == "f32"
            b.store(b.op("arith.addf", value, b.load(b.get_global(bias), (k,))), out, [k])
            b.break_()
    assert run(b, device, np.zeros(2, "float32")) == [13, 24]


def test_an_assertion_points_into_the_frontends_source(device):
    b = Builder("model")
    with b.kernel("k", [("out", "memref<1xi8>")]):
        b.set_location("model.py", 3, 9)
        b.assert_(b.constant(False, "i1"), "bad {}", b.index(7))
    with pytest.raises(kopt.FaultError, match=r"model.py:3:9: .*bad 7"):
        run(b, device, np.zeros(1, "int8"))


def test_a_misuse_raises_at_once_and_for_good():
    b = Builder("model")
    with pytest.raises(kopt.CompileError) as caught, b.kernel("k", []):
        b.set_location("model.py", 3, 9)
        with b.call_site("helper"):
            b.set_location("helper.py", 1, 2)
            b.op("arith.addi", b.index(1), b.constant(1, "i32"))
    (error,) = caught.value.diagnostics
    assert (str(error.location), str(error.notes[0].location)) == ("helper.py:1:2", "model.py:3:9")
    with pytest.raises(kopt.CompileError, match=r"arith\.addi"):
        b.finish()


def test_an_exception_leaves_no_module():
    b = Builder("model")
    with pytest.raises(KeyError), b.kernel("k", []):
        raise KeyError
    with pytest.raises(kopt.CompileError, match="half built"):
        b.finish()
