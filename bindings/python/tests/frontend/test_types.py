"""The type of each expression, against numba-cuda's."""

import linecache
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from kopt import cuda, types
from kopt.cuda.compiler import JitOptions, compile_device

maker = runpy.run_path(Path(__file__).with_name("make_type_table.py"))
TABLE = defaultdict(dict)
for row in maker["TABLE"].read_text().splitlines()[1:]:
    expression, first, results = row.split("; ")
    for last, result in zip(maker["TYPES"], results.split(), strict=True):
        TABLE[expression][*first.split(), last] = result


def result_of(function, *operands):
    try:
        compiled = compile_device(function, [getattr(types, name) for name in operands], JitOptions())
    except cuda.TypingError:
        return "-"
    return maker["spell"](compiled.return_type)


@pytest.mark.parametrize("expression", TABLE)
def test_what_numba_compiles_has_its_type(expression, monkeypatch):
    function, source = maker["define"](expression, cuda)
    file = function.__code__.co_filename
    monkeypatch.setitem(linecache.cache, file, (len(source), None, source.splitlines(keepends=True), file))
    expected = {operands: result for operands, result in TABLE[expression].items() if result != "-"}
    assert {operands: result_of(function, *operands) for operands in expected} == expected


def test_the_table_has_every_expression():
    assert list(TABLE) == maker["split"](maker["UNARY"]) + maker["split"](maker["BINARY"])


def test_each_assignment_has_its_own_type():
    def f(a):
        x = a
        y = x
        x = 0.5
        return y, x

    assert result_of(f, "i2") == "i2,f8"


@pytest.mark.parametrize(("a", "b", "merged"), [("i4", "u4", "i8"), ("i8", "u8", "f8"), ("f4", "i1", "f4")])
def test_a_merge_unifies(a, b, merged):
    def f(a, b):
        x = a
        if a > b:
            x = b
        return x

    assert result_of(f, a, b) == merged


def test_a_type_goes_round_a_loop_more_than_once(as_in_python):
    def f(n):
        a = b = c = 0
        for _ in range(n):
            a, b, c = b, c, c + 0.5
        return a

    as_in_python(f, range(6))


def test_a_dead_variable_needs_no_one_type(as_in_python):
    def f(n):
        if n > 1:
            x = (n, n)
            n = x[0] + x[1]
        else:
            x = 3
            n += x
        return n

    as_in_python(f, range(4))


def test_a_type_as_an_argument_is_not_a_value_of_it(each):
    @cuda.jit(device=True)
    def same(x):
        return x

    assert each(lambda x: same(types.float32)(same(x)) + same(x), np.float32([1.5])).tolist() == [3]


def test_signatures_convert_arguments_and_results(each):
    @cuda.jit("int8(int32)", device=True)
    def narrow(x):
        return x + 1

    @cuda.jit(["float32(float32)", "int64(int64)"], device=True)
    def half(x):
        return x / 2

    a, b, c = each(lambda x: (narrow(x), half(int(x)), half(np.float32(x))), [127.9])
    assert (a.dtype, b.dtype, c.dtype) == (np.int8, np.int64, np.float32)
    assert (a[0], b[0], c[0]) == (-128, 63, np.float32(127.9) / 2)
