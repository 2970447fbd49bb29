"""Ways to run device code. The tests use the GPU if there is one, and else the simulator."""

import warnings

import numpy as np
import pytest

from kopt import cuda, types
from kopt.cuda.compiler import JitOptions
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.walk.program import Program


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cuda.SimulatorWarning)
        warnings.simplefilter("ignore", cuda.PrecisionWarning)
        yield


@pytest.fixture
def each():
    """Calls a function on the device for each row of some columns, in a thread of its own.

    It gives an array of the results, or for a tuple a list of arrays, in the types that the compiler chose.
    """

    def run(function, *columns, **options):
        columns = tuple(np.ascontiguousarray(column) for column in np.broadcast_arrays(*columns))
        program = Program(function, JitOptions())
        t = Tape(program, program.entry, program.options)
        arguments = [t.unset(types.from_dtype(column.dtype)) for column in columns]
        result = program.call_source(t, program.entry, arguments, {}).ty
        is_tuple = hasattr(result, "types")
        parts = result.types if is_tuple else [result]
        outs, count = tuple(np.zeros(len(columns[0]), part.numpy) for part in parts), len(columns[0])
        function = cuda.jit(function, device=True)

        @cuda.jit(**options)
        def kernel(columns, outs):
            if (i := cuda.grid(1)) < count:
                results = function(*_row(columns, i))
                _scatter(results if is_tuple else (results,), outs, i)

        kernel[-(-count // 64), min(count, 64)](columns, outs)
        return list(outs) if is_tuple else outs[0]

    return run


@pytest.fixture
def as_in_python(each):
    """Checks that a function gives for each row on the device what it gives in Python."""

    def check(function, *columns, **options):
        columns = np.broadcast_arrays(*columns)
        expected = [function(*row) for row in zip(*[column.tolist() for column in columns], strict=True)]
        results = each(function, *columns, **options)
        if isinstance(results, list):
            assert list(zip(*[part.tolist() for part in results], strict=True)) == expected
        else:
            assert results.tolist() == expected

    return check


@pytest.fixture
def pairs():
    """Two columns with every pair of some values."""

    def columns(first, second=None):
        return [each.ravel() for each in np.meshgrid(first, first if second is None else second)]

    return columns


@cuda.jit(device=True)
def _row(columns, i):
    return (columns[0][i], *_row(columns[1:], i)) if columns else ()


@cuda.jit(device=True)
def _scatter(values, outs, i):
    if values:
        outs[0][i] = values[0]
        _scatter(values[1:], outs[1:], i)
