"""Users' overloads and intrinsics, and device functions that are compiled alone."""

import numpy as np
import pytest

from kopt import cuda, types
from kopt.cuda import extending


def check_overloads(each, api, kinds):
    def describe(x, extra=0): ...

    @api.overload(describe)
    def _(x, extra=0):
        return (lambda x, extra=0: 1 + extra) if isinstance(x, kinds.Integer) else (lambda x, extra=0: 2)

    @api.overload(describe, target="cuda")
    def _(x, extra=0):
        return (lambda x, extra=0: 3) if x == kinds.float32 else None

    @api.overload(describe, target="cpu")
    def _(x, extra=0):
        return lambda x, extra=0: 4

    @api.register_jitable
    def twice(x):
        return 2 * describe(x, extra=10)

    name = f"scaled_{id(describe)}"
    api.overload_method(kinds.Integer, name)(lambda n, by: lambda n, by: n * by)
    api.overload_attribute(kinds.Array, f"{name}_last")(lambda a: lambda a: a[-1])
    scope = {"table": np.int64([5, 6]), "describe": describe, "twice": twice, "np": np}
    f = f"lambda n: (twice(n), describe(0.5), describe(np.float32(n)), n.{name}(by=3), table.{name}_last)"
    assert [part[0] for part in each(eval(f, scope), np.int64([7]))] == [22, 2, 3, 21, 6]


def test_overloads(each):
    check_overloads(each, extending, types)


def test_numbas_overloads(each):
    numba = pytest.importorskip("numba")
    theirs = pytest.importorskip("numba.extending")
    check_overloads(each, theirs, numba.types)
    check_overloads(each, extending, numba.types)
    low = theirs.intrinsic(lambda typingctx, n: None)
    with pytest.raises(cuda.TypingError, match="llvmlite"):
        each(lambda n: low(n), np.int64([1]))


def test_an_overload_that_refuses_or_raises(each):
    def f(x): ...

    extending.overload(f)(lambda x: x.ndim)
    with pytest.raises(
        cuda.TypingError, match=r"'f' cannot take \(int64\); its overload raised AttributeError"
    ):
        each(lambda n: f(n), np.int64([1]))


def test_an_overload_of_a_built_in_leaves_it_its_own_refusals(each):
    extending.overload(len)(lambda x: (lambda x: 8) if x == types.int8 else None)
    assert each(lambda n: len(n), np.int8([1]))[0] == 8
    with pytest.raises(cuda.TypingError, match="string operations"):
        each(lambda n: len("ab"), np.int8([1]))


def test_an_intrinsic(each):
    @extending.intrinsic
    def wide_product(a, b):
        pair = types.UniTuple(types.uint32, 2)
        return pair(types.uint32, types.uint32), lambda b, x, y: b.apply("arith.mului_extended", x, y)

    @extending.intrinsic
    def mistaken(a):
        return types.float32(a), lambda b, x: x

    assert [part[0] for part in each(lambda n: wide_product(n, 6), np.uint32([2**31 + 1]))] == [6, 3]
    with pytest.raises(cuda.TypingError, match=r"builds \['i64'\], but its signature says \['f32'\]"):
        each(lambda n: mistaken(n), np.int64([1]))


def exported(function, signature, abi):
    ptx, _ = cuda.compile(function, signature, abi=abi, abi_info={"abi_name": "exported"}, cc=(7, 5))
    return cuda.PTXSource(ptx)


def test_an_export_takes_arrays_and_gives_a_status(gpu):
    def pick(a, i):
        assert i < 2
        return None if i < 0 else (a[i, 1], np.int8(a.shape[0]))

    words = [types.int64] * 4
    parameters = types.voidptr, *words, types.voidptr, *words, types.int64
    source = exported(pick, (types.float64[:, :], types.int64), "numba")
    call = cuda.declare_device("exported", types.int32(*parameters), link=source, abi="c")

    @cuda.jit
    def k(a, results, statuses):
        for i in range(3):
            statuses[i] = call(results[i:].ctypes, 0, 0, a.size, 8, a.ctypes, *a.shape, *a.strides, 2 * i - 1)

    results, statuses = np.zeros(3, np.dtype("f8, i1", align=True)), np.zeros(3, np.int32)
    k[1, 1](np.arange(6.0).reshape(3, 2).T, results, statuses)
    assert (statuses.tolist(), results[1].tolist()) == ([-2, 0, 1], (3, 2))


@pytest.mark.parametrize("abi", ["c", "numba"])
def test_what_an_export_takes_and_gives(abi):
    def f(a, record):
        while a[(0, 1)[record.n]] > 0:
            a[1:] = a[:-1]
        return a[0], record.n

    record = types.from_dtype(np.dtype([("n", "i4")]))
    ptx, result = cuda.compile(f, (types.float32[:], record), abi=abi, cc=(9, 0))
    assert result == types.Tuple([types.float32, types.int32])
    assert ("trap;" in ptx) == (abi == "c")
    assert cuda.compile(lambda a: a.fill(0), (types.int8[:, ::1],), abi=abi, cc=(9, 0))[1] == types.none


def test_an_overload_may_call_itself():
    def factorial(n):
        pass

    @extending.overload(factorial)
    def _(n):
        return lambda n: 1 if n < 2 else n * factorial(n - 1)

    @cuda.jit
    def kernel(x):
        x[0] = factorial(x[0])

    kernel[1, 1](x := np.int64([5]))
    assert x[0] == 120
